"""What is remembered between messages: one person's conversation, and the room it takes place in.

Values are immutable, so the hub can try a decision out, and can store or reload them at any moment. A
conversation changes only through `transitions`.
"""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Self, TypeVar

from orchestrator.turns.addressing import normal
from orchestrator.turns.answers import is_bare
from orchestrator.turns.courtesies import asks_for_a_file, is_optional
from orchestrator.turns.messages import HUB, Author, Line, Message
from orchestrator.turns.prediction import Exchange, Request
from orchestrator.turns.scripts import composed

HISTORY = 12
LINES = 30
NAMES = 500
_REMEMBERED_CHARACTERS = 2000

_Said = TypeVar("_Said", Exchange, Line)


def elapsed(since: float | None, now: float | None) -> float:
    """Seconds between two times. Where either is unknown no time has passed, so nothing expires."""
    return 0.0 if since is None or now is None else now - since


@dataclass(frozen=True, slots=True)
class Deferred:
    """A request that waits for the person's leave. A second one in a message first waits its turn."""

    message_id: str
    request: Request
    offered: bool = False
    whole: bool = False
    """It is the whole message, for a bot that asks first."""


@dataclass(frozen=True, slots=True)
class Asked:
    """The person's latest request, which the lines that they type before its answer may continue."""

    bot: str
    at: float | None
    answered: bool = False


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    """Names the bots' data. A thread that carries a conversation on shares its id. Empty once closed."""
    at: float | None = None
    state: str | None = None
    """The state of the rules' automaton. None is its initial state."""
    last_sender: str | None = None
    history: tuple[Exchange, ...] = ()
    floor: str | None = None
    question: str = ""
    partner: str | None = None
    """The bot being talked with: the last to answer, even a probe, until the person turns elsewhere."""
    answered_at: float | None = None
    at_red: bool = False
    """The partner has asked whether to move on or end."""
    deferred: tuple[Deferred, ...] = ()
    suspended: Request | None = None
    """A bot and its question, to come back to once an interjection has been dealt with."""
    quiet_since: float | None = None
    """When the person asked for a human being."""
    asked: Asked | None = None
    files: tuple[str, ...] = ()
    """The ids of messages with no words, whose files go along with the next request."""

    @property
    def mid_task(self) -> bool:
        """The floor needs an answer to go on. An offer such as "Would you like more detail?" does not."""
        return bool(self.question) and not is_optional(self.question)

    @property
    def offer(self) -> Deferred | None:
        """The deferred request that the person has just been asked about."""
        return self.deferred[0] if self.deferred and self.deferred[0].offered else None

    def awaits_files(self, sent_at: float | None) -> bool:
        """The bot being talked with has asked something or asked for a file, or was still at work then."""
        talking, at_work = self.floor and self.floor == self.partner, elapsed(sent_at, self.answered_at) > 0
        return bool(talking and (at_work or self.mid_task or asks_for_a_file(last_reply(self.history))))

    def question_of(self, bot: str) -> str:
        return self.question if self.floor == bot else ""

    def awaits(self, text: str) -> str | None:
        """The bot whose question these words would answer."""
        return self.floor if self.mid_task or (self.question and is_bare(text)) else None

    def without(self, message_id: str) -> tuple[Exchange, ...]:
        """The history, less this message."""
        return tuple([old for old in self.history if old.id != message_id])

    def is_latest_turn(self, post: Message) -> bool:
        """Whether a bot's post is from its latest turn: an old "Yes" must not answer a new question."""
        if post.author.id == HUB:
            return self.offer is not None and self.offer.message_id == post.reply_to
        turns = [old for old in self.history if old.bot == post.author.id]
        if (asked := next((old for old in self.history if old.id == post.reply_to), None)) is None:
            return False
        if asked.bot != post.author.id:  # the turn is still going, came late, or was handed on
            return not turns or (turns[-1].at or 0) < (asked.at or 0)
        return asked.replied_at == turns[-1].replied_at


@dataclass(frozen=True, slots=True)
class Room:
    """The latest messages in a channel or thread, and the names of the people seen there."""

    lines: tuple[Line, ...] = ()
    names: tuple[str, ...] = ()

    def with_line(self, line: Line) -> Self:
        names = self.names
        if line.author.role == "person" and (new := [n for n in _names(line.author) if n not in names]):
            names = (*names, *new)[-NAMES:]
        return type(self)((*self.lines, shortened(line))[-LINES:], names)

    def reworded(self, message_id: str, text: str | None) -> Self:
        lines = (
            replace(line, text=(text or "")[:_REMEMBERED_CHARACTERS]) if line.id == message_id else line
            for line in self.lines
        )
        return replace(self, lines=tuple(line for line in lines if line.text))

    def before(self, message: Message) -> tuple[Line, ...]:
        """What came earlier, and any answer that its author has had while it waited."""
        for at in range(len(self.lines) - 1, -1, -1):
            if self.lines[at].id == message.id:
                return self.lines[:at] + tuple(
                    line for line in self.lines[at:] if line.to == message.author.id
                )
        return self.lines

    def answered_after(self, message: Message) -> bool:
        """Whether its author has had an answer while it waited."""
        later = takewhile(lambda line: line.id != message.id, reversed(self.lines))
        known = any(line.id == message.id for line in self.lines)
        return known and any(line.to == message.author.id for line in later)

    def colleagues(self, of: Author) -> set[str]:
        return set(self.names).difference(_names(of))

    def others(self, than: Author, now: float | None, within_seconds: float) -> list[Line]:
        """What other people have said lately."""
        return [
            line
            for line in self.lines
            if line.author.role == "person"
            and line.author.id != than.id
            and elapsed(line.at, now) <= within_seconds
        ]


def _names(person: Author) -> tuple[str, ...]:
    name = normal(person.name)
    first, _, rest = name.partition(" ")
    return (name, first) if rest else (name,)


def shortened(said: _Said) -> _Said:
    text = composed(said.text[:_REMEMBERED_CHARACTERS])
    return said if text == said.text else replace(said, text=text)


def last_reply(history: tuple[Exchange, ...]) -> str:
    return next((old.reply for old in reversed(history) if old.bot), "")
