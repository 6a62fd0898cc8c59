// A chat with a scratch hub, in which the reader speaks as several people.

import { hub } from "../shared/bots.js";
import { empty, fill, form, h, heading } from "../shared/dom.js";
import { feed } from "../shared/feed.js";
import { markdown } from "../shared/markdown.js";
import { inBlocks, message } from "../shared/message.js";
import { every, get, post, report, request } from "../shared/server.js";

const REFRESH_SECONDS = 0.5;
const REREAD = 30;

const people = new Set(["Ana", "Ben", "Chloe"]);
let speaker = "Ana";

export async function playground(page, _, signal) {
  const { workspaces } = await get("playground/workspaces", {}, signal);
  const lessons = h(
    "select",
    workspaces.map((value) => h("option", { value }, value || "Direct messages")),
  );
  const [speakers, answer] = [h("div.tools.speakers"), h("div.private", { role: "status" })];
  const input = h("textarea", { rows: 1, maxlength: 40000, "aria-label": "Message", onkeydown: sendOnEnter });
  const attached = attachments();
  const messages = feed(row, welcome(say));
  const log = transcript(signal, (entries) => messages.update(inBlocks(entries)));
  let sending = Promise.resolve();

  function row(entry) {
    return message(entry, {
      why: "playground/why",
      unlogged: true,
      choose: (index) => act("playground/press", { post: entry.id, index }),
      stop: () => act("playground/stop", { post: entry.id }),
      download: (index) => download(entry, index).catch(report),
    });
  }

  /** Acts go in the order in which they were made. A line that fails is put back. */
  function act(path, details, files = []) {
    const body = { speaker, ...details };
    sending = sending.then(async () => {
      try {
        if (files.length) body.files = await Promise.all(files.map(upload));
        const told = await post(path, body);
        fill(answer, told.answer && markdown(told.markdown));
        if (told.answer) log.forget(); // a command can change any message
        await log.refresh().catch(report);
      } catch (error) {
        input.value ||= details.text ?? "";
        attached.add(files);
        report(error);
      }
    });
  }

  function say(text, files) {
    messages.node.scrollTop = messages.node.scrollHeight;
    act("playground", { text, workspace: workspaces.length ? lessons.value : null }, files);
    input.focus();
  }

  function send() {
    const files = attached.take();
    if (input.value.trim() || files.length) say(input.value, files);
    input.value = "";
  }

  function choose(name) {
    people.add((speaker = name || speaker));
    const another = h("input", { placeholder: "Another name", maxlength: 80, "aria-label": "Another name" });
    const button = (each) =>
      h("button", { "aria-pressed": String(each === speaker), onclick: () => switchTo(each) }, each);
    const approvers = hub.bots.flatMap((bot) => bot.approvers);
    fill(
      speakers,
      h("span.quiet", "Speak as"),
      [...new Set([...people, ...approvers])].map(button),
      form(() => switchTo(another.value.trim()), another),
    );
    input.placeholder = `Message as ${speaker}, or /floor why`;
    input.focus();
  }

  /** Each speaker sees their own private replies. */
  function switchTo(name) {
    choose(name);
    fill(answer);
    log.forget();
    log.refresh().catch(report);
  }

  async function reset() {
    await post("playground/reset");
    switchTo(speaker);
  }

  fill(
    page,
    heading(
      "Playground",
      "A scratch hub with your config, model and lessons. Nothing here enters the live log.",
      workspaces.length > 1 && h("label", "Lessons of ", lessons),
      h("button", { onclick: () => reset().catch(report) }, "Start again"),
    ),
    cautions(),
    h(
      "div.card.chat",
      messages.node,
      answer,
      h(
        "div.composer",
        speakers,
        attached.list,
        form(send, attached.picker, input, h("button.primary", "Send")),
      ),
    ),
  );
  choose();
  await every(REFRESH_SECONDS, signal, log.refresh);
}

/** Keeps every message, and reads again only the latest and those that may still change. */
function transcript(signal, show) {
  let [entries, session, reading] = [[], null, Promise.resolve()];
  const isOpen = (entry) => entry.waiting || entry.partial || entry.approval?.outcome === "open";

  async function read() {
    const known = entries;
    const from = known.findIndex((entry, index) => isOpen(entry) || index >= known.length - REREAD);
    const kept = known.slice(0, Math.max(from, 0));
    let found;
    do {
      found = await get("playground", { speaker, since: (kept.at(-1)?.seq ?? 0) + 1 }, signal);
      kept.push(...found.messages);
    } while (found.more);
    const restarted = from > 0 && found.session !== session;
    session = found.session;
    if (restarted) entries = [];
    if (entries !== known) return read();
    show((entries = kept));
  }

  return { refresh: () => (reading = reading.then(read, read)), forget: () => (entries = []) };
}

/** The files that go with the next message. */
function attachments() {
  let files = [];
  const list = h("div.choices");
  const set = (chosen) => {
    files = chosen;
    const remove = (file) => () => {
      set(files.filter((each) => each !== file));
      button.focus();
    };
    fill(
      list,
      files.map((file) =>
        h("button.file", { "aria-label": `Remove ${file.name}`, onclick: remove(file) }, file.name, " ×"),
      ),
    );
  };
  const add = (more) => set([...files, ...more]);
  const onchange = () => {
    const fits = (file) => file.size <= hub.max_file_bytes;
    const chosen = [...chooser.files];
    if (!chosen.every(fits)) report(new Error(`A file may be at most ${hub.max_file_bytes >> 20} MB.`));
    add(chosen.filter(fits));
    chooser.value = "";
  };
  const take = () => {
    const taken = files;
    set([]);
    return taken;
  };
  const chooser = h("input", { type: "file", multiple: true, hidden: true, onchange });
  const button = h("button", { type: "button", onclick: () => chooser.click() }, "Attach");
  return { list, picker: [chooser, button], add, take };
}

async function upload(file) {
  const about = new URLSearchParams({ name: file.name, type: file.type });
  return (await (await request(`playground/file?${about}`, { method: "POST", body: file })).json()).link;
}

/** A plain link could not carry the login token. */
async function download(entry, index) {
  const response = await request(
    `playground/file?${new URLSearchParams({ speaker, post: entry.id, index })}`,
  );
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: entry.files[index].name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function sendOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

function welcome(say) {
  const examples = hub.bots.flatMap((bot) => bot.examples).slice(0, 6);
  return empty(
    "Say something, as anyone",
    "Change speaker to chat as a colleague, or to approve someone's request.",
    h(
      "span.choices",
      examples.map((text) => h("button", { onclick: () => say(text) }, text)),
    ),
  );
}

function cautions() {
  const names = (kind) => hub.bots.filter((bot) => bot[kind]).map((bot) => bot.name);
  const called = [...names("remote"), ...(hub.classifier ? ["the interjection classifier"] : [])].join(", ");
  const absent = names("self_hosted").join(", ");
  return [
    called &&
      h("p.caution", `These are really called, which may cost money or change their data: ${called}.`),
    absent && h("p.caution", `These post through their own accounts, so they cannot answer here: ${absent}.`),
  ];
}
