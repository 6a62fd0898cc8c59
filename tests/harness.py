"""A real hub on a real database file, for tests that read as conversations."""

import asyncio
import contextlib
import inspect
import itertools
import sqlite3
import time
import tomllib
from dataclasses import replace
from functools import cache

from bots import Bot
from bots.content import Content
from orchestrator.app import open_hub
from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.hub.ports import FileUnavailable
from orchestrator.platforms.local import LocalPlatform
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.store.database import open_database
from orchestrator.turns.messages import Author, Message, Place
from tests.clock import SkippingClock

GENERAL = Place("test", "acme", "general")

_encoder = cache(Encoder.load)
_ids = itertools.count(1)
_migrated = []


async def _start_migrated(path):
    """Most of a short test's time would go on the migrations."""
    if not _migrated:
        await (await open_database(f"sqlite:///{path}")).dispose()
        _migrated.append(path.read_bytes())
    path.touch(0o600)
    path.write_bytes(_migrated[0])


@contextlib.asynccontextmanager
async def running_hub(
    tmp_path, *, bots=(), channels=("general",), config="", predictor=None, database_url=None, **options
):
    """`bots` are instances, and with none the bundled bots run. `config` is TOML.

    Entering again with the same `tmp_path` is a restart.
    """
    if not database_url and tmp_path.is_dir() and not (tmp_path / "hub.db").exists():
        await _start_migrated(tmp_path / "hub.db")
    settings = build_config(
        ConfigFile.model_validate(tomllib.loads(config)),
        tmp_path / "config.toml",
        {bot.name: bot for bot in bots},
    )
    book, options = Lessonbook(), {"clock": SkippingClock()} | options
    decider = build_decider(settings, _encoder(), predictor, lessons=book)
    async with open_hub(
        settings,
        decider,
        database_url or f"sqlite:///{tmp_path / 'hub.db'}",
        list(channels),
        book=book,
        **options,
    ) as hub:
        yield hub


def rows(tmp_path, query, *parameters):
    """Read the hub's log as an operator would."""
    with contextlib.closing(sqlite3.connect(tmp_path / "hub.db")) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(query, parameters)]


async def until(condition, seconds=20):
    """Wait for a condition, and return its value."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never held"
        await asyncio.sleep(0.005)
    return value


def make_bot(name, description, examples=(), handler=None, **attributes):
    """A bot that records its turns in `.turns`. `handler(turn)` may be async. By default it says its name."""

    async def handle(self, turn):
        self.turns.append(turn)
        result = handler(turn) if handler else f"This is {name}."
        return await result if inspect.isawaitable(result) else result

    members = {"name": name, "description": description, "examples": examples, "handle": handle, "turns": []}
    return type(name, (Bot,), members | attributes)()


class Channel(LocalPlatform):
    """A platform in memory, and the people typing in it."""

    name = "test"
    edits = True

    def __init__(self, hub, posts=None):
        self.hub = hub
        self.posts = {} if posts is None else posts
        self.before_post = None
        self.older = []
        self.shown = []
        """Every post and edit, in order."""
        self.files = {}
        """The bytes behind each link, and of each file that was posted, by name."""
        self.typing = set()
        hub.inbox.attach(self)

    async def post(self, post):
        if self.before_post:
            await self.before_post(post)
        self.posts[posted := f"p{next(_ids)}"] = post
        self.shown.append(post)
        self.files |= {file.name: await file.read() for file in post.content.attachments if file.path}
        return posted

    async def edit(self, post, message_id, shown):
        assert shown in (None, self.posts[message_id].content)
        self.posts[message_id] = post
        self.shown.append(post)

    async def remove(self, post, message_id):
        del self.posts[message_id]

    async def download(self, place, file):
        if file.url not in self.files:
            raise FileUnavailable("it is gone")
        yield self.files[file.url]

    async def find(self, post):
        return [posted for posted, old in self.posts.items() if old.id == post.id]

    async def thread_history(self, place):
        return self.older

    @contextlib.asynccontextmanager
    async def working(self, message):
        self.typing.add(message.id)
        try:
            yield
        finally:
            self.typing.discard(message.id)

    async def send(self, person, text, *, thread="", place=GENERAL, role="person", **fields):
        """Type a message without waiting for the answer."""
        fields = {"id": f"m{next(_ids)}", "at": self.hub.clock.now()} | fields
        author, content = (
            Author(person, person, role),
            Content(text, fields.pop("attachments", ()), chosen=fields.pop("chosen", None)),
        )
        message = Message(replace(place, thread=thread), author=author, content=content, **fields)
        await self.hub.inbox.receive(message)
        self.last = message
        return message

    async def say(self, person, text, **fields):
        """Type a message and return the posts that follow."""
        before = len(self.posts)
        await self.send(person, text, **fields)
        await self.hub.settle()
        return list(self.posts.values())[before:]

    async def who(self, person, text, **fields):
        """Type a message and return who answers."""
        return speakers(await self.say(person, text, **fields))

    @property
    def last_post_id(self):
        return list(self.posts)[-1]

    @property
    def texts(self):
        return [post.text for post in self.posts.values()]


def speakers(posts):
    return [post.bot.key if post.bot else "hub" for post in posts]


@contextlib.asynccontextmanager
async def channel_with(tmp_path, *bots, posts=None, **options):
    async with running_hub(tmp_path, bots=bots, **options) as hub:
        yield Channel(hub, posts)
