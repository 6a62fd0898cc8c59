import { hub } from "../shared/bots.js";
import { empty, fill, form, h, heading } from "../shared/dom.js";
import { feed } from "../shared/feed.js";
import { message } from "../shared/message.js";
import { every, get, post, report } from "../shared/server.js";

const people = ["Ana", "Ben", "Chloe"];
let speaker = people[0];

export async function playground(page, _, signal) {
  const input = h("input", {
    required: true,
    maxlength: 40000,
    autocomplete: "off",
    "aria-label": "Message",
  });
  const [speakers, answer] = [h("div.tools"), h("pre.private", { role: "status" })];
  const examples = hub.bots.flatMap((bot) => bot.examples).slice(0, 6);
  const start = empty(
    "Say something, as anyone",
    h(
      "span.choices",
      examples.map((text) => h("button", { onclick: () => say(text) }, text)),
    ),
  );
  const messages = feed(
    (entry) => message(entry, { choose: (index) => act("playground/press", { post: entry.id, index }) }),
    start,
  );
  const refresh = async () => messages.update((await get("playground", {}, signal)).messages);
  const say = (text) => act("playground", { text });
  let sending = Promise.resolve();

  /** Lines go in the order they were typed. One that fails is put back. */
  function act(path, details) {
    const body = { speaker, ...details };
    sending = sending.then(async () => {
      page.ariaBusy = "true";
      try {
        fill(answer, emphasised((await post(path, body)).answer));
      } catch (error) {
        input.value ||= details.text ?? "";
        report(error);
      }
      await refresh().catch(report);
      page.ariaBusy = null;
    });
  }

  function choose(name) {
    if (name && !people.includes(name)) people.push(name);
    speaker = name || speaker;
    const another = h("input", { placeholder: "Another name", maxlength: 80, "aria-label": "Another name" });
    fill(
      speakers,
      h("span.quiet", "Speak as"),
      people.map((each) =>
        h("button", { "aria-pressed": String(each === speaker), onclick: () => choose(each) }, each),
      ),
      form(() => choose(another.value.trim()), another),
    );
    input.placeholder = `Message as ${speaker}, or /floor why`;
    input.focus();
  }

  function send() {
    if (input.value.trim()) say(input.value);
    input.value = "";
  }

  async function reset() {
    await post("playground/reset");
    fill(answer);
    await refresh();
  }

  fill(
    page,
    heading(
      "Playground",
      "A scratch hub with your config and model. Nothing here enters the live log.",
      h("button", { onclick: () => reset().catch(report) }, "Start again"),
    ),
    cautions(),
    h(
      "div.card.chat",
      messages.node,
      answer,
      h("div.composer", speakers, form(send, input, h("button.primary", "Send"))),
    ),
  );
  choose();
  await every(1, signal, refresh);
}

/** For the hub's own answers to commands, which quote people's words only between backticks. */
function emphasised(text) {
  return text.split(/(`[^`]+`|\*\*[^*`]+\*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? h("code", part.slice(1, -1)) : h("b", part.slice(2, -2));
  });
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
