// Charts of columns. Their values can be read by pointer, by touch, by the arrow keys and as a table.

import { fill, h, number, sum } from "./dom.js";
import { table } from "./parts.js";

const AXIS_LABELS = 4;
const MOVES = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** Stacked bars, one for each label. A line has a `name`, a `colour` and `values`. */
export function bars(title, labels, lines) {
  const totals = labels.map((_, at) => sum(lines.map((line) => line.values[at])));
  if (!sum(totals)) return h("p.none.quiet", "None in this period.");
  const top = 2 * Math.ceil(roundedUp(Math.max(...totals) / 2));
  const column = (label, at) => {
    const present = lines.filter((line) => line.values[at]);
    const bar = (line) => h("i", { style: { height: share(line.values[at], top), "--colour": line.colour } });
    const words = present.map((line) => `${line.name} ${number(line.values[at])}`).join(", ");
    return { label, marks: present.map(bar), words: words || "none" };
  };
  const key = (line) =>
    h("span.chip", { style: { "--colour": line.colour } }, line.name, h("small", number(sum(line.values))));
  const rows = labels.map((label, at) => [label, ...lines.map((line) => number(line.values[at]))]);
  return [
    plot(title, labels.map(column), [top, top / 2, 0].map(number)),
    h("div.legend", lines.map(key)),
    h("details", h("summary", "As a table"), table(["", ...lines.map((line) => line.name)], rows)),
  ];
}

/** A point has a `label`, its `words`, and a `rate` (value, low and high) unless it is unknown. */
export function intervals(title, points) {
  const top = Math.min(roundedUp(Math.max(0.05, ...points.map(({ rate }) => rate?.[2] ?? 0))), 1);
  const marks = ([value, low, high]) => [
    h("span.range", { style: { bottom: share(low, top), height: share(high - low, top) } }),
    h("span.point", { style: { bottom: share(value, top) } }),
  ];
  const columns = points.map((each) => ({
    ...each,
    marks: each.rate ? marks(each.rate) : h("span.quiet", "?"),
  }));
  const ticks = [top, top / 2, 0].map((value) => `${Number((100 * value).toFixed(1))}%`);
  return plot(title, columns, ticks);
}

const share = (value, top) => `${(100 * value) / top}%`;

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / unit) * unit;
}

/** One stop for Tab. To a screen reader it is a slider, whose value is the chosen column's. */
function plot(title, columns, ticks) {
  const [step, last] = [Math.ceil(columns.length / AXIS_LABELS), columns.length - 1];
  const readout = h("p.readout");
  let chosen = last;

  function choose(index) {
    chosen = Math.max(0, Math.min(index, last));
    const { label, words } = columns[chosen];
    [...area.children].forEach((node, at) => node.classList.toggle("chosen", at === chosen));
    Object.assign(area, { ariaValueNow: chosen, ariaValueText: `${label}: ${words}` });
    fill(readout, h("b", `${label}: `), words);
  }

  function onkeydown(event) {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    choose(chosen + MOVES[event.key]);
  }

  const column = ({ label, marks }, at) =>
    h(
      "div.column",
      { onpointerenter: () => choose(at), onclick: () => choose(at) },
      marks,
      (last - at) % step === Math.floor((step - 1) / 2) && h("small", label),
    );
  const area = h(
    "div.columns",
    { role: "slider", tabindex: 0, "aria-label": title, "aria-valuemax": last, onkeydown },
    columns.map(column),
  );
  choose(last);
  const axis = ticks.map((tick) => h("small", tick));
  return [h("div.plot", h("div.axis", axis), area), readout];
}
