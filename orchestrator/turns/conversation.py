"""What is remembered between messages: one person's conversation, and the room it takes place in.

Values are immutable, so the hub can try a decision out, and can store or reload them at any moment.
"""

from dataclasses import replace
from itertools import takewhile
from typing import Self, TypeVar

from bots.turn import closing_question
from orchestrator.turns.addressing import normal
from orchestrator.turns.courtesies import is_optional
from orchestrator.turns.messages import Author, Line, Message
from orchestrator.turns.prediction import Exchange, Request
from orchestrator.turns.scripts import composed
from orchestrator.values import value

HISTORY = 12
LINES = 30
NAMES = 500
_REMEMBERED_CHARACTERS = 2000

_Said = TypeVar("_Said", Exchange, Line)


def elapsed(since: float | None, now: float | None) -> float:
    """Seconds between two times. Where either is unknown no time has passed, so nothing expires."""
    return 0.0 if since is None or now is None else now - since


@value
class Deferred:
    """A second request in a message, waiting until the first is done."""

    message_id: str
    request: Request
    offered: bool = False


@value
class Asked:
    """The person's latest request, which the lines that they type before its answer may continue."""

    bot: str
    at: float | None
    answered: bool = False


@value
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

    @property
    def mid_task(self) -> bool:
        """The floor needs an answer to go on. An offer such as "Would you like more detail?" does not."""
        return bool(self.question) and not is_optional(self.question)

    @property
    def offer(self) -> Deferred | None:
        """The deferred request that the person has just been asked about."""
        return self.deferred[0] if self.deferred and self.deferred[0].offered else None

    def lapsed(self) -> Self:
        return replace(
            self,
            floor=None,
            question="",
            partner=None,
            at_red=False,
            suspended=None,
            asked=None,
            deferred=self._not_yet_offered(),
        )

    def heard(self, exchange: Exchange) -> Self:
        """The person said something other than a probe."""
        return replace(self, history=(*self.without(exchange.id), _shortened(exchange))[-HISTORY:])

    def without(self, message_id: str) -> tuple[Exchange, ...]:
        """The history, less this message."""
        return tuple([old for old in self.history if old.id != message_id])

    def answered(
        self, message_ids: tuple[str, ...], bot: str, reply: str, question: str, at: float | None
    ) -> Self:
        """A bot took its turn, and with it the floor."""
        reply = composed(reply)[-_REMEMBERED_CHARACTERS:]
        return replace(
            self,
            history=tuple(
                [old.with_reply(bot, reply, at) if old.id in message_ids else old for old in self.history]
            ),
            floor=bot,
            question=question,
            partner=bot,
            answered_at=at,
            at_red=False,
            asked=self.asked and Asked(bot, self.asked.at, answered=True),
            deferred=tuple([waiting for waiting in self._not_yet_offered() if waiting.request.bot != bot]),
        )

    def probed(self, bot: str, at: float | None, *, at_red: bool = False) -> Self:
        """A bot answered a probe, which leaves the task and the history as they were."""
        return replace(self, partner=bot, answered_at=at, at_red=at_red)

    def taken_up(self, task: Request) -> Self:
        """Give the floor back to a bot that is still waiting for the answer to its question."""
        return replace(self, floor=task.bot, partner=task.bot, question=task.text, suspended=None)

    def closed(self) -> Self:
        """Forget everything. The next message starts a conversation with a new id."""
        return type(self)("", self.at)

    def in_thread(self, bot: str, question: str, now: float | None) -> Self:
        """Carry on in a thread that was started from one of this bot's answers."""
        if bot == self.floor:
            return replace(self, partner=bot, question=self.question or question, answered_at=now, asked=None)
        last = max((index for index, old in enumerate(self.history) if old.bot == bot), default=-1)
        return replace(
            self.lapsed(),
            history=self.history[: last + 1],
            floor=bot,
            partner=bot,
            question=question,
            answered_at=now,
        )

    def under_own(self, message_id: str, now: float | None, new_id: str) -> Self | None:
        """Carry on in a thread under one of the person's own messages, if a bot answered it."""
        root = next((old for old in self.history if old.id == message_id), None)
        if root is None or root.bot is None:
            return None
        latest = [old for old in self.history if old.bot == root.bot][-1]
        moved_on = bool(question := closing_question(root.reply)) and question != self.question
        if self.floor == root.bot and self.question and latest.reply != root.reply and moved_on:
            # The bot has asked about another request since, which a "yes" here must not confirm.
            return replace(self, id=new_id, question="").in_thread(root.bot, question, now)
        return self.in_thread(root.bot, question, now)

    def reworded(self, message_id: str, text: str | None) -> Self:
        """A message was edited or, with no text, deleted."""
        if text is not None:
            history = tuple(
                replace(old, text=text[:_REMEMBERED_CHARACTERS]) if old.id == message_id else old
                for old in self.history
            )
            return replace(self, history=history)
        return replace(
            self,
            history=self.without(message_id),
            deferred=tuple(waiting for waiting in self.deferred if waiting.message_id != message_id),
        )

    def _not_yet_offered(self) -> tuple[Deferred, ...]:
        return tuple([waiting for waiting in self.deferred if not waiting.offered])


@value
class Room:
    """The latest messages in a channel or thread, and the names of the people seen there."""

    lines: tuple[Line, ...] = ()
    names: tuple[str, ...] = ()

    def with_line(self, line: Line) -> Self:
        names = self.names
        if line.author.role == "person" and (new := [n for n in _names(line.author) if n not in names]):
            names = (*names, *new)[-NAMES:]
        return type(self)((*self.lines, _shortened(line))[-LINES:], names)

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


def _shortened(said: _Said) -> _Said:
    text = composed(said.text[:_REMEMBERED_CHARACTERS])
    return said if text == said.text else replace(said, text=text)
