// A logged message as a row, and making an example of it.

import { botName } from "./bots.js";
import { channelName } from "./channels.js";
import { fill, h } from "./dom.js";
import { message } from "./message.js";
import { action } from "./parts.js";
import { link, messageLink } from "./router.js";
import { post } from "./server.js";

export const kindOf = (counter) => (counter ? "counter-example" : "example");

export const placeOf = (entry) => h("a", { href: messageLink(entry) }, channelName(entry));

export const row = (entry, ...acts) =>
  h("div.row", message(entry, { correctable: true, place: placeOf(entry) }), h("div.row-acts", acts));

export const exampleLink = (entry) =>
  h("a", { href: link("roster", { message: entry.key }) }, "Use as an example…");

/** Buttons that add the message to the examples of `bot()`, and say what came of it. */
export function exampleButtons(entry, bot, changed = async () => {}, selector = "button.link") {
  const outcome = h("span", { role: "status" });

  async function add(counter) {
    const example = { message: entry.key, bot: bot(), counter };
    const now = (await post("examples", example)).bot;
    const worked = (now === example.bot) !== counter;
    const undo = async () => {
      await post("examples/remove", example);
      fill(outcome, "Removed.");
      buttons[Number(counter)].focus();
      await changed();
    };
    fill(
      outcome,
      h(
        worked ? "span.good" : "span.warn",
        `Added to the ${kindOf(counter)}s of ${botName(example.bot)}. `,
        `These words ${worked ? "now" : "still"} go to ${botName(now)}. `,
        !worked && "A correction would settle it. ",
      ),
      action("Undo", undo, "button.link"),
    );
    await changed();
  }

  const buttons = [false, true].map((counter) =>
    action(`Add as ${kindOf(counter)}`, () => add(counter), selector),
  );
  return [buttons, outcome];
}
