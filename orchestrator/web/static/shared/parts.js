// Parts of the pages on which the hub is taught.

import { botName, hub } from "./bots.js";
import { fill, h, number, percent } from "./dom.js";
import { get, report } from "./server.js";

const POLL_MILLISECONDS = 300;
/** On a phone, a table with more columns folds each row into a block. */
const NARROW_COLUMNS = 3;

export const panel = (title, about, ...contents) =>
  h("section.card.box", h("h2", title), about && h("p.quiet", about), contents);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const likely = ([, low, high]) => `likely ${percent(low)} to ${percent(high)}`;

export const withInterval = (rate) => `${percent(rate[0])} (${likely(rate)})`;

export const headline = (rate, words) =>
  h("p", h("strong.figure", percent(rate[0])), ` ${words}, ${likely(rate)}`);

export const day = (seconds) =>
  new Date(seconds * 1000).toLocaleDateString([], { day: "numeric", month: "short", timeZone: "UTC" });

export const field = (label, control) => h("label.field", h("span", label), control);

/** `labels` is by key, and `address(key)` is where each leads. */
export const tabs = (labels, shown, address) =>
  Object.entries(labels).map(([key, label]) =>
    h("a.button.tab", { href: address(key), "aria-current": key === shown && "true" }, label),
  );

/** `first` is an option to put before the bots. */
export function botPicker(chosen, first) {
  const option = ({ key }) => h("option", { value: key, selected: key === chosen }, botName(key));
  return h("select", first, hub.bots.map(option));
}

/** The first cell of each row is its heading. */
export function table(columns, rows) {
  const cell = (contents, at) =>
    at ? h("td", { "data-label": columns[at] }, contents) : h("th", { scope: "row" }, contents);
  const head = columns.map((name) => h("th", { scope: "col" }, name));
  const body = rows.map((row) => h("tr", row.map(cell)));
  const kind = columns.length > NARROW_COLUMNS ? "table.folding" : "table";
  return h("div.scroll", h(kind, h("thead", h("tr", head)), h("tbody", body)));
}

/** A button whose work is done once at a time. It keeps the focus meanwhile, as a disabled one would not. */
export function action(label, work, selector = "button") {
  const onclick = async (event) => {
    if (event.detail > 1 || button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await work().catch(report);
    button.ariaDisabled = null;
  };
  const button = h(selector, { type: "button", onclick }, label);
  return button;
}

/** The first page of messages, and a button for each next one that `load(offset)` gives. */
export function paged(first, load, render) {
  const list = h("div.rows", first.messages.map(render));
  let offset = 0;
  const more = action("Show more", async () => {
    const next = await load(offset + first.step);
    offset += first.step;
    list.append(...next.messages.map(render));
    more.hidden = !next.more;
  });
  more.hidden = !first.more;
  return [list, h("div", more)];
}

/** Shows how far the server's background work is, and returns its result. */
export async function finished(path, node, doing, signal) {
  const [bar, words] = [h("progress", { "aria-label": doing }), h("p.quiet", `${doing}…`)];
  fill(node, words, bar);
  for (;;) {
    const status = await get(path, {}, signal);
    if (status.state !== "running") return status;
    if (status.done && status.total) {
      bar.value = status.done / status.total;
      fill(words, `${doing}: ${number(status.done)} of ${number(status.total)}`);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  }
}
