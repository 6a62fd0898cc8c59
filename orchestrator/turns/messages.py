"""Places, people and messages, as every platform's payloads look after translation."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from bots.content import Content
from bots.turn import MAX_CHARACTERS
from orchestrator.runtime.text import well_formed

Role = Literal["person", "bot", "app"]
"""A "bot" is registered with this hub. Any other program that posts is an "app"."""

HUB = "hub"
"""Stands where a bot's key would, for the hub's own notices."""

TERMINAL = "terminal"
"""The platform on which whoever types is an operator."""

LOCAL = "local:"
"""Starts the id of a message that is in no channel: the press of a button, or `/floor ask`."""


@dataclass(frozen=True, slots=True)
class Place:
    """A channel, or a thread in it. `channel` is always the parent channel's id."""

    platform: str
    workspace: str
    channel: str
    thread: str = ""
    """The id of the thread's first message, which on Discord is also the id of the thread."""
    direct: bool = False


@dataclass(frozen=True, slots=True)
class Author:
    id: str
    name: str
    role: Role = "person"


@dataclass(frozen=True, slots=True)
class Message:
    place: Place
    id: str
    """Unique within the channel."""
    author: Author
    content: Content
    """Its text is the author's own words, with mentions spelt `@name` and the hub's mention removed."""
    at: float | None
    """Seconds since the epoch. Only logs may lack it, and then nothing expires."""
    reply_to: str | None = None
    """The id of the message that this one replies to."""
    people: tuple[str, ...] = ()
    """Others whom the platform says it mentions or replies to: ids of people, apps and groups."""
    to_hub: bool = False
    """It mentions the hub's own account."""

    @property
    def text(self) -> str:
        return self.content.text

    def with_text(self, text: str) -> Self:
        return replace(self, content=replace(self.content, text=text))


@dataclass(frozen=True, slots=True)
class Line:
    """A message as remembered context."""

    id: str
    author: Author
    text: str
    at: float | None
    to: str | None = None
    """For a bot's line, the id of the person it answered."""
    reply_to: str | None = None
    people: tuple[str, ...] = ()
    to_hub: bool = False

    @classmethod
    def of(cls, message: Message, to: str | None = None) -> Self:
        whom = message.reply_to, message.people, message.to_hub
        return cls(message.id, message.author, message.text, message.at, to, *whom)


def storable(content: Content) -> Content:
    """With every string in it cut to the limit and well formed."""
    return content.mapped(lambda text: well_formed(text[:MAX_CHARACTERS]))
