// A message with the decision beside it.

import { botColour, botName, chip, everyChoice } from "./bots.js";
import { fill, h, percent, toast, when } from "./dom.js";
import { post, report } from "./server.js";

export async function correct(entry, bot) {
  await post("corrections", { message: entry.key, bot });
  toast(`${bot === entry.decision.bot ? "Confirmed" : "Corrected to"} ${botName(bot)}.`);
}

/** Options: `correctable` offers a correction, `place` follows the time, and `choose` presses a button. */
export function message(entry, options = {}) {
  const isBot = entry.role === "bot";
  const name = isBot ? botName(entry.author_id) : entry.author_name || "Erased";
  const about = h(
    "div.about",
    h("b", name),
    entry.role !== "person" && h("span.tag", entry.role),
    h("time", when(entry.at)),
    options.place,
    entry.thread && h("span.tag", { title: `Thread ${entry.thread}` }, `thread …${entry.thread.slice(-4)}`),
    entry.edited && h("span.tag", "edited"),
    entry.level && h("span.tag", `${entry.level} level`),
  );
  const choices = entry.choices?.map((label, index) =>
    h("button", { disabled: !options.choose, onclick: () => options.choose(index) }, label),
  );
  return h(
    "article.message",
    { "data-role": entry.role, style: isBot ? { "--colour": botColour(entry.author_id) } : {} },
    h("span.avatar", { "aria-hidden": true }, [...name][0].toUpperCase()),
    h(
      "div.said",
      about,
      entry.deleted ? h("p.quiet", "This message was deleted.") : h("p.text", { dir: "auto" }, entry.text),
      entry.files.map((file) => h("span.tag", file)),
      choices?.length > 0 && h("div.choices", choices),
    ),
    entry.decision ? decision(entry, options) : entry.waiting && h("div.decision.quiet", "Deciding…"),
  );
}

function decision(entry, options) {
  const { bot, rule, reason, policy, probe, interjection, shadow, events, correctable } = entry.decision;
  const scores = entry.decision.scores.filter(([, score]) => score >= 0.02);
  return h(
    "div.decision",
    { style: { "--colour": botColour(bot) } },
    h(
      "div.verdict",
      chip(bot),
      h("code", { title: policy && `Predicted by the policy ${policy}` }, rule),
      shadow && h("span.tag", "shadow"),
      options.correctable && correctable && !entry.deleted && corrector(entry),
    ),
    h("p.quiet", reason, probe && ` (${probe})`, interjection && ` (${interjection})`),
    scores.length > 0 && [
      h(
        "div.meter",
        scores.map(([key, score]) =>
          h("i", { style: { width: percent(score), "--colour": botColour(key) } }),
        ),
      ),
      h("p.scores", scores.map(([key, score]) => `${botName(key)} ${percent(score)}`).join(" · ")),
    ],
    events.map(([who, what, why]) => h("p.warn", `${botName(who)} ${what}`, why && `: ${why}`)),
    entry.correction != null &&
      h("p.good", entry.correction === bot ? "Confirmed" : `Corrected to ${botName(entry.correction)}`),
  );
}

/** A menu of buttons, since the arrow keys on a closed select would make a correction at each step. */
function corrector(entry) {
  const pick = async (bot) => {
    await correct(entry, bot);
    menu.closest(".decision").replaceWith(decision({ ...entry, correction: bot }, { correctable: true }));
  };
  const offer = () => {
    if (!menu.open) return;
    fill(
      list,
      everyChoice().map((bot) => h("button.plain", { onclick: () => pick(bot).catch(report) }, chip(bot))),
    );
    list.scrollIntoView({ block: "nearest" });
  };
  const list = h("div.menu");
  const menu = h("details", { name: "correct", ontoggle: offer }, h("summary", "Change…"), list);
  return menu;
}
