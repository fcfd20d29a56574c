// Creating, editing, linking, deleting and undoing.
import { app } from "./app.js";
import { check, dialog, field, toast } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { finder } from "./finder.js";
import { operationName, spaced, swatch } from "./format.js";
import { deltaRows } from "./words.js";

const BLANK = { content: "", label: "", node_type: "fact", tags: [], valid_from: null, valid_to: null, private: false };

/** `feed` follows the server's pulse. */
export function editingCommands({ types, relationships }, feed) {
  const ours = new Set(); // the operations that this page made

  async function write(action, given, message) {
    try {
      const { result, operation } = await app.ask(action, given);
      ours.add(operation);
      toast(result?.created === false ? "Already known" : message, operation && { label: "Undo", run: () => takeBack(operation) });
      return result;
    } finally {
      await feed.check();
    }
  }

  function create() {
    const form = nodeForm({ ...BLANK, project: app.project ?? "" }, types);
    const submit = async () => (await write("add", { fields: form.all() }, "Node added")).node;
    return dialog({ title: "New node", body: form.body, action: "Add", submit });
  }

  function edit(opened) {
    const form = nodeForm(opened.node, types);
    const { id } = opened.node;
    let seen = opened;

    function submit() {
      const fields = form.changed();
      return Object.keys(fields).length && write("edit", { id, version: seen.version, fields }, "Saved");
    }

    /** The draft stays, and saving again is a choice made with the newer work in view. */
    async function failed(error, saveButton) {
      const newer = error.kind === "stale" && (await app.ask("node", { id }).catch(() => null));
      if (!newer) return null;
      const deltas = Object.keys(form.all())
        .map((name) => ({ field: name, old_value: seen.node[name], new_value: newer.node[name] }))
        .filter((delta) => JSON.stringify(delta.old_value) !== JSON.stringify(delta.new_value));
      seen = newer;
      saveButton.textContent = "Save mine anyway";
      return [h("strong", "This node changed while you were editing it. Nothing was saved."), deltaRows(deltas)];
    }

    return dialog({ title: "Edit node", body: form.body, action: "Save", submit, failed });
  }

  /** Without a target, the dialog has a search for one. */
  function link(source, target) {
    const chip = (node) => h("span.chip", swatch(node.node_type), h("span.clip", node.label));
    const ends = h(".chips");
    const choose = (node) => fill(ends, chip(source), "→", (target = node) ? chip(node) : h("span.quiet", "choose a node"));
    const relationship = h("select", { name: "relationship" }, relationships.map((name) => h("option", { value: name }, spaced(name))));
    const body = [choose(target), !target && finder({ choose, except: source.id }).element, field("Relationship", relationship)];

    function submit(values) {
      if (!target) throw new Error("choose the node to link to");
      return write("link", { source_id: source.id, relationship: values.relationship, target_id: target.id }, "Linked");
    }

    return dialog({ title: "Link nodes", body, action: "Link", submit });
  }

  async function takeBack(seq) {
    const undone = await app.ask("undo", { seq });
    toast(`Undid the ${operationName(undone.operation)}`, { label: "Redo", run: redo });
    await feed.check();
  }

  /** The journal is shared with assistants and the command line, so their work is undone only after asking. */
  async function undo() {
    await feed.check();
    const next = feed.pulse.undoable;
    if (!next) return toast("There is nothing to undo.");
    const event = feed.pulse.events.find(({ operation }) => operation.seq === next.seq);
    const what = [event?.summary, ...Object.values(event?.nodes ?? {}), event?.author && `by ${event.author}`];
    const body = [h("p", `This takes back the last ${operationName(next.name)}, which is not an edit made on this page.`), h("p.quiet", what.filter(Boolean).join(" · "))];
    if (ours.has(next.seq) || (await dialog({ title: "Undo it?", body, action: "Undo" }))) await takeBack(next.seq);
  }

  async function redo() {
    toast(`Redid the ${operationName((await app.ask("redo")).operation)}`);
    await feed.check();
  }

  return {
    write,
    create,
    edit,
    link,
    undo,
    redo,
    linkFrom: ({ node }) => link(node),
    remove: ({ node, version }) => write("remove", { id: node.id, version }, "Node deleted"),
    unlink: ({ edge_id, version }) => write("remove", { id: edge_id, version }, "Edge removed"),
  };
}

function nodeForm(node, types) {
  const input = (name, value, more) => h("input", { name, value: value ?? "", ...more });
  const day = (name) => input(name, node[name]?.slice(0, 10), { type: "date" });
  const options = [...new Set([...types, node.node_type])].map((type) => h("option", { value: type, selected: type === node.node_type }, spaced(type)));
  const body = h(".grid",
    h(".whole", field("Text", h("textarea", { name: "content", rows: 4, required: true, value: node.content }))),
    h(".whole", field("Label", input("label", node.label, { placeholder: "The start of the text" }))),
    field("Type", h("select", { name: "node_type" }, options)),
    field("Project", input("project", node.project, { list: "projects" })),
    h(".whole", field("Tags", input("tags", node.tags.join(", "), { placeholder: "With commas between" }))),
    field("Valid from (UTC)", day("valid_from")),
    field("Valid until (UTC)", day("valid_to")),
    h(".whole", check("Pinned: it is always recalled first", { name: "pinned", checked: Boolean(node.metadata?.pinned) })),
    h(".whole", check("Private: it never leaves this machine", { name: "private", checked: node.private })),
    h("datalist", { id: "projects" }, Object.keys(app.projects).map((value) => h("option", { value }))));

  function all() {
    const controls = [...body.querySelectorAll("[name]")];
    const values = Object.fromEntries(controls.map((one) => [one.name, one.type === "checkbox" ? one.checked : one.value]));
    return { ...values, tags: values.tags.split(",") };
  }

  // Controls round what they are given, such as a time to its day, so only what the person touched is sent.
  const first = all();
  const changed = () => Object.fromEntries(Object.entries(all()).filter(([name, value]) => `${value}` !== `${first[name]}`));
  return { body, all, changed };
}
