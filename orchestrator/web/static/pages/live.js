import { empty, fill, h, heading, when } from "../shared/dom.js";
import { feed } from "../shared/feed.js";
import { message } from "../shared/message.js";
import { link } from "../shared/router.js";
import { every, get } from "../shared/server.js";

export async function live(page, asked, signal) {
  const list = h("nav.channels", { "aria-label": "Channels" });
  const paging = h("div.tools");
  const nothing = empty(
    "Nothing is logged yet",
    "Messages appear here once a channel is enabled. Meanwhile, try the ",
    h("a", { href: "#playground" }, "playground"),
    ".",
  );
  const messages = feed((entry) => message(entry, { correctable: true }), nothing);
  const title = heading("Live", "Each message, with who got the turn and why.", paging);
  fill(page, title, h("div.card.split", list, messages.node));

  let place = asked.channel && { platform: asked.platform, channel: asked.channel };
  let drawn;
  await every(1.5, signal, async () => {
    const { channels } = await get("channels", {}, signal);
    place ||= channels[0] && { platform: channels[0].platform, channel: channels[0].channel };
    const found = place ? await get("messages", { ...place, until: asked.until }, signal) : { messages: [] };
    const earlier = found.more && found.messages[0].seq;
    const outline = JSON.stringify([channels, earlier]);
    if (outline !== drawn) navigation(channels, earlier);
    drawn = outline;
    messages.update(found.messages);
  });

  function navigation(channels, earlier) {
    fill(
      list,
      channels.map((each) => channel(each, place)),
    );
    fill(
      paging,
      earlier && h("a.button", { href: link("live", { ...place, until: earlier }) }, "Earlier"),
      asked.until
        ? h("a.button.primary", { href: link("live", place) }, "Back to now")
        : h("span.pulse", "Following"),
    );
  }
}

function channel({ platform, channel, direct, state, at }, shown) {
  const current = platform === shown.platform && channel === shown.channel;
  return h(
    "a",
    { href: link("live", { platform, channel }), "aria-current": current && "true", title: channel },
    h("b", direct ? "Direct " : "# ", channel),
    h("small", `${platform} · ${when(at)}`),
    state !== "automatic" && h("span.tag", state),
  );
}
