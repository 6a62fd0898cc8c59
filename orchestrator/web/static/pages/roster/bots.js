// The bots with their health and cost, one bot's examples, and a message to make an example of.

import { botName, chip } from "../../shared/bots.js";
import { fill, h, number, toast } from "../../shared/dom.js";
import { exampleButtons, kindOf, row } from "../../shared/examples.js";
import { action, botPicker, field, panel, table } from "../../shared/parts.js";
import { link, messageLink } from "../../shared/router.js";
import { get, post } from "../../shared/server.js";
import { lessons } from "./lessons.js";

/** The outcomes that are the bot's own doing. A mute, a pause, a limit or a lost race is not. */
const TROUBLES = ["failed", "late"];
const COLUMNS = [
  "Bot",
  "Health",
  "Examples",
  "Lessons",
  "Declined",
  "95% took",
  "Calls",
  "Time",
  "Daily cap",
];
const COST = "Health and cost are for the last 7 days. Cost is in calls and time: the hub knows no prices.";

const figures = (bot) => [
  h("a", { href: link("roster", { bot: bot.key }) }, chip(bot.key)),
  health(bot),
  ...[bot.examples, bot.lessons, bot.outcomes.declined ?? 0].map(number),
  bot.p95 ?? "–",
  number(bot.calls),
  bot.seconds < 120 ? `${bot.seconds.toFixed(1)} s` : `${number(Math.round(bot.seconds / 60))} min`,
  bot.cap ? `${number(bot.today)} of ${number(bot.cap)} used` : "none",
];

function health({ down, outcomes, calls }) {
  if (down) return h("span.bad", "Out of service");
  const troubles = TROUBLES.filter((each) => outcomes[each]).map(
    (each) => `${number(outcomes[each])} ${each}`,
  );
  if (troubles.length) return h("span.warn", troubles.join(", "));
  return calls ? h("span.good", "No failures") : h("span.quiet", "Not called");
}

export const botList = (bots) =>
  panel("Bots", `Open one to see and change its examples. ${COST}`, table(COLUMNS, bots.map(figures)));

export async function botView(key, bots, ask, signal) {
  const [bot, taught] = await Promise.all([get("roster/bot", { bot: key }, signal), lessons(key, signal)]);
  const lists = h("div.panels", { tabindex: -1 });
  const draw = (found) =>
    fill(lists, examples(key, found, false, remove), examples(key, found, true, remove));

  async function changed() {
    draw(await get("roster/bot", { bot: key }, signal));
    await ask.refresh();
  }

  async function remove({ message }) {
    await post("examples/remove", { message, bot: key });
    await changed();
    lists.focus();
    toast("Removed. The hub decides as if it had never been added.");
  }

  draw(bot);
  const recent = bot.messages.map((entry) =>
    row(
      entry,
      exampleButtons(entry, () => key, changed),
    ),
  );
  const others = [
    "For any other message, choose Correct… beside it in ",
    h("a", { href: link("live") }, "Live"),
    " or ",
    h("a", { href: link("search") }, "Search"),
    ".",
  ];
  const own = bots.filter((each) => each.key === key).map(figures);
  return [
    panel(botName(key), bot.description, table(COLUMNS, own), h("small", COST)),
    ask.node,
    lists,
    panel("Messages that went to it lately", [!recent.length && "None yet. ", others], recent),
    taught,
  ];
}

function examples(key, bot, counter, remove) {
  const written = (counter ? bot.counter_examples : bot.examples).map((text) => h("li", text));
  const added = (example) =>
    h(
      "li",
      h("a", { href: messageLink({ key: example.message }) }, example.text),
      action("Remove", () => remove(example), "button.link"),
    );
  const fromLog = bot.added.filter((each) => each.counter === counter).map(added);
  return panel(
    counter ? "Counter-examples" : "Examples",
    counter ? "Messages like these are kept from it." : "Messages like these go to it.",
    fromLog.length > 0 && [h("h3", "From the log"), h("ul.examples", fromLog)],
    written.length > 0 && [h("h3", "From the config"), h("ul.examples", written)],
    h(
      "p",
      h("a", { href: link("try", { kind: kindOf(counter), bot: key }) }, `Try a new ${kindOf(counter)}…`),
    ),
  );
}

export async function messageView(message, signal) {
  const entry = await get("message", { message }, signal);
  const likeliest = entry.decision?.scores.find(([key]) => key)?.[0];
  const picker = botPicker(entry.correction || entry.decision?.bot || likeliest);
  const [buttons, outcome] = exampleButtons(entry, () => picker.value, undefined, "button");
  const onclick = (event) =>
    (event.target.href = link("try", { kind: "example", bot: picker.value, message }));
  return panel(
    "Use this message as an example",
    "An example draws similar messages to a bot, and a counter-example keeps them from it, in every workspace. " +
      "It holds at once, and goes if the message is edited or erased.",
    row(entry),
    h(
      "div.fields",
      field("Bot", picker),
      buttons,
      h("a.button", { href: link("try"), onclick }, "Try it first"),
    ),
    outcome,
  );
}
