"""How a post looks in Discord: the name and avatar on it, its buttons, and what stands around its text."""

import re
import zlib
from typing import Any

import discord

from bots.markdown import with_fence_closed
from orchestrator.hub.ports import Post
from orchestrator.platforms.discord.tables import redraw_tables
from orchestrator.platforms.splitting import split_markdown, utf16_length
from orchestrator.turns.roster import Profile

LIMIT = 2000
CHOICE = "choice:"
STOP = "stop"

_BUTTONS_IN_A_ROW = 5
_LABEL_LENGTH = 80
_MOST_NOTIFIED = 20
_NAME_LENGTH = 32
_PREFIX_ROOM = 2 * _NAME_LENGTH + 120
"""For an escaped name and a jump link. A partial post has no link, and its progress takes that room."""
_SMALL_PRINT = "\n-# "

_BARRED = re.compile(r"clyde|discord|[@#:]|```|^(?:everyone|here)$", re.IGNORECASE)
# An underscore between two letters formats nothing, so hotel_bot needs no backslash.
_MARKUP = re.compile(r"[\\*~`|<>\[\]#:@]|(?<![^\W_])_|_(?![^\W_])")
_NEEDS_OWN_LINE = re.compile(r"\s|```|~~~|>|#|-# |[-*] |\d+\. ")


def split(post: Post) -> list[str]:
    """Whether the bot's name goes in front is known only when posting, so there is always room for it."""
    calls = _calls({"roles": _notified(post)})  # the longer spelling
    room = LIMIT - _PREFIX_ROOM - utf16_length(_signature(post.bot) + calls)
    return split_markdown(redraw_tables(post.text), room, utf16_length)


def split_private(text: str) -> list[str]:
    return split_markdown(text, LIMIT, utf16_length)


def channel_of_question(client: discord.Client, post: Post) -> str:
    """A thread's first message lives in the parent channel, except in a forum."""
    place = post.place
    in_forum = isinstance(client.get_channel(int(place.channel)), discord.ForumChannel)
    return place.thread if place.thread and (in_forum or place.thread != post.answers) else place.channel


def forum_title(post: Post) -> str:
    return f"News from {post.bot.name[:80]}" if post.bot else "Notice about this channel"


def persona(bot: Profile) -> dict[str, str] | None:
    """The webhook fields that show the bot as the author. None if Discord bars its name."""
    name = bot.name.strip()
    if not 1 <= len(name) <= 80 or _BARRED.search(name):
        return None
    stock_avatar = f"https://cdn.discordapp.com/embed/avatars/{zlib.crc32(bot.key.encode()) % 6}.png"
    return {"username": name, "avatar_url": bot.avatar_url or stock_avatar}


def body(client: discord.Client, post: Post, *, signed: bool) -> dict[str, Any]:
    """`signed` puts the bot's name in front, for a post under the hub's own name."""
    pings = _pings(client, post)
    prefix = (_signature(post.bot) if signed else "") + _calls(pings) + _pointer(client, post)
    return {
        "content": _content(prefix, post),
        "allowed_mentions": {"parse": [], **pings},
        "components": _buttons(post),
    }


def _content(prefix: str, post: Post) -> str:
    partial = post.content.partial
    text = with_fence_closed(post.text) if partial else post.text
    if prefix and _NEEDS_OWN_LINE.match(text):
        prefix = prefix.rstrip() + "\n"
    text = prefix + text
    if partial and (line := _shortened(post.content.progress, LIMIT - utf16_length(text + _SMALL_PRINT))):
        return (text.rstrip() + _SMALL_PRINT + line).lstrip()
    return text


def _shortened(line: str, room: int) -> str:
    while len(line) > 1 and utf16_length(escape(line)) > room:
        line = line[:-2] + "…"
    return escape(line) if room > 0 else ""


def _buttons(post: Post) -> list[dict[str, Any]]:
    labels = {f"{CHOICE}{index}": choice.label for index, choice in enumerate(post.content.choices)}
    each = [
        {"type": 2, "style": 2, "label": label.strip()[:_LABEL_LENGTH] or "…", "custom_id": custom_id}
        for custom_id, label in ({STOP: "Stop"} if post.content.partial else labels).items()
    ]
    starts = range(0, len(each), _BUTTONS_IN_A_ROW)
    return [{"type": 1, "components": each[start : start + _BUTTONS_IN_A_ROW]} for start in starts]


def _notified(post: Post) -> list[str]:
    return [each for each in dict.fromkeys(post.notify) if each.isdecimal()][:_MOST_NOTIFIED]  # not Slack's


def _pings(client: discord.Client, post: Post) -> dict[str, list[str]]:
    """An id does not say what it stands for. That of another server's role is left out."""
    pings: dict[str, list[str]] = {}
    for target in _notified(post):
        home = next((guild for guild in client.guilds if guild.get_role(int(target))), None)
        if home is None or str(home.id) == post.place.workspace:
            pings.setdefault("roles" if home else "users", []).append(target)
    return pings


def _calls(pings: dict[str, list[str]]) -> str:
    return "".join(f"<@{'&' * (kind == 'roles')}{each}> " for kind, ids in pings.items() for each in ids)


def _pointer(client: discord.Client, post: Post) -> str:
    """To the person and the question that it answers, where that is not plain."""
    person = f"→ {escape(post.to.name[:_NAME_LENGTH])}: " if post.to and not post.aside else ""
    if not (post.answers and (post.late or post.aside)):
        return person
    question = f"{post.place.workspace or '@me'}/{channel_of_question(client, post)}/{post.answers}"
    label = "only for you" if post.aside else "follow-up"
    return f"{person}([{label}](https://discord.com/channels/{question})) "


def _signature(bot: Profile | None) -> str:
    return f"**{escape(bot.name[:80])}:** " if bot else ""


def escape(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))
