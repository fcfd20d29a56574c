// Dialogs and passing messages.
import { button, fill, h, iconButton, refocus } from "./dom.js";
import { sentence } from "./format.js";

const toasts = h(".toasts", { role: "status" });

export function toast(text, action) {
  const note = h(".toast", h("span", text), action && button(".plain", () => (note.remove(), action.run()), action.label));
  document.body.append(fill(toasts, note));
  setTimeout(() => note.remove(), 8000);
}

export function explain(error) {
  return `${sentence(error.message)}${error.hint ? `. ${sentence(error.hint)}` : ""}`.replace(/\.?$/, ".");
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

export function check(label, properties) {
  return h("label.check", h("input", { type: "checkbox", ...properties }), label);
}

/**
 * A modal form. `submit(values, form)` closes it by returning; if it throws, the form stays and shows why.
 * `failed(error)` may return more to show. The promise gives what `submit` returned, or undefined if it was dismissed.
 */
export function dialog({ title, body, action, submit = () => true, failed = () => null, wide = false }) {
  return new Promise((resolve) => {
    const problem = h(".notice.bad", { role: "alert", hidden: true });
    const go = h("button.primary", action);
    const close = () => element.close();
    const opener = document.activeElement;
    let result;

    async function onsubmit(event) {
      event.preventDefault();
      if (go.disabled) return;
      go.disabled = true;
      try {
        result = await submit(Object.fromEntries(new FormData(form)), form);
        close();
      } catch (error) {
        fill(problem, (await failed(error, go)) ?? explain(error)).hidden = false;
        problem.scrollIntoView({ block: "nearest" });
      } finally {
        go.disabled = false;
      }
    }

    function onkeydown(event) {
      if (action && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    }

    const header = h("header", h("h2", title), iconButton("close", "Close", close));
    const footer = action && h("footer", button("", close, "Cancel"), go);
    const form = h("form", { onsubmit, onkeydown, autocomplete: "off" }, header, h(".body", body, problem), footer);
    const onclose = () => (element.remove(), refocus(opener, document), resolve(result));
    const element = h(wide ? "dialog.wide" : "dialog", { "aria-label": title, onclose }, form);
    document.body.append(element);
    element.showModal();
    (form.querySelector(".body :is(input, textarea, select)") ?? go).focus();
  });
}
