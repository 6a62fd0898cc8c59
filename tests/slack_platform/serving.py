"""Runs the adapter against the loopback Slack."""

import asyncio
import time
from contextlib import asynccontextmanager

from orchestrator.config.environment import Environment
from orchestrator.hub.hub import Hub
from orchestrator.platforms.slack import serve
from orchestrator.runtime.clock import Clock
from orchestrator.store.outages import StoreUnavailable
from tests.loopback.slack_server import CHANNEL, DIRECT, until


def environment(slack, mode="socket", **changes):
    settings = {name.lower(): value for name, value in slack.environ(mode).items()}
    return Environment(_env_file=None, **settings | changes)


@asynccontextmanager
async def serving(inbox, slack, mode="socket", **changes):
    stopping = asyncio.Event()
    task = asyncio.create_task(
        serve(inbox.inbox if isinstance(inbox, Hub) else inbox, environment(slack, mode, **changes), stopping)
    )
    connected = asyncio.create_task(slack.connected())
    try:
        await asyncio.wait([task, connected], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        await connected
        yield
    finally:
        connected.cancel()
        stopping.set()
        await task


class Workspace:
    def __init__(self, slack, hub):
        self.slack = slack
        self.hub = hub

    async def say(self, user, text, **details):
        """Type a message and return the posts that follow."""
        before = len(self.slack.posts)
        self.last = await self.slack.say(user, text, **details)
        await self.hub.settle()
        return self.slack.posts[before:]

    async def soon(self, condition):
        """Lets the hub's time pass quickly until a condition holds."""
        return await until(lambda: condition() or self.hub.clock.skip(0.1))


class RecordingInbox:
    """Stands in for the hub where a test is about exactly what crosses the contract."""

    def __init__(self, seen=()):
        self.platform = None
        self.commands = None
        self.clock = Clock()
        self.messages = []
        self.edits = []
        self.deletes = []
        self.deleted_places = []
        self.enabled = [CHANNEL, DIRECT]
        self.seen = list(seen)
        self.since = min((float(ts) for _, ts in seen), default=time.time())
        self.failures = 0
        self.marks = {}

    @property
    def texts(self):
        return [message.text for message in self.messages]

    def name_channel(self, place, name):
        pass

    def allow(self, platform, workspace, channels):
        assert platform == "slack"

    def attach(self, platform, partition=None):
        self.platform = platform

    def listens(self, place):
        return place.channel in self.channels()

    def channels(self):
        return self.enabled

    def listening_since(self, channel):
        return self.since

    async def gap_marks(self):
        return dict(self.marks)

    async def mark_gap(self, channel, since):
        if since is None:
            del self.marks[channel]
        else:
            self.marks.setdefault(channel, since)

    async def receive(self, message):
        if self.failures:
            self.failures -= 1
            raise OSError("disk full")
        if message not in self.messages and (message.place, message.id) not in self.seen:
            self.messages.append(message)

    async def stop(self, place, post_id, person):
        return None

    async def edit(self, message):
        self.edits.append(message)

    async def delete(self, place, message_id):
        self.deletes.append((place, message_id))

    async def delete_place(self, place):
        if self.failures:
            self.failures -= 1
            raise StoreUnavailable("no database")
        self.deleted_places.append(place)

    async def move_channel(self, old, channel):
        self.enabled = [channel if each == old.channel else each for each in self.enabled]

    async def logged(self, place, since):
        return []

    async def last_seen(self, platform):
        return self.seen
