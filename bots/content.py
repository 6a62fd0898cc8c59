"""What a message holds, whichever way it travels. The hub stores it and passes it on whole."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that came with a message."""

    name: str
    type: str
    url: str
    """The platform's link, which may need credentials that only the hub has. Use `read`."""
    size: int = 0
    """In bytes, or 0 if that is not known."""
    path: str = ""
    """Where the bytes are on this machine, for as long as the turn lasts. Empty if they were not fetched."""
    source: str = ""
    """The id of the quoted message that it belongs to, if it is not the person's own."""

    async def read(self) -> bytes:
        if not self.path:
            raise FileNotFoundError("the hub could not fetch this file. Check `path` first")
        return await asyncio.to_thread(Path(self.path).read_bytes)


@dataclass(frozen=True, slots=True)
class Choice:
    """A button. Pressing it sends the label as the next turn's `text`, and the value as its `chosen`."""

    label: str
    value: str


@dataclass(frozen=True, slots=True)
class Quote:
    """Someone else's words, which came along with a message."""

    author: str
    text: str
    source: str = ""
    """The id of the quoted message, if the platform gives it."""


@dataclass(frozen=True, slots=True)
class Approval:
    """Something that a bot may do only once a person who is named in its config agrees."""

    action: str
    """Exactly what will be done. It is shown as it is."""
    data: str = ""
    """The bot's own note, which it is given back. It is never shown."""
    by: str = ""
    """The id of whoever decided. Empty if it expired or was withdrawn."""


@dataclass(frozen=True, slots=True)
class Content:
    text: str = ""
    """Markdown."""
    attachments: tuple[Attachment, ...] = ()
    quotes: tuple[Quote, ...] = ()
    choices: tuple[Choice, ...] = ()
    chosen: str | None = None
    """For the press of a button, its value. The text is its label."""
    private: bool = False
    """For the person who asked, and nobody else."""
    partial: bool = False
    """More of this message is to come."""
    progress: str = ""
    """One line under a partial message, on what the bot is doing."""
    approval: Approval | None = None
    """What the message asks leave for."""

    @property
    def is_plain(self) -> bool:
        return _beside_the_text(self) == _NOTHING

    def mapped(self, change: Callable[[str], str]) -> "Content":
        """With a function applied to every string in it."""
        return Content(change(self.text)) if self.is_plain else _mapped(self, change)

    def part(self, text: str, *, last: bool) -> "Content":
        """Where the text is split over several posts, all else comes with the last."""
        if last:
            return self if text == self.text else replace(self, text=text)
        return Content(text, private=self.private)


_beside_the_text = attrgetter(*(field.name for field in fields(Content)[1:]))
_NOTHING = _beside_the_text(Content())


def joined(contents: Sequence[Content]) -> Content:
    """Several messages as one, a line each."""
    if len(contents) == 1:
        return contents[0]
    merged: dict[str, Any] = {
        field.name: tuple(dict.fromkeys(item for each in contents for item in getattr(each, field.name)))
        for field in fields(Content)
        if field.default == ()
    }
    return replace(contents[-1], text="\n".join(each.text for each in contents if each.text), **merged)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{field.name: _mapped(getattr(value, field.name), change) for field in fields(value)}
        )
    if isinstance(value, tuple):
        return tuple(_mapped(each, change) for each in value)
    return change(value) if isinstance(value, str) else value
