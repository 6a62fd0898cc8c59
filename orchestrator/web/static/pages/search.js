import { botName, everyChoice } from "../shared/bots.js";
import { fill, h, heading, number, percent } from "../shared/dom.js";
import { message } from "../shared/message.js";
import { link } from "../shared/router.js";
import { get, report } from "../shared/server.js";

const ENOUGH = 50;
const ANY = "*";

export async function search(page, { q = "", bot }, signal) {
  const words = h("input", {
    type: "search",
    value: q,
    maxlength: 500,
    placeholder: "Words, or a person's name",
    "aria-label": "Words",
  });
  const who = h(
    "select",
    { "aria-label": "Who got the turn" },
    h("option", { value: ANY }, "Any message"),
    everyChoice().map((key) => h("option", { value: key, selected: key === bot }, `Went to ${botName(key)}`)),
  );
  const submit = (event) => {
    event.preventDefault();
    const address = link("search", { q: words.value, ...(who.value !== ANY && { bot: who.value }) });
    if (location.hash === address) dispatchEvent(new Event("hashchange"));
    else location.hash = address;
  };
  const [results, progress] = [h("div"), h("div.progress", { role: "status" })];
  fill(
    page,
    heading("Search", "The whole log, newest first."),
    h("form.tools", { onsubmit: submit }, words, who, h("button.primary", "Search")),
    h("div.card.results", results, progress),
  );
  words.focus();

  /** The server reads a slice of the log for each request. */
  async function more(before) {
    const goal = results.children.length + ENOUGH;
    fill(progress, "Searching…");
    do {
      const found = await get("search", { q, bot, before }, signal);
      results.append(...found.messages.map(hit));
      before = found.before;
      fill(progress, `Searching… ${percent(found.searched)}`);
    } while (before && results.children.length < goal);
    const count = results.children.length;
    const summary = count ? `${number(count)} found.` : "No message matches.";
    fill(
      progress,
      before ? h("button", { onclick: () => more(before).catch(report) }, "Show older") : summary,
    );
  }
  await more();
}

function hit(entry) {
  const { platform, channel, seq } = entry;
  const place = h("a", { href: link("live", { platform, channel, until: seq }) }, `# ${channel}`);
  return message(entry, { correctable: true, place });
}
