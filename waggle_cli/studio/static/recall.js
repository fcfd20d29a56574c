// Asking what an assistant would ask, and seeing why each hit ranked where it did.
import { app, emit } from "./app.js";
import { button, empty, fill, h, latest } from "./dom.js";
import { hasEnded, sentence, spaced, swatch } from "./format.js";

const PROFILES = ["balanced", "recent", "important", "connected"];
const SIGNALS = {
  words: ["--fact", "It has the question’s words"],
  meaning: ["--concept", "It is close in meaning"],
  date: ["--entity", "It is from the time that the question names"],
  linked: ["--decision", "An edge joins it to a better hit"],
  context: ["--preference", "It is close in meaning, with the turns around it"],
  answers: ["--question", "It answers a question like this one"],
  session_words: ["--other-0", "Its conversation has the question’s words"],
  session_meaning: ["--other-1", "Its conversation is close in meaning"],
  speaker: ["--other-2", "The question names its speaker"],
  recent: ["--note", "It is new"],
  important: ["--faint", "It is of a kind that matters"],
  connected: ["--edge", "It has many edges"],
  tells_time: ["--other-2", "It says when something happened"],
  statement: ["--border", "It tells, and does not ask"],
};

export function recallView() {
  const query = h("input", { type: "search", placeholder: "Ask a question", "aria-label": "Question" });
  const profile = h("select", { "aria-label": "Profile", onchange: () => refresh() }, PROFILES.map((value) => h("option", { value }, sentence(value))));
  const results = h(".changes");

  const refresh = latest(async (isLatest) => {
    if (!query.value.trim()) {
      return fill(results, empty("See what would be recalled", h("p", "Each hit shows the signals that add up to its score.")));
    }
    results.setAttribute("aria-busy", true);
    const found = await app.ask("recall", { query: query.value, project: app.project, profile: profile.value })
      .finally(() => results.setAttribute("aria-busy", false));
    if (!isLatest()) return;
    const lists = [["Nodes", found.nodes.map(nodeHit)], ["Turns", found.replay_hits.map(turnHit)]].filter(([, hits]) => hits.length);
    fill(results, found.note && h("p.notice", sentence(found.note)),
      lists.length ? lists.map(([title, hits]) => [h("h2", title), ranked(hits)]) : empty("Nothing matches"));
  });

  const onsubmit = (event) => (event.preventDefault(), refresh());
  const form = h("form.inline", { onsubmit }, query, profile, h("button.primary", "Recall"));
  return { name: "Recall", element: h("section.thread", h(".column", form, results)), refresh };
}

function nodeHit(node) {
  const flags = [(node.superseded_by?.length || hasEnded(node)) && "Superseded", node.conflicts_with?.length && "In conflict"];
  const title = [swatch(node.node_type), button(".link.clip", () => emit("reveal", node), node.label), flags.map((flag) => flag && h("span.chip.removed", flag))];
  return { title, text: node.content, score: node.final_score, signals: node.signals };
}

function turnHit({ project, session_id, turn_index, role, transcript_text, score, signals }) {
  const open = () => emit("turn", { project, session_id, around: turn_index });
  return { title: button(".link.clip", open, `${sentence(role)} in ${session_id || "no session"}`), text: transcript_text, score, signals };
}

function ranked(hits) {
  const best = Math.max(...hits.map((hit) => hit.score ?? 0));
  return hits.map(({ title, text, score, signals = {} }, at) => {
    const parts = Object.entries(signals).filter(([, value]) => value >= 0.005).sort((a, b) => b[1] - a[1]);
    const colour = (name) => `var(${SIGNALS[name]?.[0] ?? "--faint"})`;
    const bar = h(".meter", parts.map(([name, value]) => h("span", { "--colour": colour(name), "--share": value / best })));
    const keys = parts.map(([name, value]) => h("span", { title: SIGNALS[name]?.[1] },
      h("span.swatch", { "--colour": colour(name) }), spaced(name), h("b", value.toFixed(2))));
    return h("article.card.hit", h("header", h("span.rank", `${at + 1}`), title, h("span.tally", score?.toFixed(2))), h("p.text", text),
      parts.length ? [bar, h(".signals", keys)] : h("p.quiet", "It is here because it replaces or contradicts another hit."));
  });
}
