"""Reads a gap in a channel and its threads in the order of their ids, so no page is ever ahead."""

import heapq
import logging
import math
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace

import discord
from tenacity import retry, retry_if_exception

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.port import BATCH, Entry, Gap, Page
from orchestrator.platforms.discord.access import READ_ERRORS
from orchestrator.platforms.discord.api import PAGE
from orchestrator.platforms.discord.deletions import Deletions
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.translation import PLATFORM, Translator
from orchestrator.platforms.retrying import GROWING_WAIT, error_of
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

Source = tuple[Place, discord.Message]


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, discord.HTTPException):
        return error.status >= 500 or error.status == 429
    return isinstance(error, READ_ERRORS)


_outlasting_outages = retry(
    retry=retry_if_exception(_is_outage),
    wait=GROWING_WAIT,
    before_sleep=lambda attempt: log.warning("Cannot catch up on Discord yet: %r", error_of(attempt)),
)


class DiscordHistory:
    platform = PLATFORM
    overlap_seconds = 60.0

    def __init__(
        self,
        client: discord.Client,
        translator: Translator,
        places: Places,
        deletions: Deletions,
        inbox: Inbox,
    ) -> None:
        self._client = client
        self._translator = translator
        self._places = places
        self._inbox = inbox
        self.missing = deletions.among

    def time_of(self, message_id: str) -> float:
        return ((int(message_id) >> 22) + discord.utils.DISCORD_EPOCH) / 1000 if message_id.isdecimal() else 0

    def channels(self, stored: Iterable[Place], ids: Iterable[str]) -> Iterable[Place]:
        """In the servers of this client, which may be one shard of several. Shard 0 has direct messages."""
        yield from (place for place in stored if place.direct and not self._client.shard_id)
        for guild in self._client.guilds:
            yield from (Place(PLATFORM, str(guild.id), str(channel.id)) for channel in guild.channels)

    async def direct_conversations(self) -> Sequence[Place]:
        return []  # Discord lists none to a bot.

    async def read(self, gap: Gap, *, urgent: bool) -> AsyncIterator[Page[Source]]:
        if gap.channel.direct and await self._places.find_retrying(int(gap.channel.channel)) != gap.channel:
            return  # The log of 0.2.0 may call a server's channel direct.
        after = _id_at(gap.since)
        places = [place for place in self._places_in(gap) if self._may_have_more(place, after)]
        entries: list[Entry[Source]] = []
        async for place, message in _merged([self._messages(place, after) for place in places]):
            entries.append(Entry(str(message.id), bool(message.edited_at), (place, message)))
            if len(entries) == BATCH:
                yield Page(entries)
                entries = []
        yield Page(entries)

    @_outlasting_outages
    async def translate(self, channel: Place, sources: list[Source]) -> list[Message]:
        return await self._translator.spoken(sources)

    def _places_in(self, gap: Gap) -> list[Place]:
        home = self._client.get_channel(int(gap.channel.channel))
        threads = {str(thread.id) for thread in getattr(home, "threads", ())} | gap.threads
        places = [replace(gap.channel, thread=thread) for thread in sorted(threads)]
        if not isinstance(home, discord.ForumChannel | discord.CategoryChannel):
            places.append(gap.channel)
        return places

    def _may_have_more(self, place: Place, after: int) -> bool:
        channel = self._client.get_channel(int(place.thread or place.channel))
        if not isinstance(channel, discord.TextChannel | discord.Thread):
            return True
        return (channel.last_message_id or channel.id) > after

    async def _messages(self, place: Place, after: int) -> AsyncIterator[Source]:
        try:
            while True:
                page = await self._page(place, after)
                for message in page:
                    yield place, message
                if len(page) < PAGE:
                    return
                after = page[-1].id
        except discord.HTTPException as error:
            if not isinstance(error, discord.NotFound):
                log.warning("Cannot catch up on Discord channel %s: %r", place.thread or place.channel, error)

    @_outlasting_outages
    async def _page(self, place: Place, after: int) -> list[discord.Message]:
        return await self._translator.page(place, after) if self._inbox.listens(place) else []


async def _merged(streams: list[AsyncIterator[Source]]) -> AsyncIterator[Source]:
    """In the order of their ids, with no more than a page of each stream in memory."""
    heads: list[tuple[int, int, Source]] = []

    async def advance(index: int) -> None:
        if head := await anext(streams[index], None):
            heapq.heappush(heads, (head[1].id, index, head))

    for index in range(len(streams)):
        await advance(index)
    while heads:
        _, index, head = heapq.heappop(heads)
        yield head
        await advance(index)


def _id_at(seconds: float) -> int:
    """Every greater id was made at that time or later."""
    milliseconds = math.ceil(round(seconds * 1000, 3)) - discord.utils.DISCORD_EPOCH
    return max((milliseconds << 22) - 1, 0)
