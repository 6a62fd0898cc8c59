"""One bot's turn: what it is told, and what it says back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from bots.content import Attachment, Choice, Content
from bots.declining import without_marker

MAX_MESSAGES = 10
MAX_CHOICES = 25

_LAST_QUESTION = re.compile(r"(?:^|(?<=[.!?]\s)|(?<=\n))((?:[^.!?\n]|[.!?](?!\s))+[?？])\W*$")
_QUESTION_WINDOW = 400


class RunawayTurn(BaseException):
    """A turn passed its limit of messages. Like cancellation, `except Exception` does not catch it."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class Said:
    """An earlier message. `role` is "app" for a bot that is not registered with this hub."""

    speaker: str
    role: Literal["person", "bot", "app"]
    text: str


@dataclass(frozen=True, slots=True)
class Colleague:
    """Another bot in the channel."""

    display_name: str
    description: str


@dataclass(frozen=True, slots=True)
class Act:
    """What a reply does, for simulated people to read: ELICIT the slot "day", say."""

    intent: str
    slot: str | None = None
    value: str | None = None


@dataclass(frozen=True, slots=True)
class HandOff:
    bot: str
    text: str


def closing_question(text: str) -> str:
    """The question that a text ends with, or an empty string."""
    found = _LAST_QUESTION.search(text[-_QUESTION_WINDOW:])
    return found[1].strip() if found else ""


@dataclass(kw_only=True, slots=True)
class Turn:
    """What a handler gets. The turn ends when the handler returns.

    `state`, `shared` and `memory` hold JSON values. They are saved together with the turn's
    messages, and not at all if the bot declines or another bot wins the turn.
    """

    id: str
    """The same if the turn runs again after a crash: use it as an idempotency key."""
    conversation: str
    text: str
    """What the person wrote, without the bot's name. Several quick messages are a line each."""
    person: Person
    now: datetime
    norm: Literal["obligation", "permission", "prohibition"] = "obligation"
    addressed: bool = False
    attachments: Sequence[Attachment] = ()
    chosen: str | None = None
    """The value of the button that was pressed, if that is what this turn answers."""
    handed_from: str | None = None
    candidates: Sequence[str] = ()
    """For the fallback bot: the bots between which the hub could not choose, likeliest first."""
    history: Sequence[Said] = ()
    colleagues: Mapping[str, Colleague] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    """This bot's data for this conversation."""
    shared: dict[str, Any] = field(default_factory=dict)
    """Data for this conversation that every bot can read and write."""
    memory: dict[str, Any] = field(default_factory=dict)
    """This bot's data for this person. It outlives conversations, so bookings belong here."""

    replies: list[Content] = field(default_factory=list, init=False)
    acts: list[Act] = field(default_factory=list, init=False)
    handing_off: HandOff | None = field(default=None, init=False)
    max_messages: int = MAX_MESSAGES
    on_message: Callable[[], object] | None = field(default=None, repr=False)
    _question: str | None = field(default=None, init=False, repr=False)

    def say(self, text: str, *, choices: Sequence[str | Choice] = ()) -> None:
        """Send a Markdown message. It goes out as soon as the handler waits for something, or returns."""
        if not isinstance(text, str):
            raise TypeError(f"a reply must be a string, not {type(text).__name__}")
        if not (text := without_marker(text)):
            return
        if len(self.replies) >= self.max_messages:
            raise RunawayTurn(f"more than {self.max_messages} messages in one turn")
        if len(choices) > MAX_CHOICES:
            raise ValueError(f"a message may offer at most {MAX_CHOICES} choices")
        buttons = tuple(Choice(each, each) if isinstance(each, str) else each for each in choices)
        self.replies.append(Content(text.strip("\n").rstrip(), choices=buttons))
        if self.on_message:
            self.on_message()

    def ask(self, question: str, *, after: str = "", choices: Sequence[str | Choice] = ()) -> None:
        """Send a question, with `after` in front of it, and stay mid-task until the person answers."""
        question = without_marker(question)
        self.say(f"{after}\n{question}" if "\n" in after else f"{after} {question}".strip(), choices=choices)
        self._question = question

    def act(self, intent: str, slot: str | None = None, value: str | None = None) -> None:
        """Declare what this turn does. Optional: only the simulator reads it."""
        self.acts.append(Act(intent, slot, value))

    def done(self) -> None:
        """Mark the task as finished, even though the last message is a question ("Anything else?")."""
        self._question = ""

    def hand_off(self, bot: str, text: str | None = None) -> None:
        """Give the next turn to another bot, which gets `text` or else the person's own words."""
        self.handing_off = HandOff(bot, self.text if text is None else text)

    @property
    def messages(self) -> list[str]:
        """The text of each reply so far."""
        return [reply.text for reply in self.replies]

    @property
    def question(self) -> str:
        """What the bot is waiting to hear. Empty when it is not mid-task."""
        if self._question is not None:
            return self._question
        last = self.replies[-1] if self.replies else Content()
        return closing_question(last.text) or (last.text if last.choices else "")

    @question.setter
    def question(self, question: str) -> None:
        self._question = without_marker(question)

    @property
    def declined(self) -> bool:
        return not self.replies and not self.handing_off
