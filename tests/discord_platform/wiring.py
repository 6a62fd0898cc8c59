"""Connects the real adapter to the loopback Discord."""

import asyncio
from contextlib import asynccontextmanager

from orchestrator.config.environment import Environment
from orchestrator.hub.ports import Partition
from orchestrator.platforms.discord import serve
from orchestrator.runtime.clock import Clock
from orchestrator.turns.messages import Place
from tests.harness import rows
from tests.loopback.discord_model import time_of

UNSHARDED = Partition("discord")


def environment(discord, **changes):
    settings = {name.lower(): value for name, value in discord.environ.items()}
    return Environment(_env_file=None, **settings | changes)


def place_of(channel):
    if channel.parent:
        return Place("discord", channel.guild_id, channel.parent.id, channel.id)
    return Place("discord", channel.guild_id or "", channel.id, direct=not channel.guild_id)


class Watched:
    """An inbox that also keeps the platform attached to it, and the ids of the messages that it took."""

    def __init__(self, inbox):
        self.hub, self.inbox = inbox, getattr(inbox, "inbox", inbox)
        self.platform = None
        self.taken = set()

    def attach(self, platform, partition=None):
        self.inbox.attach(platform)
        self.platform = platform

    async def receive(self, message):
        await self.inbox.receive(message)
        self.taken.add(message.id)

    def __getattr__(self, name):
        return getattr(self.inbox if hasattr(self.inbox, name) else self.hub, name)


@asynccontextmanager
async def connected(discord, inbox, partition=UNSHARDED, **changes):
    watched, stopping = Watched(inbox), asyncio.Event()
    serving = asyncio.create_task(
        serve(watched, environment(discord, **changes), stopping, partition=partition)
    )
    try:
        await discord.until(lambda: watched.platform or serving.done())
        if not serving.done():
            yield watched
    finally:
        stopping.set()
        await serving


class Recorder:
    """Stands where the hub does, for tests of exactly what crosses the platform contract."""

    commands = None

    def __init__(self, discord, *channels, last_seen=()):
        self.discord = discord
        self.enabled = [channel.id for channel in channels]
        self.cursors = [(place_of(message.channel), message.id) for message in last_seen]
        self.since = min((time_of(message.id) for message in last_seen), default=discord.now())
        self.received, self.edited, self.deleted, self.deleted_places = [], [], [], []
        self.clock = Clock()

    def attach(self, platform, partition=None):
        assert platform.name == "discord"

    def name_channel(self, place, name):
        pass

    def allow(self, platform, workspace, channels):
        assert workspace in self.discord.guilds

    def listens(self, place):
        return place.direct or place.channel in self.enabled

    def channels(self):
        return self.enabled

    def listening_since(self, channel):
        return self.since

    async def receive(self, message):
        if message not in self.received and message.id not in dict(self.cursors).values():
            self.received.append(message)

    async def edit(self, message):
        self.edited.append(message)

    async def delete(self, place, message_id):
        self.deleted.append((place, message_id))

    async def delete_place(self, place):
        self.deleted_places.append(place)

    async def gap_marks(self):
        return {}

    async def logged(self, place, since):
        return []

    async def last_seen(self, platform):
        return self.cursors

    async def heard(self, sent):
        return await self.discord.until(lambda: next((m for m in self.received if m.id == sent.id), None))

    async def texts_until(self, sent):
        await self.heard(sent)
        return [message.text for message in self.received]


class Scene:
    def __init__(self, discord, hub, tmp_path):
        self.discord, self.hub, self.tmp_path = discord, hub, tmp_path

    def logged(self):
        return {row["id"]: row for row in rows(self.tmp_path, "select * from messages")}

    async def after(self, message):
        """The posts that follow a message just sent, once the hub has dealt with it."""
        before = len(self.discord.posts)
        await self.discord.until(lambda: message.id in self.hub.taken)
        await self.hub.settle()
        return self.discord.posts[before:]

    def skip(self):
        """For a condition to call while it does not hold, so that the hub's waits pass quickly."""
        self.hub.clock.skip(0.05)

    async def who(self, message):
        return [post.name for post in await self.after(message)]
