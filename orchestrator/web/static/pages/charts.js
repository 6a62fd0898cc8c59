import { botColour, botName, chip } from "../shared/bots.js";
import { fill, h, heading, number, percent, sum } from "../shared/dom.js";
import { link } from "../shared/router.js";
import { every, get } from "../shared/server.js";

const PERIODS = { day: "24 hours", week: "7 days", month: "30 days", quarter: "90 days" };
const LEVELS = new Map(Object.entries({ green: "var(--green)", yellow: "var(--yellow)", red: "var(--red)" }));
const OUTCOMES = ["answered", "declined", "refused", "late", "failed", "unavailable"];
const AXIS_LABELS = 5;

export async function charts(page, { period = "day" }, signal) {
  const tabs = Object.entries(PERIODS).map(([key, label]) =>
    h("a.button", { href: link("charts", { period: key }), "aria-current": key === period && "true" }, label),
  );
  const body = h("div.panels");
  fill(page, heading("Charts", "Every workspace together. Days begin at midnight UTC.", tabs), body);
  await every(15, signal, async () => fill(body, panels(await get("charts", { period }, signal))));
}

function panels({ span, starts, series, latency, health }) {
  const format =
    span < 86400
      ? { hour: "numeric", minute: "2-digit" }
      : { day: "numeric", month: "short", timeZone: "UTC" };
  const times = starts.map((start) => new Date(start * 1000).toLocaleString([], format));
  const lines = (kind, colour, name = String) =>
    Object.entries(series[kind] ?? {}).map(([key, values]) => ({
      key,
      name: name(key),
      colour: colour(key),
      values,
    }));
  const total = (some) => sum(some.flatMap((line) => line.values));

  const decisions = lines("decision", botColour, botName);
  const [traffic, silences] = [decisions.filter((line) => line.key), decisions.filter((line) => !line.key)];
  const corrections = lines("correction", (key) => (key === "changed" ? "var(--bot-1)" : "var(--accent)"));
  const order = [...LEVELS.keys()];
  const probes = lines(
    "probe",
    (key) => LEVELS.get(key) ?? `var(--bot-${Object.keys(series.probe).indexOf(key) % 10})`,
  );
  probes.sort((a, b) => order.indexOf(a.key) - order.indexOf(b.key));
  const turns = [{ name: "turns", colour: "var(--accent)", values: latency.counts }];
  return [
    h(
      "div.figures",
      figure("Messages decided", number(total(decisions))),
      figure("Left to people", total(decisions) ? percent(total(silences) / total(decisions)) : "–"),
      figure("Decisions changed", number(total(corrections.filter((line) => line.key === "changed")))),
      figure("95% of turns took", latency.p95 ?? "–"),
    ),
    h("section.card.wide", h("h2", "Traffic per bot"), bars(times, traffic)),
    h("section.card", h("h2", "Silences"), bars(times, silences)),
    h("section.card", h("h2", "Corrections"), bars(times, corrections)),
    h("section.card", h("h2", "Probe levels"), bars(times, probes)),
    h("section.card", h("h2", "Latency of turns"), bars(latency.labels, turns)),
    h("section.card.wide", h("h2", "Bot health"), h("div.scroll", table(health))),
  ];
}

const figure = (label, value) => h("div.card", h("span.quiet", label), h("strong", value));

/** Stacked bars, one for each label. */
function bars(labels, lines) {
  const tallest = Math.max(...labels.map((_, at) => sum(lines.map((line) => line.values[at]))));
  if (!tallest) return h("p.none.quiet", "None in this period.");
  const unit = 10 ** Math.floor(Math.log10(tallest / 2));
  const half = Math.ceil(Math.ceil(tallest / 2 / unit) * unit);
  const step = Math.ceil(labels.length / AXIS_LABELS);
  const column = (label, at) => {
    const present = lines.filter((line) => line.values[at]);
    const title = [label, ...present.map((line) => `${line.name}: ${number(line.values[at])}`)].join("\n");
    return h(
      "div.column",
      { title, role: "img", "aria-label": title },
      present.map((line) =>
        h("i", { style: { height: `${(50 * line.values[at]) / half}%`, "--colour": line.colour } }),
      ),
      at % step === Math.floor(step / 2) && h("small", label),
    );
  };
  const key = (line) =>
    h("span.chip", { style: { "--colour": line.colour } }, line.name, h("small", number(sum(line.values))));
  return [
    h(
      "div.plot",
      h(
        "div.axis",
        [2 * half, half, 0].map((value) => h("small", number(value))),
      ),
      h("div.columns", labels.map(column)),
    ),
    h("div.legend", lines.map(key)),
  ];
}

function table(health) {
  const live = health[0]?.status != null;
  const row = ({ bot, outcomes, median, p95, healthy, status }) =>
    h(
      "tr",
      h("th", { scope: "row" }, chip(bot)),
      OUTCOMES.map((outcome) => h(outcomes[outcome] ? "td" : "td.quiet", number(outcomes[outcome] ?? 0))),
      h("td", median ?? "–"),
      h("td", p95 ?? "–"),
      live && h(healthy ? "td.good" : "td.bad", status),
    );
  const columns = ["bot", ...OUTCOMES, "median", "95%", ...(live ? ["now"] : [])];
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((name) => h("th", name)),
      ),
    ),
    h("tbody", health.map(row)),
  );
}
