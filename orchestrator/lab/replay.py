"""Puts a log through the decision code.

What came earlier is taken from the log. In a closed loop it is taken from our own choices: where
they differ from the log's, the logged answers never happen, and the bot that we chose takes the
floor with an empty reply, since nobody knows what it would have said. People say what they said.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from bots.content import Content, Quote
from bots.turn import closing_question
from orchestrator.config.config import Config
from orchestrator.lab.logs import Entry, Log, Notice
from orchestrator.turns.addressing import normal
from orchestrator.turns.built_ins import START_OVER
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decide import Decider
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import HUB, Author, Line, Message, Place
from orchestrator.turns.prediction import Adviser, Prediction
from orchestrator.turns.probes import OFF_TOPIC, Standing
from orchestrator.turns.stopping import STOPPED
from orchestrator.turns.transitions import (
    Answered,
    Closed,
    Event,
    Finished,
    Heard,
    Lapsed,
    Probed,
    Reworded,
    Ruled,
    Settled,
    Supposed,
    advance,
    advance_standing,
)

_HUB = Author(HUB, HUB, "bot")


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


@dataclass(slots=True)
class _Turn:
    """A message, the lines that were joined to it, and the answers that have not yet taken effect."""

    entry: Entry
    before: Conversation
    decisions: list[Decision]
    key: tuple[str, str]
    """Its conversation's thread and person."""
    answers: list[tuple[str, Entry]] = field(default_factory=list)
    begun: bool = False


def replay(
    log: Log, decider: Decider, config: Config, *, closed_loop: bool = False, adviser: Adviser | None = None
) -> Iterator[Step]:
    channel = _Channel(decider, config, adviser)
    carried_on = log.thread and log.earlier and all(each.details.repeats is None for each in log.messages)
    earlier = Log(id=f"before {log.id}", messages=log.earlier, thread=bool(carried_on))
    decided = {step.index: step for step in _play(earlier, channel, config, closed_loop=False)}
    repeated = {
        index: (f"{earlier.id}/{entry.details.repeats}", decided.get(entry.details.repeats))
        for index, entry in enumerate(log.messages)
        if entry.details.repeats is not None
    }
    return _play(log, channel, config, closed_loop=closed_loop, repeated=repeated)


def _play(
    log: Log,
    channel: "_Channel",
    config: Config,
    *,
    closed_loop: bool,
    repeated: dict[int, tuple[str, Step | None]] | None = None,
) -> Iterator[Step]:
    """`repeated` has the id of each message that the channel has had already, and a person's step."""
    repeated = repeated or {}
    authors = [_author(entry.speaker, entry.role, config) for entry in log.messages]
    ids = [repeated[index][0] if index in repeated else f"{log.id}/{index}" for index in range(len(authors))]
    answers = {index: asked for index, asked in log.answered().items() if authors[index].role == "bot"}
    first_answers = {asked: index for index, asked in reversed(answers.items()) if authors[index].id != HUB}
    place = Place("log", "", log.channel, "thread" if log.thread else "")
    followed: set[int] = set()  # the messages whose logged answers happen

    def happens(index: int) -> bool:
        return index not in answers or answers[index] in followed

    for index, (entry, author) in enumerate(zip(log.messages, authors, strict=True)):
        target = entry.reply_to
        message = _message(place, ids[index], author, entry, config, None if target is None else ids[target])
        expected = authors[first_answers[index]].id if index in first_answers else None
        if index in repeated or entry.details.starts_thread:
            channel.open_thread(message, None if index not in answers else authors[answers[index]].id)
            if notice := entry.details.thread_under:
                channel.open_thread(
                    Message(place, message.id, _HUB, Content(notice.text), notice.at), author.id
                )
            if index in repeated and (step := repeated[index][1]):
                followed.add(index)
                yield Step(log.id, index, step.decision, expected, entry.confirmed, step.before)
        elif author.role == "person":
            replied_to = authors[target] if target is not None and happens(target) else None
            if entry.details.reply_to_speaker:
                replied_to = _replied_to(entry.details.reply_to_speaker, config)
            if target is not None and authors[target].role != "bot":
                quotes = (Quote(authors[target].name, log.messages[target].text), *message.content.quotes)
                message = replace(message, content=replace(message.content, quotes=quotes))
            before, decision = channel.decide(message, entry, replied_to)
            yield Step(log.id, index, decision, expected, entry.confirmed, before)
            if not closed_loop or decision.bot == expected or entry.details.joined:
                followed.add(index)
            elif bot := decision.bot:
                unknown = Entry(speaker=bot, role="bot", text="", at=entry.at)
                channel.answer(message.id, f"{message.id}+", Author(bot, bot, "bot"), unknown)
        elif index not in answers:
            channel.hear(Line(message.id, author, entry.text, entry.at))
        elif happens(index):
            channel.answer(ids[answers[index]], message.id, author, entry)


def strangers(log: Log, config: Config) -> set[str]:
    """The bots that speak in a log and are not in the config. Their answers count as silence."""
    authors = (_author(entry.speaker, entry.role, config) for entry in log.messages if entry.role == "bot")
    return {author.name for author in authors if author.role == "app"}


class _Channel:
    """What the hub would remember. A turn takes effect when its person next writes, and so is whole."""

    def __init__(self, decider: Decider, config: Config, adviser: Adviser | None) -> None:
        self._decider, self._config, self._adviser = decider, config, adviser
        self._room = Room()
        self._root: tuple[Message, str] | None = None
        """In a thread, its first message and the person whose conversation it may carry on."""
        self._conversations: dict[tuple[str, str], Conversation] = {}
        self._standings: dict[str, Standing] = {}
        self._turns: dict[str, _Turn] = {}
        self._open: dict[str, dict[str, _Turn]] = {}
        """By person, and then by message."""
        self._notices: list[tuple[Notice, str]] = []

    def open_thread(self, root: Message, answered: str | None) -> None:
        self._root = root, answered or root.author.id
        self._room = Room().with_line(Line.of(root, answered))
        turn = self._turns.get(root.id)
        self._notices = []
        if turn and turn.entry.details.opens_thread:
            self._notices = [(notice, root.author.id) for notice in turn.entry.details.notices]

    def hear(self, line: Line) -> None:
        self._post_notices(line.at)
        self._room = self._room.with_line(line)

    def decide(
        self, message: Message, entry: Entry, replied_to: Author | None
    ) -> tuple[Conversation, Decision]:
        person = message.author.id
        if entry.details.stops:
            self.hear(Line.of(message))
            ruling = self._decider.rules.silence(STOPPED.rule, STOPPED.reason, None)
            return Conversation(""), Decision(message, message.text, ruling, Prediction(None))
        turn = next(reversed(self._open.get(person, {}).values()), None) if entry.details.joined else None
        if turn:
            key, conversation = turn.key, turn.before
            question = conversation.question_of(turn.decisions[0].bot or "")
            for last in turn.decisions:
                conversation = advance(advance(conversation, Heard(last)), Supposed(last, question))
        else:
            for each in self._open.pop(person, {}).values():
                self._conclude(each)
            key = message.id if entry.details.opens_thread else self._root[0].id if self._root else "", person
            conversation = self._conversations[key] = self._resumed(key, message, entry)
        self._post_notices(message.at, person if entry.details.waited else None)
        to_hub = message.to_hub or replied_to == _HUB  # its notices have no id to reply to
        self._room = self._room.with_line(replace(Line.of(message), to_hub=to_hub))
        if entry.details.waited:
            lines = sorted(self._room.lines, key=lambda each: each.at or 0)
            self._room = replace(self._room, lines=tuple(lines))
        standing = self._standings.get(person, Standing()).as_of(message.at, self._config.probes)
        if (cooling := entry.details.cooling) not in (None, standing.cooling):
            standing = replace(standing, cooling=bool(cooling), cooling_since=message.at)
        decision = self._decider.decide(
            message, conversation, self._room, standing, replied_to, adviser=self._adviser
        )
        self._standings[person] = standing
        self._apply(key, Heard(decision))
        if turn:
            turn.decisions.append(decision)
        else:
            turn = self._turns[message.id] = _Turn(entry, conversation, [decision], key)
            self._open[person] = {message.id: turn}
        if not entry.details.opens_thread:
            self._notices += [(notice, person) for notice in entry.details.notices]
        return conversation, decision

    def answer(self, asked: str, line_id: str, bot: Author, entry: Entry) -> None:
        turn = self._turns.get(asked)
        if turn is None or (turn.entry.details.outcomes and not entry.text):  # it only states a label
            return
        thread, person = turn.key
        if not entry.details.late:
            turn.answers.append((bot.id, entry))
            self._open.setdefault(person, {})[asked] = turn
        if self._root or not thread:
            self.hear(Line(line_id, bot, entry.text, entry.at, person))

    def _post_notices(self, now: float | None, waited_for_by: str | None = None) -> None:
        pending, self._notices = self._notices, []
        for notice, person in sorted(pending, key=lambda each: each[0].at):
            if now is None or notice.at <= now or person == waited_for_by:
                self._room = self._room.with_line(Line("", _HUB, notice.text, notice.at, person))
            else:
                self._notices.append((notice, person))

    def _resumed(self, key: tuple[str, str], message: Message, entry: Entry) -> Conversation:
        stored, person = self._conversations.get(key), message.author.id
        if stored is None and self._root and self._root[1] == person:
            parent = self._conversations.get(("", person))
            return self._decider.resume(parent, message.at, message.id, thread_under=self._root[0])
        if stored and entry.details.afresh:
            stored = advance(stored, Closed())
        elif stored and stored.question_of(entry.details.answered_in_thread or ""):
            stored = advance(stored, Lapsed())
        return self._decider.resume(stored, message.at, message.id)

    def _conclude(self, turn: _Turn) -> None:
        """The events that `hub.responder` makes of a turn, from what the log shows of it."""
        key, lead, outcomes = turn.key, turn.decisions[0], dict(turn.entry.details.outcomes)
        spoken = [(bot, entry) for bot, entry in turn.answers if bot != HUB]
        over, first = bool(turn.answers or outcomes), not turn.begun
        turn.answers, turn.begun, answered = [], True, False
        kept_quiet = turn.before.quiet_since is not None and START_OVER not in lead.interjections
        answered_unasked = lead.asks_first and spoken  # the log is from before the bot asked first
        if lead.bot and lead.settlement and not lead.probe and not answered_unasked:
            if first and not kept_quiet and not outcomes:
                self._apply(key, Settled(lead.settlement, lead.bot, lead.message.at, lead.offer))
                self._rule_on(key, lead.bot)
                answered = lead.settlement == "dismiss"
            over = first
        elif spoken and (lead.probe or spoken[0][1].details.probe_level):
            if first:
                self._probed(turn, *spoken[0])
            if lead.probe:
                self._rule_on(key, spoken[-1][0])
        elif outcomes == {lead.bot: "declined"} and lead.off_topic:
            self._apply(key, Reworded(lead.message.id, None))
        else:
            answered = self._answered(turn, spoken, outcomes)
        if over or (first and kept_quiet):
            self._apply(key, Finished(lead, answered))

    def _answered(self, turn: _Turn, spoken: list[tuple[str, Entry]], outcomes: dict[str, str]) -> bool:
        lead, answered = turn.decisions[0], False
        together = tuple([each for each in turn.decisions if each.bot == lead.bot])
        said = [(bot, [entry for _, entry in run]) for bot, run in groupby(spoken, key=lambda each: each[0])]
        for index, (bot, entries) in enumerate(said):
            last, text = entries[-1], "\n".join([each.text for each in entries])
            question = (
                closing_question(last.text) if last.details.waits_for is None else last.details.waits_for
            )
            self._apply(turn.key, Answered(together, bot, text, question, last.at))
            if answered := outcomes.get(bot, "answered") == "answered":
                successor = said[index + 1][0] if said[index + 1 :] else None
                self._rule_on(turn.key, bot, None if successor in lead.addressed else successor)
        return answered

    def _probed(self, turn: _Turn, bot: str, entry: Entry) -> None:
        lead, ladder = turn.decisions[0], self._config.members[bot].ladder
        if not lead.probe:
            self._apply(turn.key, Reworded(lead.message.id, None))
        counter = self._config.probes.counter(lead.probe or OFF_TOPIC)
        count = self._standings[turn.key[1]].next_count(counter, lead.message.at)
        level = entry.details.probe_level or ladder.level(count)
        if entry.details.probe_level and level != list(ladder.levels)[-1]:  # they had moved on elsewhere
            count = replace(count, at_red=False)
        self._apply(turn.key, Probed(bot, counter, count, ladder.colour(level)))

    def _rule_on(self, key: tuple[str, str], bot: str, hand_off: str | None = None) -> None:
        self._apply(key, Ruled(bot, self._decider.after_turn(self._conversations[key], bot, hand_off)))

    def _apply(self, key: tuple[str, str], event: Event) -> None:
        self._conversations[key] = advance(self._conversations[key], event)
        self._standings[key[1]] = advance_standing(self._standings[key[1]], event)


def _message(
    place: Place, id: str, author: Author, entry: Entry, config: Config, reply_to: str | None
) -> Message:
    bots = [config.members.get(name) for name in entry.details.mentioned]
    people = tuple([next(iter(bot.profile.accounts), "") if bot else "" for bot in bots])
    quotes = tuple([Quote(*each) for each in entry.details.quotes])
    content = Content(entry.text, quotes=quotes, chosen=entry.details.chosen)
    return Message(place, id, author, content, entry.at, reply_to, people, entry.details.to_hub)


def _replied_to(name: str, config: Config) -> Author:
    author = _author(name, "bot", config)
    return author if author.role == "bot" else _author(name, "user", config)


def _author(name: str, role: str, config: Config) -> Author:
    if role == "user":
        return Author(normal(name), name)
    if key := config.keys_by_name.get(normal(name)):
        return Author(key, name, "bot")
    return _HUB if normal(name) == HUB else Author(name, name, "app")
