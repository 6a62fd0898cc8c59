// A message as its readers saw it, with the decision beside it.

import { botColour, botName, chip } from "./bots.js";
import { decision } from "./decision.js";
import { h, when } from "./dom.js";
import { markdown } from "./markdown.js";
import { link, messageLink } from "./router.js";
import { get, report } from "./server.js";

const APPROVALS = {
  open: () => h("span.tag.warn", "waiting for approval"),
  approved: (by) => h("span.tag.good", `approved by ${by}`),
  denied: (by) => h("span.tag.bad", `denied by ${by}`),
  expired: () => h("span.tag", "expired"),
  void: () => h("span.tag", "void"),
};

/**
 * Options: `place` follows the time, and `correctable` and `why` are as for `decision`. Where a message
 * can be acted on, `choose(index)` presses a button, `stop()` ends a stream and `download(index)` saves a file.
 * With `unlogged`, it is not in the log that the other pages show.
 */
export function message(entry, options = {}) {
  const isBot = entry.role === "bot";
  const name = (isBot && entry.author_id ? botName(entry.author_id) : entry.author_name) || "Erased";
  const body = entry.deleted ? h("p.quiet", "This message was deleted.") : content(entry, options);
  return h(
    "article.message",
    {
      "data-role": entry.role,
      "data-key": entry.key,
      "data-private": entry.private,
      "data-apart": entry.apart,
      style: isBot ? { "--colour": botColour(entry.author_id) } : {},
    },
    h("span.avatar", { "aria-hidden": true }, [...name][0].toUpperCase()),
    h("div.said", about(entry, name, options), entry.answers && question(entry.answers, options), body),
    beside(entry, options),
  );
}

/** An answer shares a block with what is above it, unless that belongs to another message than its own. */
export function inBlocks(entries) {
  let block = null;
  return entries.map((entry) => {
    const apart = Boolean(entry.answers) && entry.answers.key !== block;
    block = entry.role === "bot" ? (entry.answers?.key ?? block) : entry.key;
    return apart ? { ...entry, apart } : entry;
  });
}

function question(asked, { unlogged }) {
  const words = [`↳ ${asked.author_name}`, asked.text && [": ", h("bdi", asked.text)]];
  return h("p.question", unlogged ? words : h("a", { href: messageLink(asked) }, words));
}

function about(entry, name, options) {
  const { platform, channel, thread } = entry;
  const tags = [
    entry.role !== "person" && entry.role,
    entry.imported && "imported",
    entry.private && "private",
    entry.edited && "edited",
    entry.level && `${entry.level} level`,
  ];
  return h(
    "div.about",
    h("b", name),
    entry.at && h("time", when(entry.at)),
    options.place,
    tags.filter(Boolean).map((tag) => h("span.tag", tag)),
    entry.approval && APPROVALS[entry.approval.outcome](entry.approval.by),
    thread &&
      h(
        "a.tag",
        { href: link("live", { platform, channel, thread }), title: `Thread ${thread}` },
        "in a thread",
      ),
  );
}

function content(entry, options) {
  const showAll = async () => {
    const whole = content(await get("message", { message: entry.key }), options);
    node.replaceWith(whole);
    whole.focus();
  };
  const node = h(
    "div.content",
    { tabindex: -1 },
    entry.quotes.map(({ author, text }) =>
      h("blockquote.quote", h("small", `Quoting ${author || "a message"}`), h("p", { dir: "auto" }, text)),
    ),
    entry.text &&
      (entry.markdown ? h("div.text", markdown(entry.markdown)) : h("p.text", { dir: "auto" }, entry.text)),
    entry.cut && h("button.link", { onclick: () => showAll().catch(report) }, "Show all"),
    entry.files.length > 0 && h("div.choices", files(entry, options)),
    entry.partial && growing(entry, options),
    entry.private &&
      options.download &&
      !entry.downloads &&
      h("p.state.quiet", "Speak as whoever asked to read it."),
    entry.choices?.length > 0 && h("div.choices", choices(entry, options)),
    entry.pings?.length > 0 && h("p.state.quiet", `Pinged ${entry.pings.map((who) => `@${who}`).join(", ")}`),
    thumbs(entry.thumbs ?? {}),
  );
  return node;
}

function files(entry, { download }) {
  return entry.files.map(({ name, size }, index) => {
    const label = [h("b", name), size > 0 && h("small", fileSize(size))];
    if (!download || !entry.downloads) return h("span.file", label);
    return h("button.file", { "aria-label": `Download ${name}`, onclick: () => download(index) }, label, "↓");
  });
}

function fileSize(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

function growing(entry, { stop }) {
  return h(
    "div.choices",
    h("span.growing", entry.progress || "Still writing…"),
    stop && h("button", { "data-focus": `stop ${entry.key}`, onclick: stop }, "Stop"),
  );
}

const choices = (entry, { choose }) =>
  entry.choices.map((label, index) =>
    h("button", { disabled: !choose, onclick: () => choose(index) }, label),
  );

function thumbs({ up, down }) {
  const count = (sign, number, way) => number > 0 && h("span.thumbs", `${sign} ${number} ${way}`);
  return up + down > 0 && h("div.choices", count("👍", up, "up"), count("👎", down, "down"));
}

function beside(entry, options) {
  if (entry.decision) return decision(entry, options);
  if (entry.waiting) return h("div.decision.quiet", "Waiting for its turn…");
  if (!entry.answered_by.length) return null;
  return h(
    "div.decision",
    h("div.verdict", entry.answered_by.map(chip)),
    h("p.quiet", "Answered it, in the imported history."),
  );
}
