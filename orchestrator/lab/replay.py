"""Puts a log through the decision code. What came earlier is taken from the log, not from our choices."""

from collections.abc import Iterator
from dataclasses import dataclass

from bots.turn import closing_question
from orchestrator.config import Config
from orchestrator.lab.logs import Log
from orchestrator.turns.addressing import normal
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decide import Decider, Decision, after_message, after_probe
from orchestrator.turns.messages import Author, Line, Message, Place
from orchestrator.turns.probes import Standing


@dataclass(frozen=True, slots=True)
class Step:
    """One person's message: what we would do, and what the log shows."""

    conversation: str | int
    index: int
    decision: Decision
    expected: str | None
    """The registered bot that answered in the log, or None for silence."""
    confirmed: bool


def replay(log: Log, decider: Decider, config: Config) -> Iterator[Step]:
    authors = [_author(entry.speaker, entry.role, config.keys_by_name) for entry in log.messages]
    answers = {index: asked for index, asked in log.answered().items() if authors[index].role == "bot"}
    first_answers = {asked: index for index, asked in reversed(answers.items())}
    place, room = Place("log", "", str(log.id)), Room()
    conversations: dict[str, Conversation] = {}
    standings: dict[str, Standing] = {}
    decisions: dict[int, Decision] = {}

    for index, (entry, author) in enumerate(zip(log.messages, authors, strict=True)):
        person = authors[answers[index]].id if index in answers else None
        if author.role == "person":
            message = Message(place, str(index), author, entry.text, entry.at)
            conversation = decider.resume(conversations.get(author.id), entry.at, message.id)
            standing = standings.get(author.id, Standing()).as_of(entry.at, config.probes)
            replied_to = None if entry.reply_to is None else authors[entry.reply_to]
            decisions[index] = decider.decide(message, conversation, room, standing, replied_to)
            conversations[author.id] = after_message(conversation, decisions[index])
            standings[author.id] = standing
            expected = authors[first_answers[index]].id if index in first_answers else None
            yield Step(log.id, index, decisions[index], expected, entry.confirmed)
        elif person is not None:
            decision, conversation, standing = (
                decisions[answers[index]],
                conversations[person],
                standings[person],
            )
            if decision.answer == "end":
                conversation, standing = conversation.closed(), standing.cooled(entry.at)
            elif not decision.probe:
                asked, question = (decision.message.id,), closing_question(entry.text)
                conversation = conversation.answered(asked, author.id, entry.text, question, entry.at)
                standing = standing.moved_on()
            elif first_answers[answers[index]] == index:
                ladder, counter = config.members[author.id].ladder, config.probes.counter(decision.probe)
                count = standing.next_count(counter, entry.at)
                colour = ladder.colour(ladder.level(count))
                conversation, standing = after_probe(
                    conversation, standing, author.id, counter, count, colour
                )
            conversations[person], standings[person] = (
                decider.after_turn(conversation, author.id, None)[0],
                standing,
            )
        room = room.with_line(Line(str(index), author, entry.text, entry.at, person))


def _author(speaker: str, role: str, keys: dict[str, str]) -> Author:
    if role == "user":
        return Author(normal(speaker), speaker)
    key = keys.get(normal(speaker))
    return Author(key, speaker, "bot") if key else Author(speaker, speaker, "app")
