"""Checks Discord's token, intent, clock and channel permissions, with a client that handles no event."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import discord
from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from orchestrator.config.environment import Environment
from orchestrator.platforms.dates import date_tracing
from orchestrator.platforms.discord import access
from orchestrator.platforms.discord.internals import NO_GATEWAY, BaseClient
from orchestrator.platforms.discord.service import prepare, stay_connected
from orchestrator.platforms.discord.translation import PLATFORM
from orchestrator.runtime.clock import Clock, describe_skew
from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.findings import Findings
from orchestrator.store import snapshot
from orchestrator.store.database import database_file, looked_at
from orchestrator.store.tables import messages

_READY_SECONDS = 45
_HARMLESS_SKEW_SECONDS = 5


class _Visitor(BaseClient):
    def __init__(self) -> None:
        self.clock = Clock()
        intents = discord.Intents(guilds=True, message_content=True)
        super().__init__(intents=intents, guild_ready_timeout=1, http_trace=date_tracing(self.clock))
        self.arrived = asyncio.Event()

    async def on_ready(self) -> None:
        self.arrived.set()


async def check_discord(env: Environment, channels: Sequence[str], findings: Findings) -> None:
    token = prepare(env)
    async with _Visitor() as client:
        running = asyncio.create_task(stay_connected(client, token, env))
        tasks = (running, asyncio.create_task(client.arrived.wait()))
        try:
            await asyncio.wait(tasks, timeout=_READY_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                running.result()
            if not client.arrived.is_set():
                raise OperatorError(NO_GATEWAY)
            _check_access(client, channels, findings)
            if abs(skew := client.clock.skew) > _HARMLESS_SKEW_SECONDS:
                fix = "The hub goes by Discord's once it connects. Turn on time synchronisation (NTP)."
                findings.add("clock", "warning", f"{describe_skew(skew)} {fix}")
            for channel in await _logged_as_direct(env):
                await _check_direct(client, channel, findings)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _logged_as_direct(env: Environment) -> list[str]:
    def look(connection: Connection) -> list[str]:
        if not inspect(connection).has_table(messages.name):
            return []
        query = select(messages.c.channel).filter_by(platform=PLATFORM, direct=True).distinct()
        return sorted(filter(str.isdecimal, connection.scalars(query)))

    def look_in(path: Path) -> list[str]:
        if not path.exists():
            return []
        with snapshot.reading(path, "{}") as file:
            return look(file)

    try:
        path = database_file(address := env.database_url())
        return await (asyncio.to_thread(look_in, path) if path else looked_at(address, look))
    except (OperatorError, OSError, SQLAlchemyError):  # The check of the database reports it.
        return []


async def _check_direct(client: discord.Client, channel_id: str, findings: Findings) -> None:
    """0.2.0 took a server's channel for a direct conversation once `/floor` had been used there."""
    fix = f"Erase them with: floorkeeper db erase --channel {channel_id}"
    logged = f"Messages in channel {channel_id} were logged as direct messages"
    try:
        channel = client.get_channel(int(channel_id)) or await client.fetch_channel(int(channel_id))
    except (discord.NotFound, discord.Forbidden):
        doubt = "but it is no direct conversation of the hub's: it is deleted or hidden, or was imported."
        findings.add("privacy", "warning", f"{logged}, {doubt} {fix}")
    except access.READ_ERRORS:
        findings.add("privacy", "warning", f"{logged}, and Discord did not say if they are. Try again.")
    else:
        if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            findings.add(
                "privacy", "fault", f"{logged}, but it is in a server, and may never have been enabled. {fix}"
            )


def _check_access(client: discord.Client, channels: Sequence[str], findings: Findings) -> None:
    findings.add(
        "discord", "ok", f"The token is that of {client.user}, and the Message Content Intent is on."
    )
    if not client.guilds:
        findings.add(
            "discord", "warning", f"The hub is in no server. Invite it: {access.invite_link(client)}"
        )
    for channel in channels:
        faults = findings.count("fault")
        with findings.from_warnings(access.log, "discord", "fault"):
            access.warn_of_gaps(client, [channel])
        if findings.count("fault") == faults:
            findings.add("discord", "ok", f"The hub has the permissions that it needs in channel {channel}.")
        with findings.from_warnings(access.log, "discord", "warning"):
            access.warn_of_lesser_gaps(client, [channel])
