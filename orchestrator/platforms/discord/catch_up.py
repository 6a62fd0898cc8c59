"""Reads what Discord did not deliver, or what there was no room for, with recent edits and deletions.

A channel and its threads are stored in the order of their ids. So wherever a crash cuts that short, the
newest stored message still marks where the gap begins.
"""

import asyncio
import heapq
import logging
import math
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import discord

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catching_up import (
    BATCH,
    enabled_since,
    hand_over,
    last_seen,
    start_of_gap,
    start_of_logged_gap,
)
from orchestrator.platforms.discord.access import READ_ERRORS
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.translation import PLATFORM, Translator
from orchestrator.runtime.backoff import growing_delays
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

OVERLAP_SECONDS = 60


@dataclass(slots=True)
class Gap:
    channel: Place
    after: int
    """Every message with a greater id is to be read."""
    threads: set[str] = field(default_factory=set)
    """To be read even if they have been archived since."""

    def widen(self, other: "Gap | None") -> "Gap":
        if other is None:
            return self
        return Gap(self.channel, min(self.after, other.after), self.threads | other.threads)


class CatchUp:
    def __init__(self, client: discord.Client, translator: Translator, places: Places, inbox: Inbox) -> None:
        self._places = places
        self._client = client
        self._translator = translator
        self._inbox = inbox

    async def gaps(self) -> list[Gap]:
        """In the servers of this client, which may be one shard of several. Shard 0 has direct messages."""
        stored: defaultdict[Place, dict[str, int]] = defaultdict(dict)
        for place, message_id in await last_seen(self._inbox, PLATFORM):
            if message_id.isdecimal():
                stored[replace(place, thread="")][place.thread] = int(message_id)
        channels = [place for place in stored if place.direct and not self._client.shard_id]
        for guild in self._client.guilds:
            channels += (Place(PLATFORM, str(guild.id), str(channel.id)) for channel in guild.channels)
        gaps = []
        for channel in filter(self._inbox.listens, channels):
            newest = max(map(_time_of, stored[channel].values()), default=None)
            after = _id_at(start_of_gap(self._inbox, channel, newest, OVERLAP_SECONDS))
            gaps.append(Gap(channel, after, set(stored[channel]) - {""}))
        return gaps

    async def fill_direct(self, place: Place) -> None:
        """For a conversation that `gaps` did not know of. Discord lists none to a bot."""
        if not self._inbox.listens(place):
            return
        since = await start_of_logged_gap(self._inbox, place, lambda id: _time_of(int(id)), OVERLAP_SECONDS)
        await self.fill(Gap(place, _id_at(since)))

    async def fill(self, gap: Gap) -> None:
        """Outlasts an outage of Discord's API, during which no answer could be posted anyway."""
        if gap.channel.direct and await self._places.find_patiently(int(gap.channel.channel)) != gap.channel:
            return None  # The log of 0.2.0 may call a server's channel direct.
        delays = growing_delays()
        while True:
            try:
                return await self._fill(gap)
            except READ_ERRORS as error:
                log.warning("Cannot catch up on Discord channel %s yet: %r", gap.channel.channel, error)
                await asyncio.sleep(next(delays))

    async def _fill(self, gap: Gap) -> None:
        logged = await self._inbox.logged(gap.channel, _time_of(gap.after))
        unmet = {int(id): place for place, id in logged if id.isdecimal() and int(id) > gap.after}
        gap.threads |= {place.thread for place in unmet.values()} - {""}
        batch: list[tuple[Place, discord.Message]] = []
        async for place, source in _merged([self._read(place, gap.after) for place in self._sources(gap)]):
            if not unmet.pop(source.id, None) or source.edited_at:
                batch.append((place, source))
            if len(batch) == BATCH:
                await self._store(gap, batch)
                gap.after, batch = source.id, []
        await self._store(gap, batch)
        with suppress(discord.Forbidden):
            for message_id, place in unmet.items():
                if await self._translator.is_deleted(place, message_id):  # asked, as erasing cannot be undone
                    await self._inbox.delete(place, str(message_id))

    async def _store(self, gap: Gap, batch: list[tuple[Place, discord.Message]]) -> None:
        # The channel may have been disabled, and even enabled again, since the gap was found.
        floor = enabled_since(self._inbox, gap.channel)
        messages: list[Message] = []
        edited: list[Message] = []
        for place, source in batch:
            if source.id > _id_at(floor) and (message := await self._translator.spoken(place, source)):
                messages.append(message)
                edited += [message] * bool(source.edited_at)
        await hand_over(self._inbox, messages, edited)

    def _sources(self, gap: Gap) -> list[Place]:
        home = self._client.get_channel(int(gap.channel.channel))
        threads = {str(thread.id) for thread in getattr(home, "threads", ())} | gap.threads
        places = [replace(gap.channel, thread=thread) for thread in sorted(threads)]
        if not isinstance(home, discord.ForumChannel | discord.CategoryChannel):
            places.append(gap.channel)
        return [place for place in places if self._may_have_news(place, gap.after)]

    def _may_have_news(self, place: Place, after: int) -> bool:
        channel = self._client.get_channel(int(place.thread or place.channel))
        if not isinstance(channel, discord.TextChannel | discord.Thread):
            return True
        return (channel.last_message_id or channel.id) > after

    async def _read(self, place: Place, after: int) -> AsyncIterator[tuple[Place, discord.Message]]:
        try:
            async for message in self._translator.since(place, after):
                if not self._inbox.listens(place):
                    return
                yield place, message
        except discord.HTTPException as error:
            if error.status >= 500 or error.status == 429:
                raise
            if not isinstance(error, discord.NotFound):
                log.warning("Cannot catch up on Discord channel %s: %r", place.thread or place.channel, error)


async def _merged(
    streams: list[AsyncIterator[tuple[Place, discord.Message]]],
) -> AsyncIterator[tuple[Place, discord.Message]]:
    """In the order of their ids, with no more than a page of each stream in memory."""
    heads: list[tuple[int, int, tuple[Place, discord.Message]]] = []

    async def advance(index: int) -> None:
        if head := await anext(streams[index], None):
            heapq.heappush(heads, (head[1].id, index, head))

    for index in range(len(streams)):
        await advance(index)
    while heads:
        _, index, head = heapq.heappop(heads)
        yield head
        await advance(index)


def _time_of(message_id: int) -> float:
    return ((message_id >> 22) + discord.utils.DISCORD_EPOCH) / 1000


def _id_at(seconds: float) -> int:
    """Every greater id was made at that time or later."""
    milliseconds = math.ceil(round(seconds * 1000, 3)) - discord.utils.DISCORD_EPOCH
    return max((milliseconds << 22) - 1, 0)
