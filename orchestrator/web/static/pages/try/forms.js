// A form for each kind of change. `change()` reads it, and `adopt(change)` offers to make it at once.

import { h } from "../../shared/dom.js";
import { exampleButtons, kindOf } from "../../shared/examples.js";
import { botPicker, field } from "../../shared/parts.js";
import { get } from "../../shared/server.js";

const MAX_CHARACTERS = 2000;

/** What another page has put forward for the next new bot. It is not in the address, as it has people's words. */
let draft = {};

export function draftBot(key, entries) {
  draft = { key, examples: [...new Set(entries.map(({ text }) => text.replaceAll("\n", " ")))].join("\n") };
}

const words = (attributes) => h("input", { required: true, maxlength: MAX_CHARACTERS, ...attributes });

async function threshold({ bot }, signal) {
  const thresholds = new Map((await get("thresholds", {}, signal)).thresholds);
  const picker = botPicker(bot, h("option", { value: "" }, "Every bot"));
  const value = h("input", { type: "number", required: true, min: 0.01, max: 1, step: 0.01 });
  const now = h("p.quiet");
  const show = () => {
    value.value = thresholds.get(picker.value) ?? thresholds.get("");
    now.textContent = `It is ${value.value} now.`;
  };
  picker.addEventListener("change", show);
  show();
  return {
    title: "A new threshold",
    about:
      "How sure the hub must be before a bot speaks unasked. Higher means fewer interruptions and more misses.",
    fields: h("div.fields", field("For", picker), field("Threshold", value), now),
    change: () => ({ kind: "threshold", bot: picker.value, value: value.valueAsNumber }),
  };
}

async function example(counter, { bot, message }, signal) {
  const entry = message && (await get("message", { message }, signal));
  const [picker, text] = [botPicker(bot), words({ value: entry?.text, readonly: Boolean(entry) })];
  const adopt = (change) => {
    const [buttons, outcome] = exampleButtons(entry, () => change.bot, undefined, "button");
    return h("div.tools", buttons[Number(counter)], outcome);
  };
  return {
    title: `A new ${kindOf(counter)}`,
    about: counter ? "A message that the bot is not for." : "A message that the bot is for.",
    fields: [h("div.fields", field("Bot", picker)), field("Message", text)],
    change: () => ({ kind: kindOf(counter), bot: picker.value, text: text.value }),
    adopt: entry ? adopt : null,
  };
}

function bot() {
  const key = words({ value: draft.key, maxlength: 64, placeholder: "facilities" });
  const description = words({ placeholder: "Handles repairs, desks and door badges." });
  const examples = h("textarea", { rows: 6, required: true }, draft.examples);
  const drafted = Boolean(draft.examples);
  draft = {};
  return {
    farBack: drafted, // its requests may be among thousands of messages
    title: "A new bot",
    about: "It need not exist yet. A description and a few examples show what it would get.",
    fields: [
      h("div.fields", field("Key", key)),
      field("Description", description),
      field("Examples, one on each line", examples),
    ],
    change: () => ({
      kind: "bot",
      key: key.value,
      description: description.value,
      examples: examples.value.split("\n").filter((line) => line.trim()),
    }),
  };
}

export const FORMS = {
  threshold,
  example: (...given) => example(false, ...given),
  "counter-example": (...given) => example(true, ...given),
  bot,
};
