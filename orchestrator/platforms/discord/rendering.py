"""How a post looks in Discord: the name and avatar on it, and what stands in front of its text."""

import re
import zlib
from typing import Any

from orchestrator.hub.ports import Post
from orchestrator.platforms.discord.tables import redraw_tables
from orchestrator.platforms.splitting import split_markdown, utf16_length
from orchestrator.turns.roster import Profile

LIMIT = 2000
CHOICE = "choice:"

_BUTTONS_IN_A_ROW = 5
_LABEL_LENGTH = 80
_MOST_NOTIFIED = 20
_NAME_LENGTH = 32
_PREFIX_ROOM = 2 * _NAME_LENGTH + 120
"""For an escaped name and a jump link."""

_BARRED = re.compile(r"clyde|discord|[@#:]|```|^(?:everyone|here)$", re.IGNORECASE)
# An underscore between two letters formats nothing, so hotel_bot needs no backslash.
_MARKUP = re.compile(r"[\\*~`|<>\[\]#:@]|(?<![^\W_])_|_(?![^\W_])")
_NEEDS_OWN_LINE = re.compile(r"\s|```|~~~|>|#|-# |[-*] |\d+\. ")


def split(post: Post) -> list[str]:
    """Whether the bot's name goes in front is known only when posting, so there is always room for it."""
    room = LIMIT - _PREFIX_ROOM - utf16_length(_signature(post.bot) + _calls(post))
    return split_markdown(redraw_tables(post.text), room, utf16_length)


def split_private(text: str) -> list[str]:
    return split_markdown(text, LIMIT, utf16_length)


def goes_aside(post: Post) -> bool:
    """Whether it is sent as a direct message instead. Only the answer to a command can be ephemeral."""
    return post.content.private and not post.place.direct


def channel_of_question(post: Post, in_forum: bool) -> str:
    """A thread's first message lives in the parent channel, except in a forum."""
    place = post.place
    return place.thread if place.thread and (in_forum or place.thread != post.answers) else place.channel


def forum_title(post: Post) -> str:
    return f"News from {post.bot.name[:80]}" if post.bot else "Notice about this channel"


def notified(post: Post) -> list[str]:
    return [user for user in post.notify if user.isdecimal()][:_MOST_NOTIFIED]  # the others are Slack's


def buttons(post: Post) -> list[dict[str, Any]]:
    each = [
        {
            "type": 2,
            "style": 2,
            "label": choice.label.strip()[:_LABEL_LENGTH] or "…",
            "custom_id": f"{CHOICE}{index}",
        }
        for index, choice in enumerate(post.content.choices)
    ]
    starts = range(0, len(each), _BUTTONS_IN_A_ROW)
    return [{"type": 1, "components": each[start : start + _BUTTONS_IN_A_ROW]} for start in starts]


def persona(bot: Profile) -> dict[str, str] | None:
    """The webhook fields that show the bot as the author. None if Discord bars its name."""
    name = bot.name.strip()
    if not 1 <= len(name) <= 80 or _BARRED.search(name):
        return None
    stock_avatar = f"https://cdn.discordapp.com/embed/avatars/{zlib.crc32(bot.key.encode()) % 6}.png"
    return {"username": name, "avatar_url": bot.avatar_url or stock_avatar}


def content(post: Post, *, signed: bool, in_forum: bool) -> str:
    """`signed` puts the bot's name in front, for a post under the hub's own name."""
    prefix = (_signature(post.bot) if signed else "") + _calls(post)
    if post.to and not goes_aside(post):
        prefix += f"→ {_escape(post.to.name[:_NAME_LENGTH])}: "
    if post.answers and (post.late or goes_aside(post)):
        label = "only for you" if goes_aside(post) else "follow-up"
        prefix += f"([{label}]({_jump_link(post, in_forum)})) "
    if prefix and _NEEDS_OWN_LINE.match(post.text):
        prefix = prefix.rstrip() + "\n"
    return prefix + post.text


def _calls(post: Post) -> str:
    return "".join(f"<@{user}> " for user in notified(post))


def _signature(bot: Profile | None) -> str:
    return f"**{_escape(bot.name[:80])}:** " if bot else ""


def _jump_link(post: Post, in_forum: bool) -> str:
    channel = channel_of_question(post, in_forum)
    return f"https://discord.com/channels/{post.place.workspace or '@me'}/{channel}/{post.answers}"


def _escape(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))
