"""The one place where a conversation changes: `advance` takes it and an event, and returns the next.

The live hub and replay differ only in where the events come from. For each message they are `Resumed`,
`Heard`, then whatever came of it, and last `Finished`.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bots.files import MAX_FILES
from bots.turn import closing_question
from orchestrator.turns.conversation import HISTORY, Asked, Conversation, Deferred, elapsed, shortened
from orchestrator.turns.courtesies import is_greeting
from orchestrator.turns.decision import Decision, Settlement
from orchestrator.turns.expecting import CONTINUATION
from orchestrator.turns.messages import Message
from orchestrator.turns.prediction import Exchange, Request
from orchestrator.turns.probes import Colour, Count, Standing
from orchestrator.turns.rules import PERSON, Ruling
from orchestrator.turns.scripts import composed

QUIET_SECONDS = 3600
_REPLY_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class Resumed:
    """Time has passed, and the config may have changed."""

    now: float | None
    new_id: str
    bots: Collection[str]
    floor_seconds: float
    conversation_seconds: float


@dataclass(frozen=True, slots=True)
class Heard:
    """The person's message has been decided."""

    decision: Decision


@dataclass(frozen=True, slots=True)
class Answered:
    """A bot has taken its turn on one message, or on several that were typed in one breath."""

    decisions: tuple[Decision, ...]
    bot: str
    text: str
    question: str
    at: float | None
    confided: str = ""
    """With what was private, which `text` leaves out."""


@dataclass(frozen=True, slots=True)
class Attached:
    """The person has sent files with no words, and no bot is waiting for them."""

    message: Message


@dataclass(frozen=True, slots=True)
class Supposed:
    """A bot is taken to have the floor without having spoken: in shadow mode, or as it is about to."""

    decision: Decision
    question: str = ""


@dataclass(frozen=True, slots=True)
class FollowedUp:
    """A bot has said more, after its turn or with none."""

    message_id: str | None
    bot: str
    text: str
    at: float | None


@dataclass(frozen=True, slots=True)
class Ruled:
    """The rules have seen a bot's turn."""

    bot: str
    ruling: Ruling


@dataclass(frozen=True, slots=True)
class Probed:
    bot: str
    counter: str
    count: Count
    colour: Colour


@dataclass(frozen=True, slots=True)
class Settled:
    """The hub has answered in a bot's name."""

    how: Settlement
    bot: str
    at: float | None
    offer: Deferred | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    """Every turn that a message was due has ended."""

    decision: Decision
    answered: bool


@dataclass(frozen=True, slots=True)
class ThreadOpened:
    """The person writes in a thread under their own message, or under a bot's answer to them."""

    root: Message
    now: float | None
    new_id: str


@dataclass(frozen=True, slots=True)
class Reworded:
    """A message was edited or, with no text, is to be left out."""

    message_id: str
    text: str | None


@dataclass(frozen=True, slots=True)
class Lapsed:
    """The floor is taken back: its question was never shown, was answered in a thread, or was corrected."""


@dataclass(frozen=True, slots=True)
class Closed:
    """The next message starts a conversation with a new id."""


Event = (
    Resumed | Heard | Attached | Answered | Supposed | FollowedUp | Ruled | Probed | Settled | Finished
    | ThreadOpened | Reworded | Lapsed | Closed
)  # fmt: skip


def advance(conversation: Conversation, event: Event) -> Conversation:
    return _TRANSITIONS[type(event)](conversation, event)


def advance_standing(standing: Standing, event: Event) -> Standing:
    """The same for the person's probe counts, which outlive their conversations."""
    match event:
        case Answered() | Settled(how="go_on"):
            return standing.moved_on()
        case Settled(how="end"):
            return standing.cooled(event.at)
        case Probed(count=count):
            standing = standing.answered(event.counter, count, event.colour)
            return standing.cooled(count.at) if count.at_red else standing
    return standing


def _resumed(old: Conversation, event: Resumed) -> Conversation:
    if not old.id or elapsed(old.at, event.now) > event.conversation_seconds:
        return Conversation(event.new_id, event.now)
    if elapsed(old.quiet_since, event.now) > QUIET_SECONDS:
        old = replace(old, quiet_since=None)
    requests = (old.suspended, old.asked, *(each.request for each in old.deferred))
    named = (old.floor, old.partner, *(each.bot for each in requests if each))
    if not all(bot in event.bots for bot in named if bot):
        return replace(_lapsed(old), deferred=())
    if elapsed(old.answered_at, event.now) > event.floor_seconds:
        return replace(_lapsed(old), asked=old.asked)
    return old


def _heard(old: Conversation, event: Heard) -> Conversation:
    decision, message = event.decision, event.decision.message
    if decision.ignored:
        return old
    if (decision.to_person or not decision.alone) and decision.bot is None:
        old = replace(old, partner=None, at_red=False)
    passed_on = not decision.beside_the_task and not decision.asks_first
    if old.files and passed_on and (decision.bot or decision.to_person):
        old = replace(old, files=())
    asked, history = old.asked, old.history
    if decision.beside_the_task:
        asked = None
    else:
        continues = asked and not asked.answered and decision.prediction.policy == CONTINUATION
        if decision.bot and not continues and not is_greeting(decision.text):
            asked = Asked(decision.bot, message.at)
        exchange = shortened(Exchange(message.id, decision.text, message.at, decision.to_person))
        history = (*old.without(message.id), exchange)[-HISTORY:]
    return replace(
        old, at=message.at, state=decision.ruling.state, last_sender=PERSON, asked=asked, history=history
    )


def _attached(old: Conversation, event: Attached) -> Conversation:
    return replace(old, at=event.message.at, files=(*old.files, event.message.id)[-MAX_FILES:])


def _answered(old: Conversation, event: Answered) -> Conversation:
    lead, bot = event.decisions[0], event.bot
    is_first = not any(each.id == lead.message.id and each.bot for each in old.history)
    waiting = Request(old.floor, old.question) if old.floor and old.mid_task else None
    if is_first and (requests := _further_requests(old, event.decisions)):
        old = replace(old, deferred=(*old.deferred, *requests))
    if lead.interjections:
        if is_first and lead.interjections[-1].then == "resume" and not old.suspended:
            old = replace(old, suspended=waiting)
    elif old.suspended and old.suspended.bot == bot:  # the person came back by themselves
        old = replace(old, suspended=None)
    asked = [each.message.id for each in event.decisions]
    new = _with_floor(old, asked, bot, event.text, event.question, event.at, event.confided)
    if not is_first and waiting and bot in lead.ruling.bots("obligation"):
        # Several bots were named, and the one before this is still waiting for its answer.
        return replace(new, suspended=waiting) if new.mid_task else _taken_up(new, waiting)
    return new


def _further_requests(old: Conversation, decisions: tuple[Decision, ...]) -> list[Deferred]:
    found = {
        request.bot: Deferred(decision.message.id, request)
        for decision in decisions
        for request in decision.prediction.also
        if decision.prediction.bot == decision.bot
        and any(each.id == decision.message.id for each in old.history)  # not deleted since
        and all(each.request.bot != request.bot for each in old.deferred)
    }
    return list(found.values())


def _supposed(old: Conversation, event: Supposed) -> Conversation:
    message, bot = event.decision.message, event.decision.bot
    if bot is None or event.decision.beside_the_task:
        return old
    new = _with_floor(old, [message.id], bot, event.question, event.question, message.at)
    return replace(new, asked=old.asked)


def _followed_up(old: Conversation, event: FollowedUp) -> Conversation:
    """More of a turn may change the bot's question. A later message may ask one, if nobody else has."""
    question = closing_question(event.text)
    if old.floor == event.bot if event.message_id else old.id and question and not old.question:
        return _with_floor(old, [event.message_id], event.bot, event.text, question, event.at)
    return old


def _probed(old: Conversation, event: Probed) -> Conversation:
    """Probing on after red ends the conversation."""
    if event.count.at_red:
        return _closed(old)
    return replace(old, partner=event.bot, answered_at=event.count.at, at_red=event.colour == "red")


def _finished(old: Conversation, event: Finished) -> Conversation:
    """Once no bot needs an answer, go back to an interrupted task, or offer a second request."""
    if old.asked and not old.asked.answered:  # there is nothing to continue
        old = replace(old, asked=None)
    if not event.answered or old.mid_task:
        return old
    if event.decision.interjections and event.decision.interjections[-1].then == "end":
        return _closed(old)
    if old.offer:
        return old
    if old.suspended:
        return _taken_up(old, old.suspended)
    if old.deferred:
        return replace(old, deferred=(replace(old.deferred[0], offered=True), *old.deferred[1:]))
    return old


def _thread_opened(parent: Conversation, event: ThreadOpened) -> Conversation:
    """Shares the parent's id, and so the bots' data, unless the bot has asked something else since."""
    root = event.root
    if root.author.role == "bot":
        bot, question = root.author.id, closing_question(root.text)
        moved_on = not parent.is_latest_turn(root)
    elif (own := next((each for each in parent.history if each.id == root.id), None)) and own.bot:
        bot, question = own.bot, closing_question(own.reply)
        latest = [each for each in parent.history if each.bot == bot][-1]
        moved_on = latest.reply != own.reply and question != parent.question
    elif parent.offer and parent.offer.message_id == root.id:
        return parent
    else:
        return Conversation(event.new_id, event.now)
    if bot != parent.floor:
        last = max((index for index, each in enumerate(parent.history) if each.bot == bot), default=-1)
        parent = replace(_lapsed(parent), history=parent.history[: last + 1], floor=bot)
    elif question and parent.question and moved_on:  # a "yes" here must not confirm the newer question
        parent = replace(parent, id=event.new_id, question="")
    return replace(
        parent, partner=bot, question=parent.question or question, answered_at=event.now, asked=None
    )


def _reworded(old: Conversation, event: Reworded) -> Conversation:
    deferred = tuple(each for each in old.deferred if each.message_id != event.message_id)
    if event.text is None:
        return replace(old, history=old.without(event.message_id), deferred=deferred)
    history = (
        shortened(replace(each, text=event.text)) if each.id == event.message_id else each
        for each in old.history
    )
    return replace(old, history=tuple(history), deferred=deferred)


def _with_floor(
    old: Conversation,
    asked: Collection[str | None],
    bot: str,
    reply: str,
    question: str,
    at: float | None,
    confided: str = "",
) -> Conversation:
    reply, confided = composed(reply)[-_REPLY_CHARACTERS:], confided[-_REPLY_CHARACTERS:]
    return replace(
        old,
        history=tuple(
            [each.with_reply(bot, reply, at, confided) if each.id in asked else each for each in old.history]
        ),
        floor=bot,
        question=question,
        partner=bot,
        answered_at=at,
        at_red=False,
        asked=old.asked and Asked(bot, old.asked.at, answered=True),
        deferred=tuple([each for each in old.deferred if not each.offered and each.request.bot != bot]),
    )


def _taken_up(old: Conversation, task: Request) -> Conversation:
    return replace(old, floor=task.bot, partner=task.bot, question=task.text, suspended=None)


def _lapsed(old: Conversation, _: object = None) -> Conversation:
    deferred = tuple(each for each in old.deferred if not each.offered)
    return replace(
        old,
        floor=None,
        question="",
        partner=None,
        at_red=False,
        suspended=None,
        asked=None,
        deferred=deferred,
    )


def _closed(old: Conversation, _: object = None) -> Conversation:
    return Conversation("", old.at)


def _talking_on(old: Conversation, event: Settled) -> Conversation:
    return replace(old, partner=event.bot, answered_at=event.at, at_red=False)


def _offered(old: Conversation, event: Settled) -> Conversation:
    """It takes the place of an earlier offer, and lapses as a floor does."""
    waiting = (each for each in old.deferred if not each.offered and each.request.bot != event.bot)
    offer = [event.offer] if event.offer else []
    return replace(old, deferred=(*offer, *waiting), answered_at=event.at, at_red=False)


_SETTLEMENTS: Mapping[Settlement, Callable[[Conversation, Settled], Conversation]] = {
    "start_over": _closed,
    "cancel": _closed,
    "end": _closed,
    "last_word": _closed,
    "change_topic": _lapsed,
    "get_a_person": lambda old, event: replace(_lapsed(old), quiet_since=event.at or 0.0),
    "what_can_you_do": _talking_on,
    "aside": _talking_on,
    "go_on": _talking_on,
    "offer": _offered,
    "dismiss": lambda old, _: replace(old, deferred=old.deferred[1:]),
}

_TRANSITIONS: Mapping[type, Callable[[Conversation, Any], Conversation]] = {
    Resumed: _resumed,
    Heard: _heard,
    Attached: _attached,
    Answered: _answered,
    Supposed: _supposed,
    FollowedUp: _followed_up,
    Ruled: lambda old, event: replace(old, state=event.ruling.state, last_sender=event.bot),
    Probed: _probed,
    Settled: lambda old, event: _SETTLEMENTS[event.how](old, event),
    Finished: _finished,
    ThreadOpened: _thread_opened,
    Reworded: _reworded,
    Lapsed: _lapsed,
    Closed: _closed,
}
