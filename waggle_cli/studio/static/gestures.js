// What the pointer and the keyboard do on a stage.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLICK = 4; // pixels that a click may slip

/** `does` has `pick(item or null)`, and may have `open(item)`, `moved(item)`, `link(from, to)` and `create(point)`. */
export function attachGestures(stage, does) {
  const { element } = stage;
  const fingers = new Map();
  let drag = null;
  let clicked = []; // what the last two clicks hit

  function pointOf(event) {
    const { left, top } = element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  element.onpointerdown = (event) => {
    if (event.button) return;
    const start = pointOf(event);
    const item = stage.itemAt(start);
    const node = item && !item.types;
    const kind = node && event.shiftKey && does.link ? "link" : node && does.moved ? "move" : "pan";
    fingers.set(event.pointerId, start);
    drag = fingers.size > 1 ? { kind: "pinch", far: true } : { kind, item, start, far: false };
    element.setPointerCapture(event.pointerId);
  };

  element.onpointermove = (event) => {
    const [point, last] = [pointOf(event), fingers.get(event.pointerId)];
    if (!drag || !last) {
      const item = stage.itemAt(point);
      element.title = item?.label ?? "";
      element.style.cursor = item ? "pointer" : "";
      return;
    }
    drag.far ||= distance(point, drag.start) > CLICK;
    if (!drag.far) return;
    fingers.set(event.pointerId, point);
    const other = [...fingers.values()].find((finger) => finger !== point);
    if (drag.kind === "pinch" && other) return stage.zoomBy(distance(point, other) / distance(last, other), other);
    if (drag.kind === "link") stage.state.rope = { from: drag.item, ...point };
    else if (drag.kind === "move") Object.assign(drag.item, stage.inFigure(point));
    else return stage.pan(point.x - last.x, point.y - last.y);
    stage.state.hurried = stage.heavy;
    stage.redraw();
  };

  element.onpointerup = element.onpointercancel = (event) => {
    const ended = drag;
    drag = null;
    fingers.clear();
    if (!ended) return;
    const target = stage.itemAt(pointOf(event));
    clicked = [clicked.at(-1), ended.item];
    if (!ended.far) does.pick(ended.item);
    else if (ended.kind === "move") does.moved(ended.item);
    else if (ended.kind === "link" && target && target.id !== ended.item.id) does.link(ended.item, target);
    Object.assign(stage.state, { rope: null, hurried: false });
    stage.redraw();
  };

  element.ondblclick = (event) => {
    const [item] = clicked; // the first click may have changed what lies under the second
    if (item?.types) return;
    if (item) does.open?.(item);
    else does.create?.(stage.inFigure(pointOf(event)));
  };

  element.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    stage.zoomBy(Math.exp(-pixels / (event.ctrlKey ? 150 : 500)), pointOf(event));
  };

  element.onkeydown = (event) => {
    const { selected } = stage.state;
    const zoom = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
    if (event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) arrow(event, ...ARROWS[event.key]);
    else if (zoom) stage.zoomBy(zoom);
    else if (event.key === "0") stage.fit();
    else if (event.key === "Enter" && selected) does.open?.(selected);
    else return;
    event.preventDefault();
  };

  function arrow(event, x, y) {
    const { selected } = stage.state;
    if (event.shiftKey) return stage.pan(-80 * x, -80 * y);
    if (event.altKey && selected && !selected.types) {
      Object.assign(selected, { x: selected.x + 20 * x, y: selected.y + 20 * y });
      stage.redraw();
      return does.moved?.(selected);
    }
    const next = selected ? nextTowards(stage.figure.items, selected, x, y) : stage.figure.items[0];
    if (next) (does.step ?? does.pick)(next);
    if (next) stage.reveal(next);
  }
}

function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** The nearest item in a direction. Straying sideways costs double. */
function nextTowards(items, from, x, y) {
  let [best, lowest] = [null, Infinity];
  for (const item of items) {
    const along = (item.x - from.x) * x + (item.y - from.y) * y;
    const cost = along + 2 * Math.abs((item.x - from.x) * y - (item.y - from.y) * x);
    if (along > 0 && cost < lowest) [best, lowest] = [item, cost];
  }
  return best;
}
