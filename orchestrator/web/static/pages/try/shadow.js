// The turns that bots would have had in shadow mode, and how many of them were right.

import { chip } from "../../shared/bots.js";
import { empty, h, number, sum } from "../../shared/dom.js";
import { row } from "../../shared/examples.js";
import { counted, headline, paged, panel, table } from "../../shared/parts.js";
import { link } from "../../shared/router.js";
import { get } from "../../shared/server.js";

const VERDICTS = { right: ["span.good", "Reviewed as right"], wrong: ["span.bad", "Reviewed as wrong"] };

export async function shadow(signal) {
  const load = (offset) => get("shadow", { offset }, signal);
  const { bots, right, wrong, sampled, lacking, rate, ...first } = await load(0);
  const total = sum(bots.map(([, count]) => count));
  if (!total) {
    const how = [
      "Type ",
      h("code", "/floor mode shadow"),
      " in a channel. The hub then decides and posts nothing.",
    ];
    return h("div.card", empty("No bot would have spoken in shadow mode yet", how));
  }
  const next = lacking ? `Review ${lacking} more at random` : "Review more";
  const turn = (entry) => row(entry, entry.verdict && h(...VERDICTS[entry.verdict]));
  const counts = bots.map(([bot, count]) => [chip(bot), number(count)]);
  return [
    h(
      "div.panels",
      panel(
        "Would it have been right?",
        `Of ${counted(total, "turn")}, ${number(right)} reviewed as right and ${number(wrong)} as wrong.`,
        rate
          ? headline(rate, `right in a random sample of ${number(sampled)}`)
          : h("strong", "Too few reviews to say"),
        sampled < total && h("p", h("a", { href: link("review", { draw: "shadow" }) }, next)),
      ),
      panel("Who would have spoken", null, table(["Bot", "Turns"], counts)),
    ),
    panel(
      "What would have been answered",
      "Newest first. No bot is called in shadow mode, so what it would have said is not known.",
      paged(first, load, turn),
    ),
  ];
}
