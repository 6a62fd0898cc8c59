// A list of messages that is kept up to date.

import { h } from "./dom.js";

/** Keeps the rows that have not changed, so that a refresh disturbs no selection, menu or scrolling. */
export function feed(render, placeholder) {
  const node = h("div.feed", { role: "log", tabindex: 0, "aria-label": "Messages" });
  let rows = new Map();
  const update = (entries) => {
    const following = node.scrollHeight - node.scrollTop - node.clientHeight < 60;
    const keyed = entries.map((entry) => [JSON.stringify(entry), entry]);
    rows = new Map(keyed.map(([key, entry]) => [key, rows.get(key) ?? render(entry)]));
    const wanted = rows.size ? [...rows.values()] : [placeholder];
    for (const child of [...node.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach((row, index) => {
      if (node.children[index] !== row) node.insertBefore(row, node.children[index] ?? null);
    });
    if (following) node.scrollTop = node.scrollHeight;
  };
  return { node, update };
}
