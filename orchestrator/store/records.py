"""The values that go into the store and come out of it, and the keys that name them."""

from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

from bots import Act
from bots.content import Content
from orchestrator.store import tables
from orchestrator.store.content import content_from
from orchestrator.turns.messages import LOCAL, Author, Message, Place
from orchestrator.turns.rules import Mode

Outcome = Literal["working", "answered", "declined", "refused", "failed", "late", "unavailable", "stopped"]
Status = Literal["queued", "posted", "refused", "failed", "unknown"]
KINDS = ("state", "shared", "memory")
"""Of namespace. They lead the key of `bot_data`, so a query by owner names them to use its index."""


def message_key(place: Place, message_id: str) -> str:
    return f"{place.platform}/{place.channel}/{message_id}"


def person_key(place: Place, person: str) -> str:
    return f"{place.platform}/{place.workspace}/{person}"


def channel_key(place: Place) -> str:
    """What the keys of a channel's conversations start with."""
    return f"{place.platform}/{place.workspace}/{place.channel}"


def conversation_key(place: Place, person: str) -> str:
    return f"{place.platform}/{place.workspace}/{place.channel}/{place.thread}/{person}"


def unprompted_id(bot: str, request_id: str) -> str:
    """Of the message that stands in the log for a bot's request to post."""
    return f"{LOCAL}{bot}:{request_id}"


def stable_id(message: Message, *parts: object) -> str:
    """An id for something caused by a message, which is the same after a restart."""
    return _digest(message_key(message.place, message.id), parts)


@lru_cache(1024)
def _digest(key: str, parts: tuple[object, ...]) -> str:
    return blake2b(repr((key, parts)).encode(), digest_size=10).hexdigest()


class Namespace(NamedTuple):
    """Names one of the dictionaries that a bot is given."""

    kind: str
    owner: str
    bot: str


@dataclass(frozen=True, slots=True)
class TurnRecord:
    message: Message
    bot: str
    norm: Mode
    started_at: float
    outcome: Outcome = "working"
    reason: str = ""
    ended_at: float | None = None
    question: str | None = None
    approval: str = ""
    """The id of the approval after which the bot takes this further turn."""

    @property
    def id(self) -> str:
        return stable_id(self.message, self.bot + self.approval)


class Posted(NamedTuple):
    """One part of a reply, as it stands in the chat."""

    id: str
    content: Content
    sure: bool = True
    """False if an edit may have changed it since."""


@dataclass(frozen=True, slots=True)
class Reply:
    """Something a bot or the hub tried to say, whether or not the gate admitted it."""

    id: str
    message: Message
    conversation: str
    place: Place
    bot: str
    content: Content
    at: float
    level: str | None = None
    late: bool = False
    names_person: bool = False
    notify: tuple[str, ...] = ()
    acts: tuple[Act, ...] = ()
    status: Status = "queued"
    reason: str = ""
    posts: list[Posted] = field(default_factory=list, compare=False)
    """Filled in as it is delivered."""

    @property
    def unprompted(self) -> bool:
        return self.message.id.startswith(unprompted_id(self.bot, ""))


@dataclass(frozen=True, slots=True)
class Stored:
    message: Message
    progress: str | None
    deleted: bool
    person: str | None
    """For the hub's own posts, whom they answered."""
    reply: str | None


@dataclass(frozen=True, slots=True)
class Explanation:
    bot: str | None
    reason: str
    events: tuple[str, ...]
    """What then went other than planned: declines, failures and refused replies."""

    def __str__(self) -> str:
        return "; ".join((self.reason, *self.events))


def channel_from(row: Any) -> Place:
    return Place(row.platform, row.workspace, row.channel)


def message_from(row: Any) -> Message:
    """From a row of `messages`."""
    place = Place(row.platform, row.workspace, row.channel, row.thread, row.direct)
    author = Author(row.author_id, row.author_name, row.role)
    content = content_from(row, tables.messages)
    return Message(place, row.id, author, content, row.at, row.reply_to, tuple(row.people), row.to_hub)


def stored_from(row: Any) -> Stored:
    return Stored(message_from(row), row.progress, row.deleted_at is not None, row.person, row.reply)
