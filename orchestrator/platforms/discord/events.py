"""Hands Discord's events to the hub in order, with what was missed first.

Each channel has a lane of its own, so that neither a long catch-up nor a flood delays another channel. A
lane that overflows forgets its messages, and reads them from Discord's history when it has room again.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import discord

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catching_up import BATCH, Job, hand_over, persist
from orchestrator.platforms.discord.catch_up import CatchUp, Gap
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.translation import Translator
from orchestrator.runtime.tasks import Tasks
from orchestrator.turns.messages import Place

MAX_QUEUED = 1000
"""Messages in one channel's lane, and as many edits again. Past that, only ids are kept."""


@dataclass(slots=True)
class _Lane:
    events: deque[tuple[Place, discord.Message] | Job] = field(default_factory=deque)
    """New messages, and jobs for the rest."""
    gap: Gap | None = None
    """To be filled before any more events."""


class Intake:
    def __init__(self, client: discord.Client, translator: Translator, places: Places, inbox: Inbox) -> None:
        self._places = places
        self._translator = translator
        self._inbox = inbox
        self._catch_up = CatchUp(client, translator, places, inbox)
        self._lanes: dict[str, _Lane] = {}
        self._tasks = Tasks()
        self._planning: asyncio.Task[None] | None = None
        self._planned = asyncio.Event()
        self._met: set[str] = set()
        """The channels whose gap is known in this session."""
        self._closed = False

    def session_started(self, before: Job, after: Job) -> None:
        """A new gateway session replays nothing. Its events wait until the gaps are known."""
        self._planned.clear()
        self._met = set()
        if self._planning:
            self._planning.cancel()
        if not self._closed:
            self._planning = self._tasks.spawn(self._plan(before, after))

    def created(self, message: discord.Message) -> None:
        if message.flags.ephemeral:  # the echo of an answer that only one person sees
            return
        channel_id = message.channel.id
        if (place := self._places.known(channel_id, _guild_id(message))) is None:
            self._queue(channel_id, None, lambda place: self._receive([(place, message)]))
        elif self._may_listen(place) and not self._closed:
            lane = self._lane(place.channel)
            lane.events.append((place, message))
            if len(lane.events) > MAX_QUEUED:
                _fall_behind(lane)

    def edited(self, message: discord.Message) -> None:
        place = self._places.known(message.channel.id, _guild_id(message))
        if message.flags.ephemeral or (place and not self._may_listen(place)):
            return
        lane = self._lanes.get(place.channel if place else str(message.channel.id))
        if lane and len(lane.events) >= 2 * MAX_QUEUED:
            self._queue(message.channel.id, place, partial(self._read_again, message_id=message.id))
        else:
            self._queue(message.channel.id, place, partial(self._edit, source=message))

    def deleted(self, guild_id: int | None, channel_id: int, message_ids: Iterable[int]) -> None:
        """Enabled or not, as the messages may be stored from earlier or from an import."""
        place = self._places.known(channel_id, guild_id)
        self._queue(channel_id, place, partial(self._delete, message_ids=sorted(message_ids)))

    def place_deleted(self, place: Place) -> None:
        self._queue(int(place.channel), place, self._inbox.delete_place)

    async def close(self) -> None:
        """Messages still queued are caught up at the next start."""
        self._closed = True
        await self._tasks.cancel()

    async def _plan(self, before: Job, after: Job) -> None:
        await persist(before)
        for gap in await self._catch_up.gaps():
            lane = self._lane(gap.channel.channel)
            lane.gap = gap.widen(lane.gap)
            self._met.add(gap.channel.channel)
        self._planned.set()
        await persist(after)

    def _queue(
        self, channel_id: int, known: Place | None, handle: Callable[[Place], Awaitable[None]]
    ) -> None:
        async def job() -> None:
            if place := known or await self._places.find_patiently(channel_id):
                await handle(place)

        if not self._closed:
            # An unknown place takes a request, for which no other channel waits.
            self._lane(known.channel if known else str(channel_id)).events.append(job)

    def _may_listen(self, place: Place) -> bool:
        """Until a session's servers have arrived, the hub may not know that it listens in them."""
        return not self._planned.is_set() or self._inbox.listens(place)

    def _lane(self, channel: str) -> _Lane:
        if channel not in self._lanes:
            self._lanes[channel] = _Lane()
            self._tasks.spawn(self._work(channel))
        return self._lanes[channel]

    async def _work(self, channel: str) -> None:
        lane = self._lanes[channel]
        try:
            while lane.gap or lane.events:
                if not self._planned.is_set():
                    await self._planned.wait()
                elif gap := lane.gap:
                    lane.gap = None
                    await persist(partial(self._catch_up.fill, gap))
                else:
                    await persist(self._next_job(lane))
        finally:
            del self._lanes[channel]

    def _next_job(self, lane: _Lane) -> Job:
        batch: list[tuple[Place, discord.Message]] = []
        while lane.events and len(batch) < BATCH:
            if not isinstance(event := lane.events[0], tuple):
                if batch:
                    break
                lane.events.popleft()
                return event
            batch.append(event)
            lane.events.popleft()
        return partial(self._receive, batch)

    async def _receive(self, batch: list[tuple[Place, discord.Message]]) -> None:
        met, first = self._met, batch[0][0]
        if first.direct and first.channel not in met:
            await self._catch_up.fill_direct(first)
            met.add(first.channel)
        read = [await self._translator.spoken(*each) for each in batch if self._inbox.listens(each[0])]
        if messages := list(filter(None, read)):
            await hand_over(self._inbox, messages)

    async def _edit(self, place: Place, source: discord.Message) -> None:
        if self._inbox.listens(place) and (message := await self._translator.translate(place, source)):
            await self._inbox.edit(message)

    async def _read_again(self, place: Place, message_id: int) -> None:
        if self._inbox.listens(place):
            with suppress(discord.NotFound, discord.Forbidden):
                await self._edit(place, await self._translator.fetch(place, message_id))

    async def _delete(self, place: Place, message_ids: list[int]) -> None:
        for message_id in message_ids:
            await self._inbox.delete(place, str(message_id))


def _fall_behind(lane: _Lane) -> None:
    """Trades the lane's messages for a note of where they began."""
    dropped = [event for event in lane.events if isinstance(event, tuple)]
    lane.events = deque(event for event in lane.events if not isinstance(event, tuple))
    channel, first = replace(dropped[0][0], thread=""), min(message.id for _, message in dropped)
    lane.gap = Gap(channel, first - 1, {place.thread for place, _ in dropped} - {""}).widen(lane.gap)


def _guild_id(message: discord.Message) -> int | None:
    if isinstance(message.channel, discord.PartialMessageable):
        return message.channel.guild_id
    return message.guild.id if message.guild else None
