"""Checks Discord's token, intent and channel permissions, with a client that handles no event."""

import asyncio
from collections.abc import Sequence
from typing import Any

import discord

from orchestrator.environment import Environment
from orchestrator.errors import OperatorError
from orchestrator.platforms.discord import access
from orchestrator.platforms.discord.connection import NO_GATEWAY, prepare, stay_connected
from orchestrator.setup.findings import Findings

_READY_SECONDS = 45


class _Visitor(discord.Client):
    def __init__(self) -> None:
        intents = discord.Intents(guilds=True, message_content=True)
        super().__init__(intents=intents, guild_ready_timeout=1)
        self.arrived = asyncio.Event()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event == "ready":
            self.arrived.set()
        elif event == "disconnect" and not self.ws:
            raise OperatorError(NO_GATEWAY) from None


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
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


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
