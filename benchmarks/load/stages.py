"""Where people type: a platform in memory, loopback Discord or loopback Slack, behind one interface."""

import asyncio
import itertools
import time
from collections.abc import Callable

from bots.content import Content
from orchestrator.platforms.local import LocalPlatform
from orchestrator.turns.messages import Author, Message, Place
from tests.loopback.discord_server import DiscordServer
from tests.loopback.slack_api import TEAM
from tests.loopback.slack_server import SlackServer

UNLIMITED = 10**9
"""The platforms' own limits on posting are lifted, or they would be all that is measured."""
FILE_NAME = "data.bin"


class Stage:
    """`sent` and `arrived` hold the times of people's messages and of the hub's posts, by id."""

    name: str

    def __init__(self) -> None:
        self.channels: list[str] = []
        self.sent: dict[str, float] = {}
        self.arrived: dict[str, float] = {}
        self.on_post: Callable[[str], None] = lambda channel: None
        self.texts: dict[str, str] = {}

    def open_channels(self, count: int) -> list[str]:
        self.channels += (opened := [self._channel(len(self.channels) + n) for n in range(count)])
        return opened

    def say(self, channel: str, person: str, text: str, file: bytes = b"") -> str:
        """Only a loopback takes a file."""
        now = time.perf_counter()
        self.sent[message := self._say(channel, person, text, file)] = now
        return message

    def _posted(self, channel: str, post: str, text: str) -> None:
        self.arrived[post], self.texts[post] = time.perf_counter(), text
        self.on_post(channel)


class _Watched(list):
    def __init__(self, watcher: Callable) -> None:
        self._watcher = watcher

    def append(self, item) -> None:
        self._watcher(item)
        super().append(item)


class InMemory(Stage, LocalPlatform):
    name = "memory"

    def __init__(self) -> None:
        super().__init__()
        self._ids = itertools.count()
        self._receiving: set[asyncio.Task] = set()

    def serve(self, hub) -> None:
        self._hub = hub
        hub.inbox.attach(self)

    def _channel(self, number: int) -> str:
        return f"channel{number}"

    def _say(self, channel: str, person: str, text: str, file: bytes) -> str:
        place, author = Place(self.name, TEAM, channel), Author(person, person)
        message = Message(place, f"m{next(self._ids)}", author, Content(text), time.time())
        self._receiving.add(task := asyncio.create_task(self._hub.inbox.receive(message)))
        task.add_done_callback(self._receiving.discard)
        return message.id

    async def post(self, post) -> str:
        self._posted(post.place.channel, posted := f"p{next(self._ids)}", post.text)
        return posted


class _Loopback(Stage):
    def __init__(self, server) -> None:
        super().__init__()
        self.server = server
        self._people = {}

    async def __aenter__(self):
        await self.server.__aenter__()
        return self

    async def __aexit__(self, *details) -> None:
        await self.server.__aexit__(*details)

    def person(self, channel: str, name: str):
        """Namesakes in different channels are different people."""
        if (channel, name) not in self._people:
            self._people[channel, name] = self.server.person(name)
        return self._people[channel, name]


class Discord(_Loopback):
    name = "discord"
    longest = 4000

    def __init__(self) -> None:
        super().__init__(DiscordServer())
        self.server.rate_limit = (UNLIMITED, 1.0)
        self.server.posts = _Watched(lambda post: self._posted(post.channel.id, post.id, post.text))

    @property
    def environ(self) -> dict[str, str]:
        return self.server.environ

    @property
    def uploads(self) -> list[int]:
        """The size of each file that the hub has sent."""
        return [len(file.data) for post in self.server.posts for file in post.files]

    def _channel(self, number: int) -> str:
        return self.server.channel(f"channel{number}").id

    def _say(self, channel: str, person: str, text: str, file: bytes) -> str:
        files = {FILE_NAME: file} if file else None
        return self.person(channel, person).say(self.server.channels[channel], text, files=files).id


class Slack(_Loopback):
    """In Socket Mode."""

    name = "slack"
    longest = 40_000

    def __init__(self) -> None:
        super().__init__(SlackServer(burst=UNLIMITED))
        self.server.retry_delays = (0, 60, 300)  # Slack's own
        self.server.posts = _Watched(lambda post: self._posted(post.channel, post.ts, post.text))

    @property
    def environ(self) -> dict[str, str]:
        return self.server.environ("socket")

    @property
    def uploads(self) -> list[int]:
        return [len(file.content) for file in self.server.files]

    def _channel(self, number: int) -> str:
        self.server.channels[channel := f"C{number:08}"] = "channel"
        return channel

    def _say(self, channel: str, person: str, text: str, file: bytes) -> str:
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        files = {"files": [self.server.file(FILE_NAME, file, "application/octet-stream")]} if file else {}
        event = self.server.write(self.person(channel, person), escaped, channel=channel, **files)
        self.server.deliver(event)
        return event["ts"]


LOOPBACKS = {"discord": Discord, "slack": Slack}
