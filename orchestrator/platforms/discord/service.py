"""Connects to Discord, and explains what to do when that fails."""

import asyncio
import re
from contextlib import suppress

import aiohttp
import discord
from yarl import URL

from orchestrator.config.environment import Environment
from orchestrator.hub.ports import Inbox, Partition
from orchestrator.platforms.dates import date_tracing
from orchestrator.platforms.discord import internals
from orchestrator.platforms.discord.api import Api
from orchestrator.platforms.discord.translation import PLATFORM
from orchestrator.platforms.discord.transport import BeforeLogin, Client
from orchestrator.runtime.errors import OperatorError, Unreachable
from orchestrator.runtime.tasks import unless_stopped

_WHOLE = Partition(PLATFORM)
_PORTAL = "https://discord.com/developers/applications"
_BAD_TOKEN = (
    f"Discord does not accept DISCORD_TOKEN. Open your application at {_PORTAL}, choose Bot, then "
    "Reset Token, and set DISCORD_TOKEN to the new token alone. The client secret will not do."
)
_LOGIN_SECONDS = 30


def prepare(env: Environment) -> str:
    """Points discord.py at the right addresses, and returns the token."""
    token = env.discord_token.get_secret_value().strip() if env.discord_token else ""
    if not token:
        raise OperatorError(
            f"DISCORD_TOKEN is not set. Copy it from your application's Bot page at {_PORTAL}."
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise OperatorError(_BAD_TOKEN)
    internals.configure(_api_url(env), _gateway_url(env.discord_gateway_url))
    return token


async def serve(
    inbox: Inbox,
    env: Environment,
    stopping: asyncio.Event,
    *,
    partition: Partition = _WHOLE,
    before_login: BeforeLogin | None = None,
) -> None:
    """Serves one shard until `stopping` is set. Raises `OperatorError` for a fault in the set-up."""
    token = prepare(env)
    async with (
        aiohttp.ClientSession(trace_configs=[date_tracing(inbox.clock)]) as session,
        Client(inbox, Api(session, _api_url(env), token), partition, before_login) as client,
    ):
        session.headers["User-Agent"] = client.user_agent
        try:
            await unless_stopped(stay_connected(client, token, env), stopping)
        finally:
            await client.events.close()


def _api_url(env: Environment) -> str:
    return (env.discord_api_url or internals.API_URL).rstrip("/")


def _gateway_url(setting: str | None) -> URL:
    if setting is None:
        return internals.GATEWAY_URL
    with suppress(ValueError):
        if (url := URL(setting)).host:
            return url
    raise OperatorError("DISCORD_GATEWAY_URL is not an address. Unset it, or write it as wss://host/.")


async def stay_connected(client: internals.BaseClient, token: str, env: Environment) -> None:
    try:
        async with asyncio.timeout(_LOGIN_SECONDS):
            await client.login(token)
            if env.discord_api_url and not env.discord_gateway_url:
                # The token of a test server must not be sent to Discord's own gateway.
                await client.use_advertised_gateway()
    except discord.LoginFailure:
        raise OperatorError(_BAD_TOKEN) from None
    except (discord.DiscordException, aiohttp.ClientError, OSError, TypeError, KeyError) as error:
        # discord.py raises the last two when the address answers with something that is not Discord.
        cause = f"HTTP {error.status}" if isinstance(error, discord.HTTPException) else type(error).__name__
        raise Unreachable(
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
        if error.code == 4011:
            raise OperatorError(
                "The hub is in too many servers for its shards. Set DISCORD_SHARDS to one for each 1,000."
            ) from None
        raise OperatorError(
            f"Discord closed the gateway for good, with code {error.code}. Look the code up at "
            "https://discord.com/developers/docs/topics/opcodes-and-status-codes."
        ) from None
