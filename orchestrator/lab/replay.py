"""Puts a log through the decision code.

What came earlier is taken from the log. In a closed loop it is taken from our own choices: where
they differ from the log's, the logged answers never happen, and the bot that we chose takes the
floor with an empty reply, since nobody knows what it would have said. People say what they said.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bots.content import Content
from bots.turn import closing_question
from orchestrator.config.config import Config
from orchestrator.lab.logs import Entry, Log
from orchestrator.turns.addressing import normal
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decide import Decider
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Author, Line, Message, Place
from orchestrator.turns.probes import Standing
from orchestrator.turns.transitions import (
    Answered,
    Event,
    Finished,
    Heard,
    Probed,
    Ruled,
    Settled,
    advance,
    advance_standing,
)


@dataclass(frozen=True, slots=True)
class Step:
    """One person's message: what we would do, and what the log shows."""

    conversation: str | int
    index: int
    decision: Decision
    expected: str | None
    """The registered bot that answered in the log, or None for silence."""
    confirmed: bool
    before: Conversation
    """The person's conversation as the message found it."""


def replay(log: Log, decider: Decider, config: Config, *, closed_loop: bool = False) -> Iterator[Step]:
    authors = [_author(entry, config) for entry in log.messages]
    answers = {index: asked for index, asked in log.answered().items() if authors[index].role == "bot"}
    first_answers = {asked: index for index, asked in reversed(answers.items())}
    place, channel = Place("log", "", str(log.id)), _Channel(decider, config)
    followed: dict[int, Decision] = {}  # the decisions whose logged answers happen

    def happens(index: int) -> bool:
        return index not in answers or answers[index] in followed

    for index, (entry, author) in enumerate(zip(log.messages, authors, strict=True)):
        if author.role == "person":
            target = entry.reply_to
            replied_to = authors[target] if target is not None and happens(target) else None
            message = Message(place, str(index), author, Content(entry.text), entry.at)
            before, decision = channel.decide(message, replied_to)
            expected = authors[first_answers[index]].id if index in first_answers else None
            yield Step(log.id, index, decision, expected, entry.confirmed, before)
            if not closed_loop or decision.bot == expected:
                followed[index] = decision
            elif bot := decision.bot:
                channel.answer(decision, f"{index}+", Author(bot, bot, "bot"), "", entry.at, first=True)
        elif index not in answers:
            channel.hear(Line(str(index), author, entry.text, entry.at))
        elif happens(index):
            first = first_answers[answers[index]] == index
            channel.answer(followed[answers[index]], str(index), author, entry.text, entry.at, first=first)


def strangers(log: Log, config: Config) -> set[str]:
    """The bots that speak in a log and are not in the config. Their answers count as silence."""
    authors = (_author(entry, config) for entry in log.messages if entry.role == "bot")
    return {author.name for author in authors if author.role == "app"}


class _Channel:
    """What the hub would remember."""

    def __init__(self, decider: Decider, config: Config) -> None:
        self._decider, self._config = decider, config
        self._room = Room()
        self._people: dict[str, tuple[Conversation, Standing]] = {}

    def hear(self, line: Line) -> None:
        self._room = self._room.with_line(line)

    def decide(self, message: Message, replied_to: Author | None) -> tuple[Conversation, Decision]:
        person = message.author.id
        stored, standing = self._people.get(person, (None, Standing()))
        conversation = self._decider.resume(stored, message.at, message.id)
        standing = standing.as_of(message.at, self._config.probes)
        decision = self._decider.decide(message, conversation, self._room, standing, replied_to)
        self._people[person] = conversation, standing
        self._apply(person, Heard(decision))
        if decision.bot and decision.settlement:
            self._apply(person, Settled(decision.settlement, decision.bot, message.at))
            self._apply(person, Finished(decision, decision.settlement == "dismiss"))
        self.hear(Line(message.id, message.author, message.text, message.at))
        return conversation, decision

    def answer(
        self, decision: Decision, line_id: str, bot: Author, text: str, at: float | None, *, first: bool
    ) -> None:
        person = decision.message.author.id
        if not decision.probe and not decision.settlement:
            self._apply(person, Answered((decision,), bot.id, text, closing_question(text), at))
            self._apply(person, Finished(decision, answered=True))
        elif decision.probe and first:
            ladder, counter = self._config.members[bot.id].ladder, self._config.probes.counter(decision.probe)
            count = self._people[person][1].next_count(counter, at)
            self._apply(person, Probed(bot.id, counter, count, ladder.colour(ladder.level(count))))
        self._apply(person, Ruled(bot.id, self._decider.after_turn(self._people[person][0], bot.id, None)))
        self.hear(Line(line_id, bot, text, at, person))

    def _apply(self, person: str, event: Event) -> None:
        conversation, standing = self._people[person]
        self._people[person] = advance(conversation, event), advance_standing(standing, event)


def _author(entry: Entry, config: Config) -> Author:
    name = entry.speaker
    if entry.role == "user":
        return Author(normal(name), name)
    key = config.keys_by_name.get(normal(name))
    return Author(key, name, "bot") if key else Author(name, name, "app")
