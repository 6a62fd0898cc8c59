import { botColour, botName, chip, hub } from "../shared/bots.js";
import { empty, fill, h, heading, percent } from "../shared/dom.js";
import { correct } from "../shared/decision.js";
import { message } from "../shared/message.js";
import { get, report } from "../shared/server.js";

const CONTEXT = 4;

export async function review(page, _, signal) {
  const [list, stage] = [h("nav.queue", { "aria-label": "Queue" }), h("div.stage")];
  const about = "The least certain recent decisions. Your answer applies at once in that workspace.";
  fill(page, heading("Review", about), h("div.card.split", list, stage));

  let queue = [];
  let position = 0;
  let keys = new Map();

  async function load() {
    queue = (await get("review", {}, signal)).messages;
    await open(0);
  }

  async function answer(bot) {
    const entry = queue[position];
    keys = new Map(); // a second press must not land on a message that has not been seen
    try {
      await correct(entry, bot);
      entry.correction = bot;
    } catch (error) {
      report(error);
      return open(position);
    }
    const waiting = (each) => each.correction == null;
    const next = queue.findIndex((each, index) => index > position && waiting(each));
    return queue.some(waiting) ? open(next < 0 ? queue.findIndex(waiting) : next) : load();
  }

  async function open(index) {
    keys = new Map();
    position = Math.max(0, Math.min(index, queue.length - 1));
    const entry = queue[position];
    fill(list, queue.map(item));
    list.children[position]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (!entry)
      return fill(stage, empty("Nothing to review", "Every recent decision was clear, or has its answer."));
    const { platform, channel, seq } = entry;
    const { messages } = await get("messages", { platform, channel, until: seq, count: CONTEXT }, signal);
    if (entry !== queue[position]) return;
    const before = messages
      .filter((each) => each.seq !== seq)
      .map((each) => message({ ...each, decision: null }));
    const scores = new Map(entry.decision.scores);
    const bots = withKeys(scores);
    const moves = [
      ["y", `Keep ${botName(entry.decision.bot)}`, () => answer(entry.decision.bot)],
      ["j", "Next", () => open(position + 1)],
      ["k", "Previous", () => open(position - 1)],
    ];
    keys = new Map([
      ...bots.map(([key, bot]) => [key, () => answer(bot)]),
      ...moves.map(([key, , act]) => [key, act]),
    ]);
    const option = ([key, bot]) =>
      h(
        "button.option",
        { onclick: () => keys.size && answer(bot).catch(report), style: { "--colour": botColour(bot) } },
        key && h("kbd", key),
        chip(bot),
        scores.get(bot) >= 0.005 && h("small", percent(scores.get(bot))),
      );
    fill(
      stage,
      h("div.context", before),
      h("div.subject", message(entry, { place: h("span.tag", `# ${channel}`) })),
      h(
        "div.answers",
        h("h2", "Who should have answered?"),
        h("div.options", bots.map(option)),
        h(
          "div.tools",
          moves.map(([key, label]) => h("button", { onclick: () => press(key) }, h("kbd", key), label)),
        ),
      ),
    );
    stage.querySelector(".answers").scrollIntoView({ block: "nearest" });
    stage.querySelector(".subject").scrollIntoView({ block: "nearest" });
  }

  function item(entry, index) {
    const [likeliest, score] = entry.decision.scores[0];
    const done = entry.correction != null;
    return h(
      "button.plain",
      { "aria-current": index === position && "true", onclick: () => open(index).catch(report) },
      h("b", entry.text),
      done
        ? h("small.good", `✓ ${botName(entry.correction)}`)
        : h("small", `${botName(likeliest)} ${percent(score)}`),
    );
  }

  const press = (key) => keys.get(key)?.().catch(report);
  const onKey = (event) =>
    event.ctrlKey || event.metaKey || event.altKey || event.repeat || press(event.key.toLowerCase());
  addEventListener("keydown", onKey, { signal });
  await load();
}

/** Each bot keeps its digit, unless there are too many bots: then the likeliest have them. */
function withKeys(scores) {
  const bots = hub.bots.map((bot) => bot.key);
  if (bots.length > 9) bots.sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
  return [...bots.map((bot, at) => [at < 9 ? String(at + 1) : "", bot]), ["0", ""]];
}
