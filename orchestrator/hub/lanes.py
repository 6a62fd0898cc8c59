"""Keeps each person's messages in order. A lane is one task, and exists only while it has work."""

import asyncio
import logging
from bisect import insort
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

from orchestrator.hub import wording
from orchestrator.hub.buttons import overtaken
from orchestrator.hub.classifying import with_classifier
from orchestrator.hub.faults import fault
from orchestrator.hub.history import History
from orchestrator.hub.ledger import Ledger, Seat
from orchestrator.hub.round import Round
from orchestrator.hub.services import Services
from orchestrator.hub.tasks import Tasks
from orchestrator.hub.thinker import Thinker
from orchestrator.hub.threads import carried_on, close_parents_question
from orchestrator.store import writes
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE, patiently
from orchestrator.store.records import Reply, conversation_key, stable_id
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.decide import Decision, after_message
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

MAX_WAITING = 200
MAX_WAITING_IN_CHANNEL = 2000
MAX_WAITING_IN_ALL = 10_000
_ASSURED_IN_CHANNEL = 20
"""Room that a channel has even when floods elsewhere have filled the hub."""
_MAX_JOINED = 20
_AT = attrgetter("at")


@dataclass(slots=True)
class _Waiting:
    message: Message
    place: Place
    """Where it is to be answered."""
    at: float
    edited: bool = False


@dataclass(slots=True)
class _Lane:
    waiting: deque[_Waiting] = field(default_factory=deque)
    leftovers: deque[tuple[Reply, int] | Message] = field(default_factory=deque)
    """From before a restart: replies to finish posting, and messages whose turn was cut off."""
    taken: list[_Waiting] = field(default_factory=list)
    """Being decided, but not yet acted on."""
    answering_in: Place | None = None
    counted: int = 0

    def answer_in(self, place: Place) -> None:
        """What was typed in the same breath goes to the same new thread, if there is one."""
        self.answering_in = place
        for item in self.waiting:
            if item.place != item.message.place:
                item.place = place


class Lanes:
    def __init__(self, services: Services, open_for_turns: Callable[[Place], bool]) -> None:
        self._open_for_turns = open_for_turns
        self._services = services
        self._history = History(services)
        self._lanes: dict[str, _Lane] = {}
        self._thinker = Thinker()
        self._crowds: Counter[str] = Counter()
        """How many messages are waiting in each channel."""
        self._crowd = 0
        self.tasks = Tasks()

    def switch_to(self, services: Services) -> None:
        self._services = services

    def add(self, message: Message, *, edited: bool = False) -> bool:
        """Queue a stored message. False if too many are waiting already."""
        place = message.place
        room = MAX_WAITING_IN_CHANNEL if self._crowd < MAX_WAITING_IN_ALL else _ASSURED_IN_CHANNEL
        if self._crowds[place.channel] >= room or len((lane := self._lane(message)).waiting) >= MAX_WAITING:
            return False
        if (elsewhere := self._services.channels.answer_place(message)) != place:
            place = lane.answering_in or elsewhere
        # A platform can deliver out of order, and whatever is still waiting can be put right.
        insort(
            lane.waiting,
            _Waiting(message, place, self._services.clock.now() if edited else message.at or 0, edited),
            key=_AT,
        )
        self._recount(lane, message.place)
        return True

    def add_leftover(self, leftover: tuple[Reply, int] | Message) -> None:
        self._lane(leftover if isinstance(leftover, Message) else leftover[0].message).leftovers.append(
            leftover
        )

    def reword(self, message: Message) -> bool:
        """Change a message that is still waiting. False if it no longer is."""
        lane = self._lanes.get(conversation_key(message.place, message.author.id))
        found = (
            [item for item in (*lane.taken, *lane.waiting) if item.message.id == message.id] if lane else []
        )
        for item in found:
            item.message = message
        return bool(found)

    def close(self) -> None:
        self._thinker.close()

    def _lane(self, message: Message) -> _Lane:
        key, place = conversation_key(message.place, message.author.id), message.place
        if key not in self._lanes:
            lane = self._lanes[key] = _Lane()
            task = self.tasks.spawn(self._drain(key, place, lane), place)
            task.add_done_callback(lambda _: self._end(key, place, lane))  # it may be cancelled unstarted
        return self._lanes[key]

    def _end(self, key: str, place: Place, lane: _Lane) -> None:
        if self._lanes.get(key) is lane:
            del self._lanes[key]
            lane.waiting.clear()
            self._recount(lane, place)

    def _recount(self, lane: _Lane, place: Place) -> None:
        more, lane.counted = len(lane.waiting) - lane.counted, len(lane.waiting)
        self._crowd += more
        self._crowds[place.channel] += more
        if not self._crowds[place.channel]:
            del self._crowds[place.channel]

    async def _drain(self, key: str, place: Place, lane: _Lane) -> None:
        try:
            while lane.leftovers or (lane.waiting and self._open_for_turns(place)):
                try:
                    await (
                        self._finish(lane.leftovers.popleft()) if lane.leftovers else self._serve_next(lane)
                    )
                except Exception as error:
                    log.error("Work in %s could not be finished: %s", place.channel, fault(error))
                self._recount(lane, place)
                lane.answering_in = None
        finally:
            self._end(key, place, lane)

    async def _finish(self, leftover: tuple[Reply, int] | Message) -> None:
        if isinstance(leftover, Message):
            await self._give_up(leftover, wording.INTERRUPTED)
        else:
            await self._services.outbox.deliver(leftover[0], resume_at=leftover[1])

    async def _serve_next(self, lane: _Lane) -> None:
        lane.taken = [item := lane.waiting.popleft()]
        try:
            await self._serve(item, lane)
        except Exception as error:
            taken, lane.taken = lane.taken, []
            if taken and isinstance(error, UNAVAILABLE):  # nothing has been done about them yet
                lane.waiting.extendleft(reversed(taken))
                await asyncio.sleep(RETRY_SECONDS)
                return
            log.error(
                "Message %s in %s could not be handled: %s", item.message.id, item.place.channel, fault(error)
            )
            lane.waiting.extendleft(reversed(taken[1:]))
            await self._give_up(item.message, wording.HUB_FAULT if lane.answering_in else None)

    async def _serve(self, item: _Waiting, lane: _Lane) -> None:
        services, message = self._services, item.message
        if item.edited and await self._was_answered(message):
            return
        if not message.text and not message.to_hub:
            reason = writes.unanswered(message, "no-text", "the message has no text", services.clock.now())
            await services.store.commit([reason, writes.progress(message, None)])
            services.floor.decided(message, set())
            return
        seat = await Seat.take(services, message, item.place)
        async with seat.stored.claim:  # in a channel that answers in threads, two lanes can meet in one
            stored = seat.stored.value or await carried_on(services, message)
            seat.conversation = services.decider.resume(stored, message.at, stable_id(message))
            if message.chosen is not None and await overtaken(services, message, seat.conversation):
                await self._give_up(message, wording.CHOICE_GONE, "the bot has asked something else since")
                return
            lead = await self._decide(services, message, seat, seat.conversation)
            if lead.bot:
                lane.answer_in(item.place)
            decisions = [lead]
            await self._join_waiting(services, decisions, lane, seat)
            history = await self._history.before(message, seat.room.value, in_full=bool(lead.bot))
            taken, lane.taken = lane.taken, []
            if any(
                each.message is not decision.message for each, decision in zip(taken, decisions, strict=True)
            ):
                lane.waiting.extendleft(reversed(taken))  # edited or deleted meanwhile, so decide again
                return
            await Round(Ledger(services, seat, message), decisions, history).run()
        if message.place.thread and lead.bot and not lead.beside_the_task:
            await close_parents_question(services, seat, message.author.id, lead.bot)

    async def _was_answered(self, message: Message) -> bool:
        """A turn that left nothing but a decline does not count."""
        store = self._services.store
        earlier = await store.explain(message.place, message.id)
        return bool(earlier and earlier.bot and (not earlier.events or await store.replies_to(message)))

    async def _join_waiting(
        self, services: Services, decisions: list[Decision], lane: _Lane, seat: Seat
    ) -> None:
        """Add what else the person has typed, for as long as it is for the same bot or for nobody."""
        bot, conversation = _sole_bot(decisions[0]), seat.conversation
        if bot is None or services.config.members[bot].self_hosted:
            return
        question = conversation.question if conversation.floor == bot else ""
        while lane.waiting and len(decisions) < _MAX_JOINED:
            item, last = lane.waiting[0], decisions[-1]
            if item.edited or not item.message.text or item.place != seat.place:
                return
            conversation = after_message(conversation, last)
            if last.bot:  # suppose that the bot has the floor, as it soon will
                supposed = conversation.answered((last.message.id,), bot, question, question, last.message.at)
                conversation = replace(supposed, asked=conversation.asked)
            decision = await self._decide(services, item.message, seat, conversation)
            if decision.message is not item.message or (decision.bot and _sole_bot(decision) != bot):
                return
            if decision.bot is None and not decision.to_person:
                return  # it may well be for the bot once its answer is known
            decisions.append(decision)
            lane.taken.append(lane.waiting.popleft())

    async def _decide(
        self, services: Services, message: Message, seat: Seat, conversation: Conversation
    ) -> Decision:
        replied_to = None
        if message.reply_to:
            known = [line.author for line in seat.room.value.lines if line.id == message.reply_to]
            stored = None if known else await services.store.message(message.place, message.reply_to)
            replied_to = known[0] if known else stored.message.author if stored else None
        standing = seat.standing.value.as_of(message.at, services.config.probes)
        decider, controls = services.decider_for(seat.place), services.channels.controls(seat.place)
        decide = partial(
            decider.decide, message, conversation, seat.room.value, standing, replied_to, controls
        )
        think = partial(self._thinker.think, message)
        if services.classifier is None:
            return await think(decide)
        return await with_classifier(services.classifier, lambda chooser: think(partial(decide, chooser)))

    async def _give_up(
        self, message: Message, notice: str | None, reason: str = "the hub failed on this message"
    ) -> None:
        services, place = self._services, self._services.channels.answer_place(message)
        seat = await patiently(lambda: Seat.take(services, message, place))
        ledger = Ledger(services, seat, message, purpose="cut off")
        if notice:
            ledger.notice(notice)
        if not await patiently(lambda: services.store.explain(message.place, message.id)):
            ledger.writes.append(writes.unanswered(message, "given-up", reason, services.clock.now()))
        await ledger.commit(writes.progress(message, None))


def _sole_bot(decision: Decision) -> str | None:
    """The bot, if the decision is a plain turn for exactly one."""
    obliged = decision.ruling.bots("obligation")
    special = decision.probe or decision.interjections or decision.message.chosen is not None
    plain = len(obliged) == 1 and not special and decision.answer in (None, "accept")
    return obliged[0] if plain else None
