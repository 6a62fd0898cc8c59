// A channel or a thread as it goes on, an earlier stretch of one, or one message in its conversation.

import { hub } from "../shared/bots.js";
import { channelName, platformName } from "../shared/channels.js";
import { empty, fill, h, heading, when } from "../shared/dom.js";
import { feed, keptUpToDate } from "../shared/feed.js";
import { inBlocks, message } from "../shared/message.js";
import { amend, go, link } from "../shared/router.js";
import { every, get } from "../shared/server.js";

const REFRESH_SECONDS = 1.5;

export async function live(page, asked, signal) {
  const following = !asked.message && !asked.until && !asked.since;
  const [list, bar] = [h("nav.channels", { "aria-label": "Channels" }), h("div.bar")];
  const [showChannels, showBar] = [keptUpToDate(list, listed), keptUpToDate(bar, barOf)];
  const messages = feed((entry) => row(entry, asked.message), nothing(asked), { follow: following });
  fill(
    page,
    heading("Live", "Each message, with who answered and why. Correct a decision to teach the hub."),
    h("div.card.split", list, h("div.reading", bar, messages.node)),
  );

  let place = asked.channel && {
    platform: asked.platform ?? "",
    channel: asked.channel,
    thread: asked.thread,
  };
  let shown = null;

  /** While someone reads further up or corrects a decision, new messages must not push theirs out. */
  const heldFrom = () => (following && messages.isBeingRead() ? shown?.messages[0]?.seq : undefined);

  async function read(channels) {
    const around = asked.message && (await get("conversation", { message: asked.message }, signal));
    const subject = around?.messages.find((entry) => entry.key === asked.message);
    if (subject) {
      place = { ...placeOf(subject), thread: subject.thread || undefined };
      return around;
    }
    if (!place && !channels.length) return null;
    if (!place) amend({ ...asked, ...(place = placeOf(channels[0])) });
    const since = asked.since ?? heldFrom();
    const stretch = await get("messages", { ...place, until: asked.until, since }, signal);
    return { ...stretch, gone: !following && (around?.gone || stretch.gone) };
  }

  await every(REFRESH_SECONDS, signal, async () => {
    const { channels, most_imported } = await get("channels", {}, signal);
    const found = await read(channels);
    if (!found) return messages.update([]);
    const isShown = (each) => each.platform === place.platform && each.channel === place.channel;
    const [oldest, newest] = [found.messages[0], found.messages.at(-1)];
    const pages = { until: found.earlier && oldest.seq, since: found.later && newest.seq };
    showChannels([
      ...channels.map((each) => ({ ...each, current: isShown(each) })),
      ...overflow(channels, most_imported),
    ]);
    const [name, which] = [channelName(oldest ?? place), channels.find(isShown)?.which];
    showBar([{ place, name, which, following, gone: found.gone, ...pages }]);
    messages.update(inBlocks(withGaps(found)));
    if (!shown) showPlace(list, messages.node, asked);
    shown = found;
  });
}

const placeOf = ({ platform, channel }) => ({ platform, channel });

function row(entry, subject) {
  if (entry.gap) return h("p.gap", "Other messages lie between");
  const node = message(entry, { correctable: true });
  if (entry.key === subject) Object.assign(node, { ariaCurrent: "true", tabIndex: -1 });
  return node;
}

/** A question or an answer that lies beyond the stretch is shown at that end of it. */
function withGaps({ messages, apart = [] }) {
  const before = apart.filter((entry) => entry.seq < messages[0].seq);
  const after = apart.filter((entry) => !before.includes(entry));
  return [
    ...before,
    before[0] && { gap: "before" },
    ...messages,
    after[0] && { gap: "after" },
    ...after,
  ].filter(Boolean);
}

function showPlace(list, feed, asked) {
  list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  const subject = feed.querySelector("[aria-current]");
  subject?.focus({ preventScroll: true });
  if (subject) subject.scrollIntoView({ block: "center" });
  else if (!asked.since) feed.scrollTop = feed.scrollHeight;
}

function barOf({ place, name, which, following, gone, until, since }) {
  const open = (parameters) => (event) => {
    event.preventDefault();
    go("live", parameters); // which opens even the address that is shown
  };
  const to = (label, parameters) =>
    h("a.button", { href: link("live", parameters), "data-focus": label, onclick: open(parameters) }, label);
  const imported = place.platform.startsWith("import:");
  return h(
    "div.tools",
    h("h2", place.thread ? `A thread in ${name}` : name, which && h("small", ` ${which}`)),
    imported && h("span.tag", { title: "The hub did not decide on these messages" }, "imported"),
    place.thread && to("Whole channel", placeOf(place)),
    until && to("Earlier", { ...place, until }),
    since && to("Later", { ...place, since }),
    (!following || since) && to("Newest", place),
    following &&
      !since &&
      !imported && [h("span.pulse.on", "Following"), h("span.pulse.off", "Not connected")],
    gone &&
      h(
        "p.caution",
        "That message is no longer in the log: it was erased, or is past retention. These are the newest.",
      ),
  );
}

function listed(each) {
  if (each.note) return h("small", each.note);
  const href = link("live", placeOf(each));
  return h(
    "a",
    { href, "data-focus": href, "aria-current": each.current && "true", title: each.channel },
    h("b", channelName(each)),
    each.which && h("small", each.which),
    h("small", [platformName(each), when(each.at)].filter(Boolean).join(" · ")),
    each.state !== "automatic" && h("span.tag", each.state),
  );
}

function overflow(channels, most) {
  const kinds = Map.groupBy(
    channels.filter((each) => each.imported),
    (each) => each.platform,
  );
  const full = [...kinds.values()].some((kind) => kind.length >= most);
  return full ? [{ note: "Search finds the other imports." }] : [];
}

function nothing(asked) {
  if (asked.channel)
    return empty("Nothing is logged here", "It was erased, is past retention, or never was.");
  const start = hub.live ? "Type " : ["Start the hub with ", h("code", "floorkeeper run"), ", and type "];
  return empty(
    "Nothing is logged yet",
    h(
      "ol.steps",
      h(
        "li",
        "Try your bots in the ",
        h("a", { href: link("playground") }, "playground"),
        ". It needs no tokens.",
      ),
      h(
        "li",
        start,
        h("code", "/floor enable"),
        " in a Discord or Slack channel.",
        " Its messages then appear here.",
      ),
      h("li", "Bring in past history with ", h("code", "floorkeeper import"), "."),
    ),
  );
}
