// Each open conflict: the base, the sides, and a button for each way to settle it.
import { app } from "./app.js";
import { dialog, field } from "./dialogs.js";
import { empty, h, refill } from "./dom.js";
import { ago, asText, plural, spaced } from "./format.js";
import { wordDiff } from "./words.js";

const CAUSES = {
  edit: "Edited in two ways",
  deletion: "Deleted on one side, edited on the other",
  contradiction: "Two nodes disagree",
};

export function conflictsView() {
  const column = h(".column.broad");

  async function refresh() {
    const { total, disputes } = await app.ask("conflicts");
    if (!total) return refill(column, empty("No open conflicts", h("p", "When two machines disagree, both sides are kept and show here.")));
    const more = total > disputes.length ? ` The oldest ${disputes.length} are shown.` : "";
    const title = h("header.title", h("h2", plural(total, "open conflict")), h("p.quiet", `Nothing is lost while a conflict waits.${more}`));
    return refill(column, title, disputes.map(card));
  }

  return { name: "Conflicts", element: h("section.thread", column), refresh, badge: h("span.badge") };
}

function card({ conflict, base, read }) {
  const { id, cause, sides } = conflict;
  const settle = (how) => app.editing.write("resolve", { id, read, ...how }, "Conflict resolved");
  const accept = () => app.editing.write("remove", { id: conflict.object_id, version: read[conflict.object_id] }, "Deleted");
  // The next conflict moves into this one's place, so neither the focus nor a double click may carry over to it.
  const choice = (kind, label, run) => h(`button${kind}`, { "data-key": id, onclick: (click) => click.detail < 2 && run() }, label);
  const values = (found, against) => Object.entries(found).map(([name, value]) =>
    h(".delta", h("h3", spaced(name)), wordDiff(against ? against[name] : value, value, { onlyNew: true })));

  const side = (one) => h(".side",
    h("header", h("strong.clip", one.author || "Unknown author"), ago(one.time)),
    one.id ? values(one.values, base ?? sides.find((other) => other !== one && other.id)?.values) : h("p.quiet", "Deleted it."),
    app.editing && (one.id ? choice("", "Keep this", () => settle({ keep: one.id })) : choice("", "Delete it", accept)));

  function rewrite() {
    const start = sides[0].values.content ?? sides[0].values.transcript_text;
    const text = h("textarea", { name: "text", rows: 5, required: true, value: asText(start) });
    dialog({ title: "Write a new text", body: field("It replaces both sides", text), action: "Resolve", submit: settle });
  }

  const hasText = ["content", "transcript_text"].some((name) => name in sides[0].values);
  const before = base ? values(base) : h("p.quiet", cause === "contradiction" ? "None: the two were written apart." : "It is not in this machine’s history.");
  return h("article.card.dispute",
    h("header", h("h2", conflict.label), h("span.chip.removed", CAUSES[cause])),
    h(".three", h(".side.base", h("header", h("strong", "Base")), before), sides.map(side)),
    app.editing && cause !== "deletion" && h(".actions",
      choice(".plain", "Keep both", () => settle({ both: true })), hasText && choice(".plain", "Write a new text…", rewrite)));
}
