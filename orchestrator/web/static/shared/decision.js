// Who got a message's turn and why, with the means to correct that.

import { botColour, botName, chip, everyChoice } from "./bots.js";
import { fill, h, percent } from "./dom.js";
import { markdown } from "./markdown.js";
import { link, messageLink } from "./router.js";
import { get, post, report } from "./server.js";

const MIN_SCORE = 0.02;

/** By message, what the last correction made on this page changes. It outlasts a redrawing of the message. */
const effects = new Map();
addEventListener("hashchange", () => effects.clear());

/** Options: `correctable` offers a correction, and `why` is the request that explains, if not the log's. */
export function decision(entry, options = {}) {
  const { bots, held, verdict, cause, events, rule, sent_on, shadow, outdated, correctable } = entry.decision;
  const panel = h("div.panel");

  async function teach(path, details) {
    const { effect } = await post(path, { message: entry.key, ...details });
    effects.set(entry.key, effect);
    const redrawn = decision(await get("message", { message: entry.key }), options);
    node.replaceWith(redrawn);
    redrawn.querySelector("[data-focus^=Correct]").focus();
  }

  /** The second click of a double one would land on whatever has taken the button's place. */
  const act = (path, details) => (event) => event.detail > 1 || teach(path, details).catch(report);
  const offer = () => [
    h("p", "Who should have answered?"),
    h(
      "div.choices",
      everyChoice().map((bot) => h("button", { onclick: act("corrections", { bot }) }, chip(bot))),
    ),
    h("p", h("a", { href: link("roster", { message: entry.key }) }, "Use as an example…")),
  ];
  const explain = async () => markdown((await get(options.why ?? "why", { message: entry.key })).markdown);
  const mayCorrect = options.correctable && correctable && !entry.deleted;
  const { buttons, onkeydown } = disclosures(panel, entry.key, {
    "Why?": explain,
    ...(mayCorrect && { "Correct…": offer }),
  });
  const node = h(
    "div.decision",
    { style: { "--colour": botColour(bots[0]) }, onkeydown },
    h(
      "div.verdict",
      { title: verdict },
      (bots.length ? bots : [""]).map(chip),
      sent_on ? h("span.tag", "sent on") : h("code", rule),
      held && h("span.tag", `held for ${botName(held)}`),
      shadow && h("span.tag", "shadow"),
      h("span.acts", buttons),
    ),
    h("p.quiet", sentence(cause[0].toUpperCase() + cause.slice(1))),
    events.map(({ what, detail, amiss }) =>
      h(amiss ? "p.warn" : "p", sentence(detail ? `${what}: ${detail}` : what)),
    ),
    outdated
      ? h("p.quiet", "It was edited since. This was decided on its earlier words.")
      : scores(entry.decision),
    entry.correction != null && correction(entry, mayCorrect && act("corrections/remove")),
    effects.has(entry.key) && h("p.effect", { role: "status" }, effects.get(entry.key)),
    panel,
  );
  return node;
}

const sentence = (words) => words + (/[.!?]$/.test(words) ? "" : ".");

/** Only a prediction that decided, and that had rivals, is worth a glance. "Why?" has the rest. */
function scores({ scores, rule }) {
  const shown = scores.filter(([, score]) => score >= MIN_SCORE);
  if (shown.length < 2 || rule === "addressed" || rule === "to-colleague") return null;
  const bar = ([key, score]) => h("i", { style: { width: percent(score), "--colour": botColour(key) } });
  return [
    h("div.meter", shown.map(bar)),
    h("p.scores", shown.map(([key, score]) => `${botName(key)} ${percent(score)}`).join(" · ")),
  ];
}

function correction({ key, correction, overruled, decision }, takeBack) {
  return [
    h(
      "p.good",
      decision.confirmed ? "Confirmed. " : `Corrected to ${botName(correction)}. `,
      takeBack && h("button.link", { "data-focus": `take back ${key}`, onclick: takeBack }, "Take back"),
    ),
    overruled &&
      h(
        "p.warn",
        h("a", { href: messageLink(overruled) }, "A later correction"),
        ` sends the same words to ${botName(overruled.bot)}, and wins.`,
      ),
  ];
}

/** A button for each label, which shows its contents in the panel. Escape closes that again. */
function disclosures(panel, key, contents) {
  let open = null;
  const close = () => {
    open?.setAttribute("aria-expanded", "false");
    open = null;
    fill(panel);
  };
  async function toggle(button, draw) {
    const wasOpen = open === button;
    close();
    if (wasOpen) return;
    open = button;
    button.setAttribute("aria-expanded", "true");
    const drawn = await draw();
    if (open !== button) return;
    fill(panel, drawn).scrollIntoView({ block: "nearest" });
    panel.querySelector("button")?.focus();
  }
  const buttons = Object.entries(contents).map(([label, draw]) => {
    const onclick = (event) => toggle(event.currentTarget, draw).catch(report);
    return h("button.link", { "aria-expanded": "false", "data-focus": `${label} ${key}`, onclick }, label);
  });
  const onkeydown = (event) => {
    if (event.key !== "Escape" || !open) return;
    event.stopPropagation();
    open.focus();
    close();
  };
  return { buttons, onkeydown };
}
