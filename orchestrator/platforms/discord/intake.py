"""Hands Discord's events to the hub in order, with what was missed first.

Events pass one by one through a single queue, which finds their place and drops those from channels that
are not enabled. Each channel then has a lane of its own, so that a long catch-up delays no other channel.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import discord

from orchestrator.platforms.base import Inbox
from orchestrator.platforms.discord.access import READ_ERRORS
from orchestrator.platforms.discord.reading import PLATFORM, Reader
from orchestrator.store.writer import StoreUnavailable
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

_RETRY_DELAYS_SECONDS = (0.2, 1.0, 5.0)
_STORE_RETRY_SECONDS = 1.0
_FRONT = ""


class Intake:
    def __init__(self, client: discord.Client, reader: Reader, inbox: Inbox) -> None:
        self._client = client
        self._reader = reader
        self._inbox = inbox
        self._lanes: dict[str, deque[Job]] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._listening_since: int | None = None
        self._closed = False

    def session_started(self, before: Job, after: Job) -> None:
        """A new gateway session replays nothing. Its events wait until the catch-up has been planned."""
        for job in (before, self._plan_catch_up, after):
            self._submit(_FRONT, job)

    def created(self, message: discord.Message) -> None:
        self._route(_guild_id(message), message.channel.id, partial(self._receive, source=message))

    def edited(self, message: discord.Message) -> None:
        self._route(_guild_id(message), message.channel.id, partial(self._edit, source=message))

    def deleted(self, guild_id: int | None, channel_id: int, message_ids: Iterable[int]) -> None:
        for message_id in sorted(message_ids):
            self._route(guild_id, channel_id, partial(self._inbox.delete, message_id=str(message_id)))

    async def close(self) -> None:
        """Messages still queued are caught up at the next start."""
        self._closed = True
        for worker in self._workers:
            worker.cancel()
        await asyncio.gather(*self._workers, return_exceptions=True)

    def _route(
        self, guild_id: int | None, channel_id: int, handle: Callable[[Place], Awaitable[None]]
    ) -> None:
        async def locate() -> None:
            try:
                place = await self._reader.place(guild_id, channel_id)
            except (discord.NotFound, discord.Forbidden):
                return
            if self._inbox.listens(place):
                self._submit(place.channel, partial(handle, place))

        self._submit(_FRONT, locate)

    async def _receive(self, place: Place, source: discord.Message) -> None:
        message = await self._reader.translate(place, source)
        if message and (message.text or message.to_hub):
            await self._inbox.receive(message)

    async def _edit(self, place: Place, source: discord.Message) -> None:
        if message := await self._reader.translate(place, source):
            await self._inbox.edit(message)

    async def _plan_catch_up(self) -> None:
        cursors: defaultdict[str, dict[Place, int]] = defaultdict(dict)
        for place, message_id in await self._inbox.last_seen(PLATFORM):
            if message_id.isdecimal():
                cursors[place.channel][place] = int(message_id)
        for guild in self._client.guilds:
            # A lane keeps order, so all that came before a channel's newest stored message has been seen.
            # With nothing stored, what was written before the hub first listened is left unread.
            floors = {
                c.id: max(cursors[str(c.id)].values(), default=self._listening_since) for c in guild.channels
            }
            for channel in guild.channels:
                if (floor := floors[channel.id]) and isinstance(channel, discord.abc.Messageable):
                    cursors[str(channel.id)].setdefault(await self._reader.place(guild.id, channel.id), floor)
            for thread in guild.threads:
                if (floor := floors.get(thread.parent_id)) and (thread.last_message_id or thread.id) > floor:
                    cursors[str(thread.parent_id)].setdefault(
                        await self._reader.place(guild.id, thread.id), floor
                    )
        for channel_id, places in cursors.items():
            if enabled := {place: after for place, after in places.items() if self._inbox.listens(place)}:
                self._submit(channel_id, partial(self._catch_up, enabled))
        self._listening_since = self._listening_since or discord.utils.time_snowflake(discord.utils.utcnow())

    async def _catch_up(self, cursors: dict[Place, int]) -> None:
        missed: list[tuple[Place, discord.Message]] = []
        for place, after in cursors.items():
            try:
                missed += [(place, message) for message in await self._reader.since(place, after)]
            except discord.NotFound:
                continue
            except READ_ERRORS as error:
                log.warning("Cannot catch up on Discord channel %s: %r", place.thread or place.channel, error)
        for place, message in sorted(missed, key=lambda pair: pair[1].id):
            await _persist(partial(self._receive, place, message))

    def _submit(self, lane: str, job: Job) -> None:
        if self._closed:
            return
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            worker = asyncio.create_task(self._work(lane))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        self._lanes[lane].append(job)

    async def _work(self, lane: str) -> None:
        while self._lanes[lane]:
            await _persist(self._lanes[lane].popleft())
        del self._lanes[lane]


async def _persist(job: Job) -> None:
    """Discord does not deliver an event again, so one that could not be stored is retried here."""
    delays = iter(_RETRY_DELAYS_SECONDS)
    while True:
        try:
            return await job()
        except StoreUnavailable as error:  # however long it lasts, since catch-up would skip this one
            log.warning("The database cannot be written (%s). Trying again.", error)
            await asyncio.sleep(_STORE_RETRY_SECONDS)
        except Exception:
            if (delay := next(delays, None)) is None:
                log.exception("Gave up on a Discord event")
                return None
            await asyncio.sleep(delay)


def _guild_id(message: discord.Message) -> int | None:
    if isinstance(message.channel, discord.PartialMessageable):
        return message.channel.guild_id
    return message.guild.id if message.guild else None
