import { botName, everyChoice } from "../shared/bots.js";
import { channelName, platformName } from "../shared/channels.js";
import { fill, form, h, heading, number, when } from "../shared/dom.js";
import { message } from "../shared/message.js";
import { go, link, messageLink, remember, remembered } from "../shared/router.js";
import { SignedOut, get, report } from "../shared/server.js";

const ENOUGH = 50;
const ANY = "*";

export async function search(page, asked, signal) {
  const { channels } = await get("channels", {}, signal);
  const [results, progress] = [h("div"), h("div.progress", { role: "status" })];
  const filters = filterForm(asked, channels);
  fill(
    page,
    heading("Search", "The whole log, newest first. Put a phrase between quotation marks."),
    filters,
    asked.cause && causeNote(asked),
    h("div.card.results", results, progress),
  );
  const { opened, shown = 0 } = remembered();
  if (!opened) filters.elements.q.focus();

  const hit = (entry) => {
    const onclick = () => remember({ opened: entry.key, shown: results.children.length });
    const place = h("a.open", { href: messageLink(entry), onclick }, `Open in ${channelName(entry)}`);
    return message(entry, { correctable: true, place });
  };
  let cursor = {};

  /** The server reads a slice of the log for each request. */
  async function load(goal) {
    fill(progress, "Searching…");
    try {
      do {
        const found = await get("search", { ...query(asked), ...cursor }, signal);
        results.append(...found.messages.map(hit));
        cursor = found.cursor;
        if (cursor?.at) fill(progress, `Searching… back to ${when(cursor.at)}`);
        if (found.messages.some((entry) => entry.key === opened)) returnTo(results, opened);
      } while (cursor && results.children.length < goal);
      fill(
        progress,
        cursor ? h("button", { onclick: more }, "Show older") : summary(results.children.length, asked),
      );
    } catch (error) {
      if (signal.aborted || error instanceof SignedOut) return report(error);
      fill(
        progress,
        h("p.bad", { role: "alert" }, error.message),
        h("button", { onclick: more }, "Try again"),
      );
    }
  }

  async function more() {
    const count = results.children.length;
    await load(count + ENOUGH);
    (results.children[count] ?? progress).querySelector(".open, button")?.focus({ preventScroll: true });
  }

  await load(Math.max(shown, ENOUGH));
}

function returnTo(results, key) {
  const node = [...results.children].find((each) => each.dataset.key === key);
  node.scrollIntoView({ block: "center" });
  node.querySelector(".open").focus({ preventScroll: true });
}

/** The address has days, in the reader's time zone, and the server takes seconds. */
function query({ q, author, bot, platform, channel, from, to, cause, value, since }) {
  const seconds = (day, time) => (day && Date.parse(`${day}T${time}`) / 1000) || undefined;
  const period = { since: seconds(from, "00:00") ?? since, until: seconds(to, "23:59:59.999") };
  return { q, author, bot, platform, channel, cause, value, ...period };
}

function summary(count, asked) {
  if (count) return `${number(count)} found.`;
  if (Object.keys(asked).length)
    return ["No message matches. ", h("a", { href: link("search") }, "Clear the search")];
  return ["Nothing is logged yet. ", h("a", { href: link("live") }, "See how to start")];
}

const whereabouts = (channel) => [platformName(channel), channel.which].filter(Boolean).join(", ");

function filterForm(asked, channels) {
  const input = (name, type, more) => h("input", { name, type, value: asked[name], maxlength: 500, ...more });
  const option = (value, label, selected) => h("option", { value, selected }, label);
  const isAsked = (each) => each.platform === asked.platform && each.channel === asked.channel;
  const places =
    asked.channel && !channels.some(isAsked) ? [{ platform: "", ...asked }, ...channels] : channels;
  const bots = new Set([...everyChoice(), asked.bot ?? ""]);
  const field = (label, control) => h("label", h("small", label), control);
  const submit = () => {
    const { bot, place, ...typed } = Object.fromEntries(new FormData(node));
    const { platform, channel } = places[place] ?? {};
    const { cause, value, since, words } = asked;
    const given = Object.fromEntries(Object.entries(typed).filter(([, text]) => text.trim()));
    go("search", { ...given, bot: bot === ANY ? null : bot, platform, channel, cause, value, since, words });
  };
  const node = form(
    submit,
    field("Words", input("q", "search", { placeholder: 'vpn "keeps dropping"' })),
    field("Author", input("author", "text", { placeholder: "Anyone" })),
    field(
      "Went to",
      h(
        "select",
        { name: "bot" },
        option(ANY, "Any"),
        [...bots].map((key) => option(key, botName(key), key === asked.bot)),
      ),
    ),
    field(
      "Channel",
      h(
        "select",
        { name: "place" },
        option(ANY, "Any"),
        places.map((each, index) =>
          option(index, `${channelName(each)} (${whereabouts(each)})`, isAsked(each)),
        ),
      ),
    ),
    field("From", input("from", "date")),
    field("To", input("to", "date")),
    h("button.primary", "Search"),
  );
  return node;
}

/** The Rules page links here with a cause, and its `words`. */
function causeNote({ cause, value, since, words, ...rest }) {
  return h(
    "p.caution",
    "Only where: ",
    h("b", words ?? `${cause} ${value ?? ""}`),
    since && `, since ${when(Number(since))}`,
    ". ",
    h("a", { href: link("search", rest) }, "Remove this filter"),
  );
}
