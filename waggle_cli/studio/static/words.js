// Showing which words differ between two texts.
import { h } from "./dom.js";
import { asText, spaced } from "./format.js";

const MOST_PAIRS = 1_000_000; // longer texts are shown whole, one after the other
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const TOKEN = new RegExp(`[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+|\\s+|.`, "gsu");

/** Runs of [kind, text], where kind is "same", "del" or "ins". */
function runs(before, after) {
  const [a, b] = [before, after].map((text) => text.match(TOKEN) ?? []);
  if (a.length * b.length > MOST_PAIRS) return [["del", before], ["ins", after]];
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const found = [];
  let [i, j, gone, come] = [0, 0, "", ""];
  while (i < a.length || j < b.length) {
    if (a[i] === b[j] && gone + come && !a[i].trim() && a[i + 1] !== b[j + 1]) {
      [gone, come] = [gone + a[i++], come + b[j++]]; // a space between two changes belongs to them
    } else if (a[i] === b[j]) {
      found.push(["del", gone], ["ins", come], ["same", a[i]]);
      [i, j, gone, come] = [i + 1, j + 1, "", ""];
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) gone += a[i++];
    else come += b[j++];
  }
  return [...found, ["del", gone], ["ins", come]].filter(([, text]) => text);
}

/** The new text with its new words marked, and unless `onlyNew`, the old words struck out among them. */
export function wordDiff(before, after, { onlyNew = false } = {}) {
  const shown = runs(asText(before), asText(after)).filter(([kind]) => kind !== "del" || !onlyNew);
  return h("p.text", shown.map(([kind, text]) => (kind === "same" ? text : h(onlyNew ? "mark" : kind, text))));
}

export function deltaRows(deltas) {
  return deltas.map((delta) => h(".delta", h("h3", spaced(delta.field)),
    delta.field === "conflict" ? h("p", delta.new_value ? "Opened" : "Settled") : wordDiff(delta.old_value, delta.new_value)));
}
