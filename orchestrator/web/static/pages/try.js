// Try before changing: a replay of recent traffic, and what shadow mode would have done.

import { botName, chip } from "../shared/bots.js";
import { fill, form, h, heading, number } from "../shared/dom.js";
import { row } from "../shared/examples.js";
import { action, counted, field, finished, paged, panel, table, tabs } from "../shared/parts.js";
import { link } from "../shared/router.js";
import { get, post, report } from "../shared/server.js";
import { FORMS } from "./try/forms.js";
import { shadow } from "./try/shadow.js";

const VIEWS = {
  threshold: "Threshold",
  example: "Example",
  "counter-example": "Counter-example",
  bot: "New bot",
  shadow: "Shadow mode",
};
const SIZES = [500, 2000, 10000];

/** The trial that this tab started, with its change, which the server does not keep. */
let own = null;

export async function tryOut(page, parameters, signal) {
  const kind = Object.hasOwn(VIEWS, parameters.kind) ? parameters.kind : "threshold";
  const views = tabs(VIEWS, kind, (kind) => link("try", { kind }));
  const body = h("div.stack");
  fill(page, heading("Try", "See what a change would do before you make it.", views), body);
  if (kind === "shadow") return fill(body, await shadow(signal));

  const { title, about, fields, change, adopt, farBack } = await FORMS[kind](parameters, signal);
  const size = h(
    "select",
    SIZES.map((each) => h("option", { value: each }, `the last ${number(each)} messages`)),
  );
  if (farBack) size.value = SIZES.at(-1);
  const lessons = h("input", { type: "checkbox", checked: true });
  const result = h("div.stack");

  async function start() {
    const asked = change();
    const options = { messages: Number(size.value), lessons: lessons.checked };
    const started = await post("trial", { change: asked, ...options });
    own = { ...started, ...options, kind, adopt: adopt?.(asked) };
    await follow({ asked: true });
  }

  async function follow({ asked = false } = {}) {
    const progress = h("div.stack");
    const stop = action("Stop", () => post("trial/stop"));
    fill(result, h("div.card.box", progress, h("div", stop)));
    if (asked) result.scrollIntoView({ block: "nearest" });
    const found = await finished("trial", progress, "Replaying", signal);
    const mine = found.number === own?.number && own.kind === kind;
    fill(result, mine && outcome(found, signal));
  }

  const run = h(
    "div.fields",
    field("Replay", size),
    h("label.check", lessons, "With lessons"),
    h("button.primary", "Try it"),
  );
  fill(
    body,
    panel(
      title,
      about,
      form(() => start().catch(report), fields, run),
    ),
    result,
  );
  await follow();
}

function outcome({ state, error, done, changed, moves, ...first }, signal) {
  if (state === "failed") return panel("The replay failed", null, h("p.bad", { role: "alert" }, error));
  if (!done && state === "done")
    return panel("Nothing to replay", "No messages are logged yet. Enable a channel, or import a log.");
  const move = ([now, tried, count]) => [chip(now), chip(tried), number(count)];
  const changes = (entry) =>
    row(entry, h("b", `${botName(entry.move[0])} → ${botName(entry.move[1])}`), againstVerdict(entry));
  const about = [
    state === "stopped" && "Stopped early. ",
    "Both replays have today's model, so either may differ from what happened then. ",
    own.lessons && "Lessons can outweigh a change, even a new bot: turn them off to see its effect alone.",
  ];
  return [
    panel(
      h("span", { role: "status" }, `${number(changed)} of ${counted(done, "decision")} would change`),
      about,
      changed > 0 && table(["As it is", "With the change", "Messages"], moves.map(move)),
    ),
    panel(
      "To make this change",
      own.adopt ? null : ["Edit the config, and run ", h("code", "/floor reload"), "."],
      own.adopt ?? own.edits.map(({ how, toml }) => [h("p", how), h("pre.toml", toml)]),
    ),
    changed > 0 &&
      panel(
        "The decisions",
        null,
        paged(first, (offset) => get("trial", { offset }, signal), changes),
      ),
  ];
}

function againstVerdict({ verdict, agreeing, correction, move: [now, tried] }) {
  const right = verdict === "wrong" ? [correction] : verdict ? agreeing : [];
  if (right.includes(tried)) return h("span.good", "That agrees with its review.");
  return right.includes(now) && h("span.bad", "That goes against its review.");
}
