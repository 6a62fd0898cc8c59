"""Says which place a channel's id stands for. A place is direct only when Discord says so.

An event with no server's id proves nothing: the echo of a private answer in a server has none.
"""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

import discord
from tenacity import retry, retry_if_exception_type

from orchestrator.hub.ports import PostDeferred, PostUncertain
from orchestrator.platforms.discord.api import Api, Rejected
from orchestrator.platforms.discord.translation import PLATFORM
from orchestrator.platforms.retrying import GROWING_WAIT
from orchestrator.turns.messages import Place

_REMEMBERED = 10_000
_THREADS = {
    discord.ChannelType.news_thread.value,
    discord.ChannelType.public_thread.value,
    discord.ChannelType.private_thread.value,
}


def place_of(channel: discord.abc.GuildChannel | discord.Thread) -> Place:
    if isinstance(channel, discord.Thread):
        return Place(PLATFORM, str(channel.guild.id), str(channel.parent_id), str(channel.id))
    return Place(PLATFORM, str(channel.guild.id), str(channel.id))


class Places:
    def __init__(self, client: discord.Client, api: Api) -> None:
        self._client = client
        self._api = api
        self._uncached: OrderedDict[int, Place] = OrderedDict()
        """Direct conversations and archived threads, which discord.py does not keep."""
        self._commanded: list[Place] = []

    def known(self, channel_id: int, guild_id: int | None = None) -> Place | None:
        """Without a request. The server's id only spares a search through every server."""
        if place := self._uncached.get(channel_id):
            self._uncached.move_to_end(channel_id)
            return place
        guild = self._client.get_guild(guild_id) if guild_id else None
        channel = guild.get_channel_or_thread(channel_id) if guild else self._client.get_channel(channel_id)
        return place_of(channel) if isinstance(channel, discord.abc.GuildChannel | discord.Thread) else None

    def remember(self, place: Place) -> Place:
        self._uncached[int(place.thread or place.channel)] = place
        if len(self._uncached) > _REMEMBERED:
            self._uncached.popitem(last=False)
        return place

    async def find(self, channel_id: int) -> Place | None:
        """None if it is gone, hidden or a group. Raises `PostDeferred` or `PostUncertain`."""
        if known := self.known(channel_id):
            return known
        try:
            channel = await self._api.request("GET", f"/channels/{channel_id}")
        except Rejected:
            return None
        if channel["type"] == discord.ChannelType.private.value:
            return self.remember(Place(PLATFORM, "", str(channel_id), direct=True))
        if not (guild_id := channel.get("guild_id")):
            return None
        if channel["type"] in _THREADS:
            return self.remember(Place(PLATFORM, guild_id, channel["parent_id"], str(channel_id)))
        return self.remember(Place(PLATFORM, guild_id, str(channel_id)))

    @retry(retry=retry_if_exception_type((PostDeferred, PostUncertain)), wait=GROWING_WAIT)
    async def find_retrying(self, channel_id: int) -> Place | None:
        """Outlasts an outage of Discord's API."""
        return await self.find(channel_id)

    @contextmanager
    def commanding(self, channel: object) -> Iterator[None]:
        """Around a command that was given in this channel or thread."""
        public = (
            [place_of(channel)] if isinstance(channel, discord.Thread) and not channel.is_private() else []
        )
        self._commanded += public
        try:
            yield
        finally:
            for place in public:
                self._commanded.remove(place)

    def thread_of_command(self, channel_id: str) -> str:
        """The channel's public thread from which a command is running, or ""."""
        return next((place.thread for place in self._commanded if place.channel == channel_id), "")

    def is_forum(self, channel_id: str) -> bool:
        """Or a media channel. Both hold only threads, and a thread's first message is inside it."""
        return isinstance(self._client.get_channel(int(channel_id)), discord.ForumChannel)
