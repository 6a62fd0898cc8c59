"""The second step: a queue for each conversation keeps its messages in order.

A queue is one task, and exists only while it has work. It hands each message to `dispatch`.
"""

import logging
from bisect import insort
from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter

from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.dispatch import Dispatcher, Queue, Waiting
from orchestrator.hub.generation import Current
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.recovery import Unfinished
from orchestrator.hub.stopping import Stop, Stopper
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import without_message
from orchestrator.store.records import conversation_key
from orchestrator.turns.conversation import elapsed
from orchestrator.turns.messages import Message, Place
from orchestrator.turns.stopping import STOPPED

log = logging.getLogger(__name__)

MAX_WAITING = 200
MAX_WAITING_IN_CHANNEL = 2000
MAX_WAITING_IN_ALL = 10_000
_ASSURED_IN_CHANNEL = 20
"""Room that a channel has even when floods elsewhere have filled the hub."""
_AT = attrgetter("at")


@dataclass
class Queues:
    _current: Current
    _clock: Clock
    _channels: Channels
    _connections: Connections
    _lifecycle: Lifecycle
    _dispatcher: Dispatcher
    _stopper: Stopper
    _queues: dict[str, Queue] = field(default_factory=dict)
    _waiting_in: Counter[str] = field(default_factory=Counter)
    """By channel."""
    _waiting: int = 0

    def add(self, message: Message) -> None:
        """Queue a person's stored message, or store why it gets no turn."""
        if stop := self._stopper.by_message(message):
            for item in self._undecided(message):
                item.followed_by = stop
        if stop and stop.done:
            self.pass_over(message, STOPPED.rule, STOPPED.reason)
        elif self._lifecycle.is_draining(message.place):
            return  # it is for whoever serves here next
        elif not self._connections.get(message.place):
            self._lifecycle.hold(message)
        elif not self.is_recent(message):
            self.pass_over(message, "too-old", "the message was too old to answer when the hub reached it")
        elif not self._channels.listens(message.place):
            self.pass_over(message, "disabled", "the channel is no longer enabled")
        elif not self._insert(message, message.at or 0, stop=stop):
            self.pass_over(message, "flood", "too many messages were already waiting")

    def add_edited(self, message: Message) -> None:
        served = self._connections.get(message.place) and not self._lifecycle.is_draining(message.place)
        if served and message.author.role == "person" and self.is_recent(message):
            self._insert(message, self._clock.now(), edited=True)

    def send_to(self, bot: str, message: Message) -> bool:
        """Have a stored message answered as if it had named the bot. False if that cannot be done here."""
        if not self._connections.get(message.place) or self._lifecycle.is_draining(message.place):
            return False
        named = replace(message.with_text(f"{bot}: {message.text}"), at=(now := self._clock.now()))
        return self._insert(named, now, sent_to=bot)

    def recover(self, unfinished: Unfinished) -> None:
        for reply in unfinished.unposted:
            self._queue(reply.message).recovered.append(reply)
        for message in unfinished.cut_off:
            self._queue(message).recovered.append(message)
        if unfinished.joined:
            self._lifecycle.turns.spawn(self._dispatcher.close(unfinished.joined))
        for message in unfinished.waiting:
            self.add(message)

    def reword(self, message: Message) -> bool:
        """Change a message that is still waiting. False if it no longer is."""
        found = [item for item in self._undecided(message) if item.message.id == message.id]
        for item in found:
            item.message = message
        return bool(found)

    def is_recent(self, message: Message) -> bool:
        return elapsed(message.at, self._clock.now()) <= self._current.config.hub.catch_up_seconds

    def pass_over(self, message: Message, rule: str, reason: str) -> None:
        self._lifecycle.turns.spawn(self._dispatcher.pass_over(message, rule, reason))

    def _undecided(self, beside: Message) -> list[Waiting]:
        queue = self._queues.get(conversation_key(beside.place, beside.author.id), Queue())
        return [*queue.taken, *queue.waiting]

    def _insert(
        self,
        message: Message,
        at: float,
        *,
        edited: bool = False,
        sent_to: str = "",
        stop: Stop | None = None,
    ) -> bool:
        """False if too many are waiting already."""
        place = message.place
        room = MAX_WAITING_IN_CHANNEL if self._waiting < MAX_WAITING_IN_ALL else _ASSURED_IN_CHANNEL
        if (
            self._waiting_in[place.channel] >= room
            or len((queue := self._queue(message)).waiting) >= MAX_WAITING
        ):
            return False
        if (elsewhere := self._channels.answer_place(message)) is not place:
            place = queue.answering_in or elsewhere
        # A platform can deliver out of order, and whatever is still waiting can be put right.
        insort(queue.waiting, Waiting(message, place, at, edited, sent_to, stop), key=_AT)
        self._recount(queue, message.place)
        return True

    def _queue(self, message: Message) -> Queue:
        key, place = conversation_key(message.place, message.author.id), message.place
        if key not in self._queues:
            queue = self._queues[key] = Queue()
            task = self._lifecycle.turns.spawn(self._drain(key, place, queue), place)
            task.add_done_callback(lambda _: self._end(key, place, queue))  # it may be cancelled unstarted
        return self._queues[key]

    async def _drain(self, key: str, place: Place, queue: Queue) -> None:
        try:
            while queue.recovered or (queue.waiting and self._lifecycle.allows_a_turn(place)):
                try:
                    await self._dispatcher.serve(queue)
                except Exception as error:
                    log.error("Work in %s could not be finished: %s", place.channel, without_message(error))
                self._recount(queue, place)
                queue.answering_in = None
        finally:
            self._end(key, place, queue)

    def _end(self, key: str, place: Place, queue: Queue) -> None:
        if self._queues.get(key) is queue:
            del self._queues[key]
            queue.waiting.clear()
            self._recount(queue, place)

    def _recount(self, queue: Queue, place: Place) -> None:
        more, queue.counted = len(queue.waiting) - queue.counted, len(queue.waiting)
        if more:
            self._waiting += more
            self._waiting_in[place.channel] += more
            if not self._waiting_in[place.channel]:
                del self._waiting_in[place.channel]
