// Following the working graph as any process changes it, and listing what happened.
import { app, emit } from "./app.js";
import { explain } from "./dialogs.js";
import { fill, h, refill, section } from "./dom.js";
import { ago, operationName, sentence } from "./format.js";

const EVERY = 1000; // milliseconds

export function startFeed() {
  const list = h("ol.steps-in-time");
  const offline = h("p.notice.bad.offline", { role: "alert", hidden: true });
  const feed = { pulse: null, element: section("Activity", list), check, follow };
  let checking = Promise.resolve();

  /** One at a time, so that an older answer never follows a newer. */
  function check() {
    return (checking = checking.then(look, look));
  }

  async function look() {
    const first = !feed.pulse;
    const pulse = await app.ask("pulse", { seen: feed.pulse?.revision ?? "" });
    if (!pulse) return;
    feed.pulse = pulse;
    app.projects = pulse.projects;
    showEvents();
    if (!first) emit("changed");
  }

  function showEvents() {
    refill(list, feed.pulse.events.length ? feed.pulse.events.map(entry) : h("p.quiet", "Changes show here as they happen."));
  }

  async function poll() {
    try {
      if (!document.hidden) await check();
      offline.hidden = true;
    } catch (error) {
      fill(offline, explain(error)).hidden = false;
    }
    setTimeout(poll, EVERY);
  }

  function follow() {
    document.body.append(offline);
    setTimeout(poll, EVERY);
    setInterval(showEvents, 60 * EVERY);
  }

  return feed;
}

function entry({ operation, author, summary, nodes }) {
  const title = operation.undoes === null ? sentence(summary || operation.name) : `Undid the ${operationName(operation.name)}`;
  const named = Object.entries(nodes).map(([id, label]) =>
    h("button.link.clip", { "data-key": `${operation.seq} ${id}`, onclick: () => revealIfThere(id) }, label));
  return h(operation.undone ? "li.undone" : "li", h("strong", title), named, h("p.quiet", author, author && " · ", ago(operation.time)));
}

async function revealIfThere(id) {
  emit("reveal", (await app.ask("node", { id })).node);
}
