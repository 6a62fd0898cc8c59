// Corrections and feedback, each of which can be removed.

import { botName } from "../../shared/bots.js";
import { fill, h } from "../../shared/dom.js";
import { placeOf } from "../../shared/examples.js";
import { message } from "../../shared/message.js";
import { action, paged, panel } from "../../shared/parts.js";
import { link } from "../../shared/router.js";
import { get, post } from "../../shared/server.js";

const KINDS = {
  correction: (bot) => `Corrected to ${bot}`,
  named: (bot) => `The person then named ${bot}`,
  rating: (bot, good) => `${good ? "👍" : "👎"} for ${bot}`,
  decline: (bot) => `${bot} declined`,
};

export const taught = (entry) =>
  [...new Set(entry.taught.map(([kind, bot, good]) => KINDS[kind](botName(bot), good)))].join("; ");

/** Those that name a bot, or all of them. */
export async function lessons(bot, signal) {
  let removed = 0;
  const load = (offset) => get("lessons", { bot, offset: Math.max(offset - removed, 0) }, signal);

  function lesson(entry) {
    async function remove() {
      await post("corrections/remove", { message: entry.key });
      removed += 1;
      fill(acts, h("span.quiet", "Removed. The hub decides as if it had never been taught this.")).focus();
    }
    const acts = h(
      "div.row-acts",
      { tabindex: -1 },
      h("b", taught(entry)),
      action("Remove", remove, "button.link"),
    );
    return h("div.row", message({ ...entry, correction: null }, { place: placeOf(entry) }), acts);
  }

  const first = await load(0);
  const none = [
    "None yet. Correct a decision in ",
    h("a", { href: link("review") }, "Review"),
    " to make one.",
  ];
  const about = "Corrections and feedback, the latest first. Each holds in its own workspace.";
  return panel("Lessons", first.messages.length ? about : none, paged(first, load, lesson));
}
