// Taking in a file: dropping or choosing it, unlocking it, seeing what it would change, and pulling it.
import { upload } from "./api.js";
import { app, emit } from "./app.js";
import { changesPanel } from "./changes.js";
import { dialog, field, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { plural, sentence } from "./format.js";

export const files = []; // those that the server holds for this page
const changes = changesPanel();

async function keep(file) {
  files.push(await upload(file));
  return files.at(-1);
}

export function chooseFile() {
  return new Promise((resolve) => {
    const onchange = () => resolve(keep(input.files[0]));
    const input = h("input", { type: "file", onchange, oncancel: () => resolve(null) });
    input.click();
  });
}

/** Run `attempt(passphrase)`, asking for one if a file turns out to need it. Undefined if the person gives up. */
export async function unlocking(attempt) {
  try {
    return await attempt(null);
  } catch (error) {
    if (error.kind !== "locked") throw error;
  }
  const body = field("Passphrase", h("input", { type: "password", name: "passphrase", required: true }));
  const failed = (error) => (error.kind === "locked" ? `${sentence(error.message)}.` : null);
  return dialog({ title: "This file is encrypted", body, action: "Unlock", submit: (form) => attempt(form.passphrase), failed });
}

export async function offerPull(file, feed) {
  if (!file) return;
  toast(`Reading ${file.name}…`);
  const given = { file: file.key };
  const opened = await unlocking(async (passphrase) => ({ passphrase, ...(await app.ask("preview", given, passphrase)) }));
  if (!opened) return;
  const { comparison, conflicts, encrypted, signature, passphrase } = opened;
  const signer = signature?.trusted ? `Signed by ${signature.name}` : signature && `Signed by an unknown key, ${signature.fingerprint}`;

  async function submit() {
    const pulled = await app.ask("pull", given, passphrase);
    const action = pulled.conflicts && { label: `See ${plural(pulled.conflicts, "conflict")}`, run: () => emit("show", "Conflicts") };
    toast(`Pulled: ${pulled.summary}`, action);
    emit("pulled");
    await feed.check();
  }

  const body = [
    h("p.quiet", `${encrypted ? "Encrypted" : "Not encrypted"} · ${signer ?? "Not signed"}`),
    conflicts.length > 0 && h("p.notice", `It opens ${plural(conflicts.length, "conflict")}, and both sides are kept: ${conflicts.slice(0, 5).join(", ")}.`),
    changes.show(comparison),
  ];
  await dialog({ title: `Pull ${file.name}`, body, action: "Pull", submit, wide: true });
}

export function acceptDrops(feed) {
  const cover = h(".drop", { hidden: true, ondragleave: () => (cover.hidden = true) }, h("p", "Drop a memory file to see what it would change"));
  document.body.append(cover);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  addEventListener("drop", async (event) => {
    const [file] = event.dataTransfer.files;
    cover.hidden = true;
    if (!file) return;
    event.preventDefault();
    await offerPull(await keep(file), feed);
  });
}
