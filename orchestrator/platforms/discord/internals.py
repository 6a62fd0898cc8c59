"""Every use of what discord.py does not document. Check each before widening its bound in pyproject.toml."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from orchestrator.runtime.errors import Unreachable

API_URL = Route.BASE
GATEWAY_URL = DiscordWebSocket.DEFAULT_GATEWAY
NO_GATEWAY = (
    "Cannot reach Discord's gateway. Check that the network allows WebSocket connections, "
    "and DISCORD_GATEWAY_URL if it is set."
)


def configure(api_url: str, gateway_url: URL) -> None:
    """discord.py keeps both addresses on its classes, and has no setting for either."""
    Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = api_url, gateway_url
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class BaseClient(discord.Client):
    """Its hooks are called as things happen, and may raise. An `on_…` handler runs later, as a task."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        parsers = self._connection.parsers
        for event in "GUILD_CREATE", "CHANNEL_CREATE", "CHANNEL_UPDATE":
            parsers[event] = partial(_parse_hidden_too, parsers[event])

    def socket_opened(self) -> None:
        """A session has begun or resumed."""

    def socket_closed(self, *, retrying: bool, resumable: bool) -> None:
        """Unless it is `retrying`, discord.py goes on to raise the code that Discord closed with."""

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if event in ("connect", "resumed"):
            self.socket_opened()
        elif event == "disconnect":
            if not self.ws:  # discord.py would try to resume a session that never began, and crash
                raise Unreachable(NO_GATEWAY) from None
            retrying = not isinstance(sys.exception(), discord.ConnectionClosed)
            self.socket_closed(retrying=retrying, resumable=self.ws.session_id is not None)
        super().dispatch(event, *args, **kwargs)

    @property
    def user_agent(self) -> str:
        return self.http.user_agent

    async def use_advertised_gateway(self) -> None:
        DiscordWebSocket.DEFAULT_GATEWAY = URL((await self.http.get_bot_gateway())[1])

    async def put_commands(self, application_id: int, definitions: list[Any]) -> None:
        """The public way takes a function for each command, and the hub's are data."""
        await self.http.bulk_upsert_global_commands(application_id, definitions)

    def parse_message(self, payload: Any, guild_id: int | None) -> discord.Message:
        channel = self.get_partial_messageable(int(payload["channel_id"]), guild_id=guild_id)
        return discord.Message(state=self._connection, channel=channel, data=payload)


def _parse_hidden_too(parse: Callable[[Any], None], data: dict[str, Any]) -> None:
    """discord.py needs two fields of a voice channel that Discord does not promise for a hidden one."""
    for channel in data.get("channels", [data]):
        channel.setdefault("bitrate", 0)
        channel.setdefault("user_limit", 0)
    parse(data)
