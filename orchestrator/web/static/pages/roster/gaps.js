// Where the roster falls short: bots that are taken for each other, and requests that none of them takes.

import { botName } from "../../shared/bots.js";
import { empty, fill, h } from "../../shared/dom.js";
import { exampleLink, row } from "../../shared/examples.js";
import { counted, finished, panel } from "../../shared/parts.js";
import { link } from "../../shared/router.js";
import { get, post } from "../../shared/server.js";
import { draftBot } from "../try/forms.js";

const PREVIEWED = 3;

const rows = (entries) =>
  h(
    "details",
    h("summary", `Open ${counted(entries.length, "message")}`),
    entries.map((entry) => row(entry, exampleLink(entry))),
  );

const preview = (entries) =>
  h(
    "ul.examples",
    entries.slice(0, PREVIEWED).map(({ text }) => h("li", h("span", text))),
  );

export async function confusions(body, signal) {
  const { pairs } = await get("roster/confusions", {}, signal);
  const pair = ({ bots, corrected, close, messages }) =>
    panel(
      bots.map(botName).join(" and "),
      [
        corrected && `${counted(corrected, "correction")} from one to the other. `,
        close && `${counted(close, "close call")}.`,
      ].filter(Boolean),
      preview(messages),
      rows(messages),
    );
  const about =
    "Two bots are listed once a decision is corrected from one to the other, or a recent one was close " +
    "between them. Making examples of such messages tells the two apart.";
  fill(
    body,
    pairs.length
      ? [h("p.quiet", about), pairs.map(pair)]
      : h("div.card", empty("No bots are confused", about)),
  );
}

export async function uncovered(body, signal) {
  await post("uncovered");
  const waiting = h("div.card.box");
  fill(body, waiting);
  const { groups, error } = await finished("uncovered", waiting, "Reading recent messages", signal);
  if (error) throw new Error(error);
  const group = ({ words, count, people, messages }) => {
    const onclick = () => draftBot(words[0] ?? "", messages);
    return panel(
      words.join(", ") || "Similar requests",
      `${counted(count, "request")} from ${people === 1 ? "1 person" : `${people} people`}.`,
      preview(messages),
      rows(messages),
      h("p", h("a", { href: link("try", { kind: "bot" }), onclick }, "Try a bot for these…")),
    );
  };
  const about =
    "Recent messages that read as requests, and that got silence or were declined, grouped by meaning. " +
    "Imported ones count if none of these bots answered them, and none would now. " +
    "A group may call for a new bot or for an example, or may be questions for colleagues.";
  const none = empty("No two unanswered requests are alike", about);
  fill(body, groups.length ? [h("p.quiet", about), groups.map(group)] : h("div.card", none));
}
