// Lists that are kept up to date without disturbing a selection, the focus or the scrolling.

import { h } from "./dom.js";

/** Returns a function that shows entries in the node, and draws only those that have changed. */
export function keptUpToDate(node, render, placeholder) {
  let rows = new Map();
  return (entries) => {
    const keyed = entries.map((entry) => [JSON.stringify(entry), entry]);
    rows = new Map(keyed.map(([key, entry]) => [key, rows.get(key) ?? render(entry)]));
    const wanted = new Set(rows.size || !placeholder ? rows.values() : [placeholder]);
    keepingFocus(node, () => {
      for (const child of [...node.children]) if (!wanted.has(child)) child.remove();
      [...wanted].forEach((row, index) => {
        if (node.children[index] !== row) node.insertBefore(row, node.children[index] ?? null);
      });
    });
  };
}

/** If `redraw` removes what has the focus, that passes to the element with the same `data-focus`. */
export function keepingFocus(node, redraw) {
  const focused = node.contains(document.activeElement) ? document.activeElement : null;
  redraw();
  if (!focused || focused.isConnected) return;
  const twin = [...node.querySelectorAll("[data-focus]")].find(
    (each) => each.dataset.focus === focused.dataset.focus,
  );
  (twin ?? node).focus({ preventScroll: true });
}

/** A list of messages. While nobody is reading further up, it stays at its end, unless `follow` is false. */
export function feed(render, placeholder, { follow = true } = {}) {
  const node = h("div.feed", { role: "log", tabindex: 0, "aria-label": "Messages" });
  const show = keptUpToDate(node, render, placeholder);
  let height = 0;
  const isBeingRead = () =>
    node.scrollHeight - node.scrollTop - Math.max(height, node.clientHeight) > 60 ||
    Boolean(node.querySelector('[aria-expanded="true"]:focus, .panel:focus-within'));
  const keepingToTheEnd = (change) => {
    const stay = follow && !isBeingRead();
    change();
    if (stay) node.scrollTop = node.scrollHeight;
  };
  new ResizeObserver(() => keepingToTheEnd(() => (height = node.clientHeight))).observe(node);
  return { node, isBeingRead, update: (entries) => keepingToTheEnd(() => show(entries)) };
}
