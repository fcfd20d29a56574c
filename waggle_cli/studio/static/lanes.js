// The lines of the commit graph.
import { svg } from "./dom.js";

const [LANE, ROW] = [14, 56]; // pixels; a commit's row in views.css is as high
const COLOURS = ["--accent", "--fact", "--entity", "--concept", "--preference"];

/** A drawing for each commit, given newest first. Each lane waits for one commit. */
export function laneDrawings(commits) {
  const waiting = [];
  const free = () => (waiting.includes(null) ? waiting.indexOf(null) : waiting.length);
  const rows = commits.map(({ id, parents }) => {
    const lane = waiting.includes(id) ? waiting.indexOf(id) : free();
    const lines = waiting.flatMap((awaited, at) => {
      if (awaited === null) return [];
      return awaited === id ? line(at, 0, lane, ROW / 2, at) : line(at, 0, at, ROW, at);
    });
    waiting.forEach((awaited, at) => awaited === id && (waiting[at] = null));
    parents.forEach((parent, number) => {
      const next = number ? free() : lane;
      waiting[next] = parent;
      lines.push(line(lane, ROW / 2, next, ROW, next));
    });
    return [...lines, svg("circle", { cx: middle(lane), cy: ROW / 2, r: 4, stroke: colour(lane) })];
  });
  const width = Math.min(8, Math.max(1, waiting.length)) * LANE;
  return rows.map((shapes) => svg("svg", { class: "lanes", width, height: ROW, "aria-hidden": "true" }, shapes));
}

const middle = (lane) => (lane + 0.5) * LANE;
const colour = (lane) => `var(${COLOURS[lane % COLOURS.length]})`;

function line(fromLane, top, toLane, bottom, lane) {
  const [from, to, half] = [middle(fromLane), middle(toLane), (top + bottom) / 2];
  return svg("path", { d: `M${from} ${top}C${from} ${half} ${to} ${half} ${to} ${bottom}`, stroke: colour(lane) });
}
