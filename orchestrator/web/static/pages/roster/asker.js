// Type a message, and see who would answer it and why.

import { botColour, botName, chip, hub } from "../../shared/bots.js";
import { fill, form, h, percent } from "../../shared/dom.js";
import { panel } from "../../shared/parts.js";
import { messageLink } from "../../shared/router.js";
import { post, report } from "../../shared/server.js";
import { taught } from "./lessons.js";

const PAUSE_MILLISECONDS = 120;
const MAX_CHARACTERS = 2000;
const MIN_SCORE = 0.01;
const SHOWN_SCORES = 5;

/** `refresh` asks again, for when the hub has been taught something. */
export function asker(workspaces) {
  const result = h("div.who", { role: "status" });
  let timer;
  let latest = 0;

  async function refresh() {
    const [turn, text] = [++latest, input.value.trim()];
    const found = text && (await post("roster/who", { text, workspace: workspace.value }));
    if (turn === latest) fill(result, found && explained(found));
  }

  function soon() {
    clearTimeout(timer);
    timer = setTimeout(() => refresh().catch(report), PAUSE_MILLISECONDS);
  }

  const example = hub.bots.flatMap((bot) => bot.examples)[0];
  const input = h("input", {
    "aria-label": "A message",
    placeholder: example ? `Type a message, such as: ${example}` : "Type a message",
    maxlength: MAX_CHARACTERS,
    autocomplete: "off",
    oninput: soon,
  });
  const workspace = h(
    "select",
    { "aria-label": "Workspace", hidden: workspaces.length < 2, onchange: soon },
    workspaces.map((each) => h("option", { value: each }, `Lessons of ${each || "direct messages"}`)),
  );
  const about =
    "As someone's first message in a channel with other people. No bot is called, and nothing is stored.";
  return { node: panel("Who would answer?", about, form(soon, input, workspace), result), refresh };
}

function explained({ bot, then, rule, reason, probe, interjection, scores, examples, lessons }) {
  const score = ([key, share]) => [
    h("span", botName(key)),
    h("div.meter", h("i", { style: { width: percent(share), "--colour": botColour(key) } })),
    h("span", percent(share)),
  ];
  const example = ([key, text, likeness]) =>
    h("li", `${percent(likeness)} like an example of ${botName(key)}: `, h("q", text));
  const lesson = (entry) =>
    h("li", `${taught(entry)}, on `, h("a", { href: messageLink(entry) }, h("q", entry.text)));
  const shown = scores.filter(([, share]) => share >= MIN_SCORE).slice(0, SHOWN_SCORES);
  return [
    h(
      "div",
      h("div.verdict", [bot, ...then].map(chip), h("code", rule)),
      h(
        "ul",
        h("li", `${reason[0].toUpperCase()}${reason.slice(1)}.`),
        probe && h("li", "It is taken as a probe: ", h("code", probe)),
        interjection && h("li", "It is taken as an interjection: ", h("code", interjection)),
        lessons.map(lesson),
        examples.map(example),
        shown.length > 0 && !examples.length && h("li", "It is like no bot's examples."),
      ),
    ),
    h("div.shares", shown.map(score)),
  ];
}
