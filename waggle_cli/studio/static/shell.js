// The frame around the views: tabs, the theme, shortcuts, and errors that nothing else caught.
import { emit, on } from "./app.js";
import { dialog, explain, toast } from "./dialogs.js";
import { h, icon, iconButton } from "./dom.js";

const shortcuts = [];

/** `keys` is an event's key, with "Ctrl+" before it for Ctrl or Command. Without `run` it is only listed. */
export function shortcut(keys, description, run, view) {
  shortcuts.push({ keys, description, run, view });
}

/** Each view has a `name`, an `element`, and `refresh`, which is called when it shows and is out of date. */
export function startShell(views, { subtitle, tools = [] }) {
  const current = new Set();
  let shown;

  function show(view) {
    shown = view;
    for (const other of views) {
      other.element.hidden = other !== view;
      other.tab.setAttribute("aria-current", other === view);
    }
    if (!current.has(view)) view.refresh();
    current.add(view);
  }

  views.forEach((view, at) => {
    view.tab = h("button.tab", { onclick: () => show(view) }, view.name, view.badge);
    shortcut(`${at + 1}`, view.name, () => show(view));
  });
  shortcut("?", "These shortcuts", showShortcuts);
  on("show", (name) => show(views.find((view) => view.name === name) ?? shown));
  on("changed", () => (current.clear(), show(shown)));
  addEventListener("keydown", (event) => pressed(event, shown.name));
  addEventListener("unhandledrejection", (event) => toast(explain(event.reason)));

  const brand = h(".brand", icon("hive"), h("h1", "Graph Studio"), subtitle && h("span.chip.clip", subtitle));
  const keys = h("span.roomy", iconButton("keys", "Keyboard shortcuts", showShortcuts));
  const tabs = h("nav", { "aria-label": "Views" }, views.map((view) => view.tab));
  const bar = h("header.bar", brand, tabs, h(".tools", tools, iconButton("theme", "Switch theme", switchTheme), keys));
  document.body.append(bar, h("main", views.map((view) => view.element)));
  startTheme();
  show(views[0]);
}

function pressed(event, view) {
  if (event.altKey || event.target.closest("input, textarea, select") || document.querySelector("dialog")) return;
  const held = event.ctrlKey || event.metaKey;
  const keys = held ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}` : event.key;
  const found = shortcuts.find((one) => one.run && one.keys === keys && (one.view ?? view) === view);
  if (found) {
    event.preventDefault();
    found.run();
  }
}

function showShortcuts() {
  const rows = shortcuts.map(({ keys, description }) => h("li", description, h("kbd", keys)));
  dialog({ title: "Keyboard shortcuts", body: h("ul.shortcuts", rows), wide: true });
}

/** A page in a sandboxed frame has no storage. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => setTheme(storage()?.getItem("waggle-theme") ?? (system.matches ? "dark" : "light"));
  system.onchange();
}

function switchTheme() {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  storage()?.setItem("waggle-theme", document.documentElement.dataset.theme);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  emit("theme");
}
