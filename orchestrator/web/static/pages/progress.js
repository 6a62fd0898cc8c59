// Is it getting better? Rates by the week, and below them the traffic.

import { botColour, botName } from "../shared/bots.js";
import { bars, intervals } from "../shared/chart.js";
import { empty, fill, h, heading, number } from "../shared/dom.js";
import { counted, day, headline, panel, table, tabs, withInterval } from "../shared/parts.js";
import { link } from "../shared/router.js";
import { get } from "../shared/server.js";

const VIEWS = { weeks: "Mistakes", traffic: "Traffic" };
const PERIODS = { day: "24 hours", week: "7 days", month: "30 days", quarter: "90 days" };
const LEVELS = new Map(Object.entries({ green: "var(--green)", yellow: "var(--yellow)", red: "var(--red)" }));
const RATES = [
  ["mistakes", "Mistakes", "The wrong bot, a bot where none was wanted, or none where one was."],
  ["interruptions", "Interruptions", "The mistakes in which a bot spoke where none was wanted."],
];
const TRENDS = {
  fell: (since) => h("p.good", `Better than in the week of ${since}.`),
  rose: (since) => h("p.bad", `Worse than in the week of ${since}.`),
  unclear: (since) => h("p", `No clear change from the week of ${since}. More reviews would narrow it.`),
};

export async function progress(page, { view = "weeks", period = "week" }, signal) {
  const about = "Is it getting better? Every workspace together, by the time of the message in UTC.";
  const views = tabs(VIEWS, view, (view) => link("progress", { view }));
  const body = h("div.panels");
  fill(page, heading("Progress", about, views), body);
  if (view === "traffic") fill(body, traffic(await get("traffic", { period }, signal), period));
  else fill(body, rates(await get("progress", {}, signal)));
}

const reviewLink = (week, words) =>
  h("a", { href: link("review", { draw: "sample", week: week.start }) }, words);

function rates({ weeks, trends }) {
  const busy = weeks.filter((week) => week.choices);
  if (!busy.length) {
    const next = [
      "Once people have written in an enabled channel, ",
      h("a", { href: link("review") }, "review"),
    ];
    return h(
      "div.card.wide",
      empty("No decisions in the last 12 weeks", next, " twenty of them to get a rate."),
    );
  }
  const row = (week) => [
    day(week.start),
    ...RATES.map(([key]) => (week[key] ? withInterval(week[key]) : "too few reviews")),
    ...[week.choices, week.reviewed, week.corrected].map(number),
    reviewLink(week, week.lacking ? `Review ${week.lacking} more` : "Review more"),
  ];
  const columns = ["Week of", "Mistakes", "Interruptions", "Decisions", "Sampled", "Corrected", ""];
  const method =
    "Each rate is a share of the messages that named no bot, with its 95% interval. It comes from Review's " +
    "random sample alone, with turns and silences each weighed by how many there were. The number corrected " +
    "is no rate: it shows what someone happened to notice.";
  return [
    RATES.map(([key, title, about]) =>
      panel(title, about, rate(key, title, weeks, busy.at(-1), trends[key])),
    ),
    h("div.wide", panel("Week by week", method, table(columns, busy.toReversed().map(row)))),
  ];
}

function rate(key, title, weeks, latest, trend) {
  const known = weeks.findLast((week) => week[key]);
  const ask =
    !latest[key] &&
    h(
      "p",
      reviewLink(latest, `Review ${counted(latest.lacking, "more decision")}`),
      ` from the week of ${day(latest.start)} to get its rate.`,
    );
  if (!known) return [h("strong", "Too few reviews to say"), ask];
  const point = (week) => ({
    label: day(week.start),
    rate: week[key],
    words: week[key]
      ? `${withInterval(week[key])}, from ${counted(week.reviewed, "review")}`
      : week.choices
        ? "too few reviews"
        : "no decisions",
  });
  return [
    headline(known[key], `in the week of ${day(known.start)}`),
    trend
      ? TRENDS[trend.change](day(trend.since))
      : h("p.quiet", "No earlier week has a rate to compare with."),
    ask,
    intervals(title, weeks.map(point)),
  ];
}

function traffic({ span, starts, series, latency }, period) {
  const hour = (start) =>
    new Date(start * 1000).toLocaleTimeString([], { timeStyle: "short", timeZone: "UTC" });
  const times = starts.map(span < 86400 ? hour : day);
  const lines = (kind, colour, name = String) =>
    Object.entries(series[kind] ?? {}).map(([key, values]) => ({
      key,
      name: name(key),
      colour: colour(key),
      values,
    }));
  const [turns, silences] = ["turn", "decision"].map((kind) => lines(kind, botColour, botName));
  const corrections = lines("correction", (key) => (key === "changed" ? "var(--bot-1)" : "var(--accent)"));
  const order = [...LEVELS.keys()];
  const probes = lines(
    "probe",
    (key) => LEVELS.get(key) ?? `var(--bot-${Object.keys(series.probe).indexOf(key) % 10})`,
  );
  probes.sort((a, b) => order.indexOf(a.key) - order.indexOf(b.key));
  const durations = [{ name: "turns", colour: "var(--accent)", values: latency.counts }];
  const chart = (title, labels, some, about) => panel(title, about, bars(title, labels, some));
  const periods = tabs(PERIODS, period, (period) => link("progress", { view: "traffic", period }));
  return [
    h("div.tools.wide", periods),
    h("div.wide", chart("Answers per bot", times, turns)),
    chart("Silences", times, silences),
    chart("Corrections", times, corrections),
    chart("Probe levels", times, probes),
    chart("Latency of turns", latency.labels, durations, latency.p95 && `95% took ${latency.p95}.`),
  ];
}
