"""Hands Discord's events to the hub in order, with what was missed first.

Discord sends an event once and waits for no acknowledgement, so events wait for as long as it takes. A queue
that overflows forgets its messages, and has them read from Discord's history when it has room again.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import discord

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.port import BATCH, Gap
from orchestrator.platforms.catch_up.scheduler import CatchUp
from orchestrator.platforms.catch_up.sweep import store_messages
from orchestrator.platforms.discord.history import Source
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.translation import COMMAND_ANSWERS, Translator, is_empty
from orchestrator.platforms.queues import ChannelQueues
from orchestrator.platforms.retrying import Job, keep_trying
from orchestrator.runtime.tasks import Tasks
from orchestrator.turns.messages import Author, Message, Place

MAX_QUEUED = 1000
"""Messages in one channel's queue, and as many edits again. Past that, only ids are kept."""

_THUMBS = {"👍": True, "👎": False}
"""A skin tone may follow."""
_ANSWER_SECONDS = 16 * 60
"""A little longer than an app has to answer a command."""


@dataclass(slots=True)
class _Queue:
    events: deque[Source | Job] = field(default_factory=deque)
    """New messages, and jobs for the rest."""
    gap: Gap | None = None
    """To be filled before any more events."""


class Events:
    def __init__(self, inbox: Inbox, translator: Translator, places: Places, catch_up: CatchUp) -> None:
        self._inbox = inbox
        self._translator = translator
        self._places = places
        self._catch_up = catch_up
        self._tasks = Tasks()
        self._queues = ChannelQueues(self._tasks, _Queue, self._drain)
        self._closed = False

    def session_started(self, before: Job, after: Job) -> None:
        """A new gateway session replays nothing. Its events wait until the gaps are known."""

        async def follow() -> None:
            await self._catch_up.found.wait()
            await keep_trying(after)

        if not self._closed:
            self._catch_up.start(before)
            self._tasks.spawn(follow())

    def created(self, message: discord.Message) -> None:
        if self._translator.is_echo(message):
            return
        channel_id = message.channel.id
        if (place := self._places.known(channel_id, _guild_id(message))) is None:
            self._enqueue(channel_id, None, lambda place: self._receive([(place, message)]))
        elif self._may_listen(place) and not self._closed:
            queue = self._queues.open(place.channel)
            queue.events.append((place, message))
            if len(queue.events) > MAX_QUEUED:
                _fall_behind(queue)

    def edited(self, message: discord.Message) -> None:
        place = self._places.known(message.channel.id, _guild_id(message))
        if self._translator.is_echo(message) or (place and not self._may_listen(place)):
            return
        channel = place.channel if place else str(message.channel.id)
        if channel in self._queues and len(self._queues.open(channel).events) >= 2 * MAX_QUEUED:
            self._enqueue(message.channel.id, place, partial(self._read_again, message_id=message.id))
        else:
            self._enqueue(message.channel.id, place, partial(self._edit, source=message))

    def deleted(self, guild_id: int | None, channel_id: int, message_ids: Iterable[int]) -> None:
        """Enabled or not, as the messages may be stored from earlier or from an import."""
        place = self._places.known(channel_id, guild_id)
        self._enqueue(channel_id, place, partial(self._delete, message_ids=sorted(message_ids)))

    def reacted(self, event: discord.RawReactionActionEvent) -> None:
        """A thumb is not worth a place in a full queue, and one that is missed is not caught up on."""
        up = _THUMBS.get(event.emoji.name[:1]) if event.emoji.is_unicode_emoji() else None
        place = self._places.known(event.channel_id, event.guild_id)
        if up is None or (event.member and event.member.bot) or (place and not self._may_listen(place)):
            return
        person, post_id = Author(str(event.user_id), ""), str(event.message_id)
        given, was = (up, None) if event.event_type == "REACTION_ADD" else (None, up)
        channel = place.channel if place else str(event.channel_id)
        if channel not in self._queues or len(self._queues.open(channel).events) < MAX_QUEUED:
            rate = partial(self._inbox.rate, post_id=post_id, person=person, up=given, was=was)
            self._enqueue(event.channel_id, place, rate)

    def place_deleted(self, place: Place) -> None:
        self._enqueue(int(place.channel), place, self._inbox.delete_place)

    async def close(self) -> None:
        """Messages still queued are caught up at the next start."""
        self._closed = True
        await self._tasks.cancel()
        await self._catch_up.close()

    def _enqueue(
        self, channel_id: int, known: Place | None, handle: Callable[[Place], Awaitable[None]]
    ) -> None:
        async def job() -> None:
            if place := known or await self._places.find_retrying(channel_id):
                await handle(place)

        if not self._closed:
            # An unknown place takes a request, for which no other channel waits.
            self._queues.open(known.channel if known else str(channel_id)).events.append(job)

    def _may_listen(self, place: Place) -> bool:
        """Until a session's servers have arrived, the hub may not know that it listens in them."""
        return not self._catch_up.found.is_set() or self._inbox.listens(place)

    async def _drain(self, channel: str, queue: _Queue) -> None:
        while queue.gap or queue.events:
            await self._catch_up.wait(channel)
            if gap := queue.gap:
                queue.gap = None
                self._catch_up.missed(gap)
            else:
                await keep_trying(self._next_job(queue))

    def _next_job(self, queue: _Queue) -> Job:
        batch: list[Source] = []
        while queue.events and len(batch) < BATCH:
            if not isinstance(event := queue.events[0], tuple):
                if batch:
                    break
                queue.events.popleft()
                return event
            batch.append(event)
            queue.events.popleft()
        return partial(self._receive, batch)

    async def _receive(self, batch: list[Source]) -> None:
        place = batch[0][0]
        await self._catch_up.discover(place)
        await self._catch_up.wait(place.channel)
        if self._inbox.listens(place) and (messages := await self._translator.spoken(batch)):
            await store_messages(self._inbox, messages)

    async def _edit(self, place: Place, source: discord.Message) -> None:
        if self._inbox.listens(place) and (message := await self._translator.translate(place, source)):
            if (source.type in COMMAND_ANSWERS or source.interaction_metadata) and self._may_be_new(message):
                await self._inbox.receive(message)
            await self._inbox.edit(message)

    def _may_be_new(self, message: Message) -> bool:
        """An app that takes its time over a command posts nothing at first, and then edits its answer in."""
        if message.place.direct or is_empty(message):
            return False
        since = max(
            self._inbox.listening_since(message.place.channel), self._inbox.clock.now() - _ANSWER_SECONDS
        )
        return (message.at or 0) >= since

    async def _read_again(self, place: Place, message_id: int) -> None:
        if self._inbox.listens(place):
            with suppress(discord.NotFound, discord.Forbidden):
                await self._edit(place, await self._translator.fetch(place, message_id))

    async def _delete(self, place: Place, message_ids: list[int]) -> None:
        for message_id in message_ids:
            await self._inbox.delete(place, str(message_id))


def _fall_behind(queue: _Queue) -> None:
    """Trades the queue's messages for a note of where they began."""
    dropped = [event for event in queue.events if isinstance(event, tuple)]
    queue.events = deque(event for event in queue.events if not isinstance(event, tuple))
    first = min(message.created_at for _, message in dropped)
    queue.gap = Gap.of([place for place, _ in dropped], first.timestamp()).widen(queue.gap)


def _guild_id(message: discord.Message) -> int | None:
    if isinstance(message.channel, discord.PartialMessageable):
        return message.channel.guild_id
    return message.guild.id if message.guild else None
