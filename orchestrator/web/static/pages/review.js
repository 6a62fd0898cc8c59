// Decisions to judge, one at a time. A batch stays as it is until the next is asked for.

import { botName, chip, hub } from "../shared/bots.js";
import { empty, fill, h, heading, percent } from "../shared/dom.js";
import { exampleLink, placeOf } from "../shared/examples.js";
import { message } from "../shared/message.js";
import { counted, day, tabs } from "../shared/parts.js";
import { link, reopen } from "../shared/router.js";
import { get, post, report } from "../shared/server.js";

/** How long a message is on show before it takes an answer, so that a second press cannot land on it unseen. */
const GLANCE_MILLISECONDS = 450;
const VIEWS = { mixed: "Mixed", sample: "Random", doubt: "Doubtful" };
const DRAWS = { doubt: "doubtful", sample: "random sample", shadow: "shadow sample" };
const ABOUT = {
  mixed: (week) => `Doubtful decisions, mixed with a random sample from the week of ${week}.`,
  sample: (week) => `A random sample from the week of ${week}. Progress estimates its rates from these.`,
  doubt: () => "The least certain recent decisions, from which the hub learns most.",
  shadow: () => "A random sample of the turns that bots would have had in shadow mode.",
};

const names = (bots) => bots.map(botName).join(" and ");
const happened = ({ happened, agreeing }) =>
  happened[0] ? names(happened) : agreeing[0] ? `held for ${names(agreeing)}` : "no bot";
const outcome = (entry) =>
  entry.verdict === "wrong" ? `Corrected to ${botName(entry.correction)}` : `Right: ${happened(entry)}`;

export async function review(page, { draw, week }, signal) {
  const batch = await get("review", { draw, week }, signal);
  /** Once an item is done, `before` is what had been said of it until then. */
  const queue = batch.messages.map((entry) => ({ entry, before: null, done: false }));
  const answered = [];
  const [list, stage, status] = [
    h("nav.queue", { "aria-label": "Queue" }),
    h("div.stage"),
    h("p", { role: "status" }),
  ];
  const undoButton = h("button", { onclick: (event) => click(event, "u") }, h("kbd", "u"), "Undo");
  const views = tabs(VIEWS, draw ?? "mixed", (key) =>
    link("review", { draw: key === "mixed" ? null : key, week }),
  );
  fill(
    page,
    heading("Review", ABOUT[draw ?? "mixed"](day(batch.week)), views),
    h("div.card.split", list, stage),
    queue.length > 0 && h("div.last", status, undoButton),
  );

  let position = 0;
  /** What each key does. It is empty while the page changes. */
  let keys = new Map();
  let showing = 0;

  const press = (key) => keys.get(key)?.().catch(report);
  const click = (event, key) => event.detail > 1 || press(key);
  const waiting = () => queue.findIndex((item, index) => index > position && !item.done);
  const next = () => open(waiting() < 0 ? queue.length : waiting());

  /** Whether or not the change succeeds, the page takes keys again. */
  async function change(work) {
    keys = new Map();
    await work().catch((error) => {
      report(error);
      return open(position);
    });
  }

  /** With no bot, the decision stands as it is. */
  const answer = (item, bot) =>
    change(async () => {
      const { messages, effect, before } = await post("review", {
        message: item.entry.key,
        bot,
        draw: item.entry.draw,
      });
      if (!item.done) item.before = before;
      Object.assign(item, { entry: { ...messages[0], draw: item.entry.draw }, done: true });
      answered.push(item);
      fill(status, effect);
      await next();
    });

  const undo = (item) =>
    change(async () => {
      const { key } = item.entry;
      await post("review/undo", { message: key, before: item.before });
      const entry = batch.messages.find((each) => each.key === key);
      Object.assign(item, { entry, done: false });
      fill(status, "Your answer is taken back.");
      await open(queue.indexOf(item));
    });

  async function open(index) {
    const turn = ++showing;
    keys = new Map();
    position = Math.max(0, index);
    const item = queue[position];
    const last = item?.done ? item : answered.findLast((each) => each.done);
    const offered = new Map([["k", () => open(position - 1)]]);
    if (last) offered.set("u", () => undo(last));
    const around = item && (await conversation(item.entry, signal));
    if (turn !== showing) return;
    undoButton.ariaDisabled = "true";
    fill(list, queue.map(listed));
    list.children[position]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    fill(stage, item ? question(item, around, offered) : ending(queue, open));
    const subject = stage.firstElementChild;
    subject.focus({ preventScroll: true });
    for (const part of [".answers", ".subject"])
      stage.querySelector(part)?.scrollIntoView({ block: "nearest" });
    keys = new Map([...offered].filter(([key]) => ["j", "k"].includes(key)));
    await new Promise((resume) => setTimeout(resume, GLANCE_MILLISECONDS));
    if (turn !== showing) return;
    keys = offered;
    for (const button of stage.querySelectorAll("[aria-disabled]")) button.ariaDisabled = null;
    undoButton.ariaDisabled = last ? null : "true";
  }

  /** Adds the keys of its buttons to those `offered`. */
  function question(item, { before, answers, fault }, offered) {
    const { entry } = item;
    const button = (selector, key, work, ...label) => {
      offered.set(key, work);
      const attributes = { "aria-disabled": "true", onclick: (event) => click(event, key) };
      return h(selector, attributes, key.length === 1 && h("kbd", key), label);
    };
    const scores = new Map(entry.decision.scores);
    const option = ([key, bot]) =>
      button(
        "button.option",
        key,
        () => answer(item, bot),
        chip(bot),
        scores.get(bot) >= 0.005 && h("small", percent(scores.get(bot))),
      );
    const plain = (each) => message({ ...each, decision: null });
    const corrected = entry.verdict === "wrong";
    const right = corrected ? `Right as corrected: ${botName(entry.correction)}` : outcome(entry);
    return h(
      "div",
      { tabindex: -1, role: "group", "aria-label": `Decision ${position + 1} of ${queue.length}` },
      h("div.context", before.map(plain), fault && h("p.warn", fault)),
      h("div.subject", message(entry, { place: placeOf(entry) })),
      answers.length > 0 && h("div.context", answers.map(plain)),
      h(
        "div.answers",
        h(
          "div.tools",
          button("button.primary", "y", () => answer(item), right),
          button("button", "j", next, item.done ? "Next" : "Later"),
          position > 0 && button("button", "k", offered.get("k"), "Back"),
          exampleLink(entry),
        ),
        corrected &&
          h("p.quiet", `It has been corrected. Choose ${botName(entry.agreeing[0])} to take that back.`),
        entry.verdict === "right" &&
          !item.done &&
          h("p.quiet", "It was called right before. Say so again to count it in this sample."),
        h("h2", "If not, who should have answered?"),
        h("div.options", withKeys(scores).map(option)),
      ),
    );
  }

  function listed({ entry, done }, index) {
    return h(
      "button.plain",
      {
        "aria-current": index === position && "true",
        tabindex: -1,
        onclick: () => open(index).catch(report),
      },
      h("b", entry.text),
      done
        ? h("small.good", `✓ ${outcome(entry)}`)
        : h("small", `${happened(entry)} · ${DRAWS[entry.draw]}`),
    );
  }

  const onKey = (event) =>
    event.ctrlKey || event.metaKey || event.altKey || event.repeat || press(event.key.toLowerCase());
  addEventListener("keydown", onKey, { signal });
  fill(status, h("span.quiet", "To call a decision right changes nothing. A correction holds at once."));
  await open(0);
}

/** A message that has gone since the batch was drawn can still be passed over. */
const conversation = (entry, signal) =>
  get("review/conversation", { message: entry.key }, signal).catch((error) => ({
    before: [],
    answers: [],
    fault: error.message,
  }));

function ending(queue, open) {
  const [done, skipped] = [queue.filter((item) => item.done), queue.findIndex((item) => !item.done)];
  const wrong = done.filter(({ entry }) => entry.verdict === "wrong");
  const toProgress = h("a.button", { href: link("progress") }, "See progress");
  const once = (work) => ({ onclick: (event) => event.detail > 1 || work() });
  const contents = queue.length
    ? empty(
        "That was the last of this batch",
        `You judged ${counted(done.length, "decision")} and corrected ${wrong.length}.`,
        h(
          "span.choices",
          h("button.primary", once(reopen), "Next batch"),
          skipped >= 0 &&
            h(
              "button",
              once(() => open(skipped).catch(report)),
              "Back to those left for later",
            ),
          toProgress,
        ),
      )
    : empty(
        "Nothing to review",
        "Decisions come here once people write in an enabled channel without naming a bot. ",
        "Shadow mode gathers them and posts nothing.",
        h("span.choices", h("a.button", { href: link("roster") }, "Try a message"), toProgress),
      );
  return h("div", { tabindex: -1 }, contents);
}

/** Each bot keeps its digit, unless there are too many bots: then the likeliest have them. */
function withKeys(scores) {
  const bots = hub.bots.map((bot) => bot.key);
  if (bots.length > 9) bots.sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
  return [...bots.map((bot, at) => [at < 9 ? String(at + 1) : `bot ${bot}`, bot]), ["0", ""]];
}
