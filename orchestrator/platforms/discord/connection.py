"""Connects to Discord, and explains what to do when that fails."""

import asyncio
import logging
import re
from contextlib import suppress
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from orchestrator.environment import Environment
from orchestrator.errors import OperatorError
from orchestrator.platforms.base import Inbox
from orchestrator.platforms.discord.access import invite_link, warn_of_gaps
from orchestrator.platforms.discord.intake import Intake
from orchestrator.platforms.discord.interactions import Interactions
from orchestrator.platforms.discord.outbound import DiscordPlatform
from orchestrator.platforms.discord.reading import PLATFORM, Reader
from orchestrator.platforms.discord.rest import Rest
from orchestrator.platforms.discord.webhooks import Webhooks

log = logging.getLogger(__name__)

_API_URL = Route.BASE
_GATEWAY_URL = DiscordWebSocket.DEFAULT_GATEWAY
_PORTAL = "https://discord.com/developers/applications"
_BAD_TOKEN = (
    f"Discord does not accept DISCORD_TOKEN. Open your application at {_PORTAL}, choose Bot, then "
    "Reset Token, and set DISCORD_TOKEN to the new token alone. The client secret will not do."
)
NO_GATEWAY = (
    "Cannot reach Discord's gateway. Check that the network allows WebSocket connections, "
    "and DISCORD_GATEWAY_URL if it is set."
)
_LOGIN_SECONDS = 30
_SERVERS_SECONDS = 5


def prepare(env: Environment) -> str:
    """Points discord.py at the right addresses, and returns the token."""
    token = env.discord_token.get_secret_value().strip() if env.discord_token else ""
    if not token:
        raise OperatorError(
            f"DISCORD_TOKEN is not set. Copy it from your application's Bot page at {_PORTAL}."
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise OperatorError(_BAD_TOKEN)
    # discord.py keeps both addresses on its classes, and has no setting for either.
    Route.BASE = (env.discord_api_url or _API_URL).rstrip("/")
    DiscordWebSocket.DEFAULT_GATEWAY = _gateway_url(env.discord_gateway_url)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    return token


async def serve(inbox: Inbox, env: Environment, stopping: asyncio.Event) -> None:
    """Serves Discord until `stopping` is set. Raises `OperatorError` for a fault in the set-up."""
    token = prepare(env)
    async with aiohttp.ClientSession() as session, _Client(inbox, Rest(session, Route.BASE, token)) as client:
        session.headers["User-Agent"] = client.http.user_agent
        running = asyncio.create_task(stay_connected(client, token, env))
        stopped = asyncio.create_task(stopping.wait())
        try:
            await asyncio.wait((running, stopped), return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                running.result()
        finally:
            running.cancel()
            stopped.cancel()
            await client.intake.close()
            await asyncio.gather(running, stopped, return_exceptions=True)


def _gateway_url(setting: str | None) -> URL:
    if setting is None:
        return _GATEWAY_URL
    with suppress(ValueError):
        if (url := URL(setting)).host:
            return url
    raise OperatorError("DISCORD_GATEWAY_URL is not an address. Unset it, or write it as wss://host/.")


async def stay_connected(client: discord.Client, token: str, env: Environment) -> None:
    try:
        async with asyncio.timeout(_LOGIN_SECONDS):
            await client.login(token)
            if env.discord_api_url and not env.discord_gateway_url:
                # The token of a test server must not be sent to Discord's own gateway.
                DiscordWebSocket.DEFAULT_GATEWAY = URL((await client.http.get_bot_gateway())[1])
    except discord.LoginFailure:
        raise OperatorError(_BAD_TOKEN) from None
    except (discord.DiscordException, aiohttp.ClientError, OSError, TypeError, KeyError) as error:
        # discord.py raises the last two when the address answers with something that is not Discord.
        cause = f"HTTP {error.status}" if isinstance(error, discord.HTTPException) else type(error).__name__
        raise OperatorError(
            f"Cannot reach Discord's API ({cause}). Check the network and https://discordstatus.com. "
            "If DISCORD_API_URL is set, check that it is right and ends in /api/v10."
        ) from None
    try:
        await client.connect()
    except discord.PrivilegedIntentsRequired:
        raise OperatorError(
            f"The hub may not read messages on Discord. Open {_PORTAL}/{client.application_id}/bot, turn on "
            "Message Content Intent under Privileged Gateway Intents, save, and start again."
        ) from None
    except discord.ConnectionClosed as error:
        if error.code == 4004:
            raise OperatorError(_BAD_TOKEN) from None
        raise OperatorError(
            f"Discord closed the gateway for good, with code {error.code}. Look the code up at "
            "https://discord.com/developers/docs/topics/opcodes-and-status-codes."
        ) from None


class _Client(discord.Client):
    """Each handler runs as a task of its own, so it queues its event before any await to keep the order."""

    def __init__(self, inbox: Inbox, rest: Rest) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # The cache would hold messages from channels that are not enabled.
            guild_ready_timeout=0.05,
        )
        webhooks = Webhooks(self, rest)
        reader = Reader(self, webhooks)
        self.intake = Intake(self, reader, inbox)
        self._inbox = inbox
        self._platform = DiscordPlatform(self, rest, webhooks, reader)
        self._interactions = Interactions(self, inbox)
        self._attached = False
        self._server_arrived = asyncio.Event()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event == "disconnect" and not self.ws:
            # discord.py would try to resume a session that never began, and crash.
            raise OperatorError(NO_GATEWAY) from None
        super().dispatch(event, *args, **kwargs)

    async def on_connect(self) -> None:
        self.intake.session_started(before=self._wait_for_servers, after=self._attach)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._inbox.allow(PLATFORM, str(guild.id), [str(channel.id) for channel in guild.channels])
        self._server_arrived.set()

    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self.on_guild_available(guild)
        if self._attached:
            enabled = set(self._inbox.channels())
            warn_of_gaps(self, (str(channel.id) for channel in guild.channels if str(channel.id) in enabled))

    async def on_attached(self) -> None:
        await self._interactions.register()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        await self._interactions.handle(interaction)

    async def on_message(self, message: discord.Message) -> None:
        self.intake.created(message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        self.intake.edited(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self.intake.deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self.intake.deleted(event.guild_id, event.channel_id, event.message_ids)

    async def _wait_for_servers(self) -> None:
        """`on_ready` only waits for a pause in their arrival, which is either slow or too early."""
        with suppress(TimeoutError):
            while any(guild.unavailable for guild in self.guilds):
                self._server_arrived.clear()
                await asyncio.wait_for(self._server_arrived.wait(), _SERVERS_SECONDS)

    async def _attach(self) -> None:
        if self._attached:
            return
        warn_of_gaps(self, self._inbox.channels())
        self._inbox.attach(self._platform)
        self._attached = True
        self.dispatch("attached")
        log.info("Discord is ready as %s. Invite it to a server: %s", self.user, invite_link(self))
