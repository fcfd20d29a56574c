// A search box that lists the nodes that hold some text.
import { app, emit } from "./app.js";
import { h, latest, refill } from "./dom.js";
import { nodeButton } from "./format.js";

export function finder({ choose = (node) => emit("reveal", node), showMatches = () => {}, except }) {
  const results = h(".results");
  let typing;

  const refresh = latest(async (isLatest) => {
    const text = input.value.trim();
    const found = text ? await app.ask("find", { text, project: app.project }) : [];
    if (!isLatest()) return;
    const rows = found.filter((node) => node.id !== except).map((node) => nodeButton(node, () => choose(node)));
    refill(results, rows, text && !rows.length && h("p.quiet", "No node holds that text."));
    showMatches(text ? new Set(found.map((node) => node.id)) : null);
  });

  async function onkeydown(event) {
    const stops = [input, ...results.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const entered = event.key === "Enter" && event.target === input;
    if (step || entered) event.preventDefault();
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    if (event.key === "Escape" && !input.value) input.blur();
    if (entered) {
      clearTimeout(typing);
      await refresh();
      const first = results.querySelector("button");
      first?.focus();
      first?.click();
    }
  }

  const oninput = () => (clearTimeout(typing), (typing = setTimeout(refresh, 150)));
  const input = h("input", { type: "search", placeholder: "Find a node", "aria-label": "Find a node", oninput });
  return { element: h(".finder", { onkeydown }, input, results), input, refresh };
}
