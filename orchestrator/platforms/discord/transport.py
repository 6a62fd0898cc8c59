"""One shard's gateway session: its events, and how it comes back when it breaks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import aiohttp
import discord

from orchestrator.hub.ports import Inbox, Partition
from orchestrator.platforms.catch_up.scheduler import CatchUp
from orchestrator.platforms.dates import date_tracing
from orchestrator.platforms.discord.access import invite_link, warn_of_gaps, warn_of_lesser_gaps
from orchestrator.platforms.discord.api import Api
from orchestrator.platforms.discord.deletions import Deletions
from orchestrator.platforms.discord.events import Events
from orchestrator.platforms.discord.history import DiscordHistory
from orchestrator.platforms.discord.interactions import Interactions
from orchestrator.platforms.discord.internals import BaseClient
from orchestrator.platforms.discord.places import Places, place_of
from orchestrator.platforms.discord.platform import DiscordPlatform
from orchestrator.platforms.discord.translation import PLATFORM, Translator
from orchestrator.platforms.discord.webhooks import Webhooks
from orchestrator.runtime.backoff import Backoff
from orchestrator.store.logins import BETWEEN_LOGINS_SECONDS
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

_SERVERS_SECONDS = 5
_RESUME_ATTEMPTS = 3

BeforeLogin = Callable[[int], Awaitable[None]]
"""Is told how many logins in a row have led nowhere. It may wait, or raise to give up."""


class _SessionOver(Exception):
    """Raised through discord.py, which would log in again unpaced, or retry a dead host for ever."""


class Client(BaseClient):
    """Each handler runs as a task of its own, so it queues its event before any await to keep the order."""

    def __init__(
        self, inbox: Inbox, api: Api, partition: Partition, before_login: BeforeLogin | None
    ) -> None:
        trace = date_tracing(inbox.clock)
        trace.on_request_start.append(self._before_request)
        super().__init__(
            shard_id=partition.shard,
            shard_count=partition.shards,
            http_trace=trace,
            intents=discord.Intents(
                guilds=True, messages=True, message_content=True, reactions=True, webhooks=True
            ),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # The cache would hold messages from channels that are not enabled.
            guild_ready_timeout=0.05,
        )
        self._webhooks = Webhooks(self, api)
        translator = Translator(self, self._webhooks, self._listens_in)
        self._places = Places(self, api)
        self._inbox = inbox
        deletions = Deletions(self, api, self._places, self._edit_listed)
        self._platform = DiscordPlatform(self, api, self._webhooks, translator, self._places, deletions)
        history = DiscordHistory(self, translator, self._places, deletions, inbox)
        self.events = Events(inbox, translator, self._places, CatchUp(inbox, history))
        self._interactions = Interactions(self, inbox, self._places)
        self._partition = partition
        self._before_login = before_login
        self._backoff = Backoff()
        self._failures = self._fruitless = 0
        self._attached = False
        self._awaited: set[int] = set()
        """Servers that are out of service."""
        self._server_arrived = asyncio.Event()

    async def connect(self, *, reconnect: bool = True) -> None:
        while True:
            if self._before_login:
                await self._before_login(self._fruitless)
            began, self._failures, self._fruitless = time.monotonic(), 0, self._fruitless + 1
            try:
                return await super().connect()
            except _SessionOver:
                log.warning("Discord's gateway session has ended. Logging in again.")
                await asyncio.sleep(began + BETWEEN_LOGINS_SECONDS - time.monotonic())

    async def close(self) -> None:
        self._platform.connected = False
        await super().close()

    def socket_opened(self) -> None:
        self._platform.connected = True
        self._failures = self._fruitless = 0

    def socket_closed(self, *, retrying: bool, resumable: bool) -> None:
        self._platform.connected = False
        if retrying:
            self._failures += 1
            if self._failures > _RESUME_ATTEMPTS or not resumable:
                raise _SessionOver

    async def _before_request(self, _: object, __: object, request: aiohttp.TraceRequestStartParams) -> None:
        """After most closes discord.py opens the next socket with no pause, however often that fails."""
        if request.headers.get("Upgrade") == "websocket":
            await self._backoff.wait()

    async def on_connect(self) -> None:
        self.events.session_started(before=self._wait_for_servers, after=self._attach)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._inbox.allow(PLATFORM, str(guild.id), _channel_ids(guild))
        for channel in guild.channels:
            self._name(channel)
        self._webhooks.look_again(_channel_ids(guild))  # a new session replays no changes
        self._server_arrived.set()
        if guild.id in self._awaited:
            await self.on_connect()  # to catch up on it

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._awaited.add(guild.id)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self.on_guild_available(guild)
        if self._attached:
            enabled = set(self._inbox.channels())
            self._check_access([each for each in _channel_ids(guild) if each in enabled])

    async def on_webhooks_update(self, channel: discord.abc.GuildChannel) -> None:
        """After a move, Discord does not promise to name the channel that the webhook left."""
        self._webhooks.look_again(_channel_ids(channel.guild))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        await self._interactions.handle(interaction)

    async def on_message(self, message: discord.Message) -> None:
        self.events.created(message)
        self._name(getattr(message.channel, "parent", message.channel))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self.events.edited(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self.events.deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self.events.deleted(event.guild_id, event.channel_id, event.message_ids)

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        self.events.reacted(event)

    async def on_raw_reaction_remove(self, event: discord.RawReactionActionEvent) -> None:
        self.events.reacted(event)

    async def on_thread_update(self, _: discord.Thread, thread: discord.Thread) -> None:
        if thread.archived:
            self._places.remember(place_of(thread))

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        thread = Place(PLATFORM, str(event.guild_id), str(event.parent_id), str(event.thread_id))
        self.events.place_deleted(thread)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self.events.place_deleted(place_of(channel))

    def _listens_in(self, channel_id: int) -> bool:
        return (place := self._places.known(channel_id)) is not None and self._inbox.listens(place)

    def _name(self, channel: object) -> None:
        if isinstance(channel, discord.abc.GuildChannel):
            self._inbox.name_channel(place_of(channel), channel.name)

    def _edit_listed(self, payload: Any) -> None:
        """The check for deletions has met an edited message, which may have changed during downtime."""
        if place := self._places.known(int(payload["channel_id"])):
            self.events.edited(self.parse_message(payload, int(place.workspace or 0) or None))

    async def _wait_for_servers(self) -> None:
        """`on_ready` only waits for a pause in their arrival, which is either slow or too early."""
        with suppress(TimeoutError):
            while any(guild.unavailable for guild in self.guilds):
                self._server_arrived.clear()
                await asyncio.wait_for(self._server_arrived.wait(), _SERVERS_SECONDS)
        self._awaited = {guild.id for guild in self.guilds if guild.unavailable}

    def _check_access(self, channels: Sequence[str]) -> None:
        warn_of_gaps(self, channels)
        warn_of_lesser_gaps(self, channels)

    async def _attach(self) -> None:
        if self._attached:
            return
        own = (each for each in self._inbox.channels() if each.isdecimal() and self.get_channel(int(each)))
        self._check_access(list(own) if self._partition.shards > 1 else self._inbox.channels())
        self._inbox.attach(self._platform, self._partition)
        self._attached = True
        log.info("Discord is ready as %s. Invite it to a server: %s", self.user, invite_link(self))
        if self._partition.shard == 0:
            await self._interactions.register()


def _channel_ids(guild: discord.Guild) -> list[str]:
    return [str(channel.id) for channel in guild.channels]
