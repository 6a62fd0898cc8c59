import sqlite3
import time
from contextlib import asynccontextmanager, closing

import pytest

from tests.discord_platform.wiring import Watched, connected
from tests.harness import make_bot, rows, running_hub, until
from tests.loopback.chats import DiscordChat, SlackChat
from tests.loopback.discord_server import DiscordServer
from tests.loopback.slack_server import SlackServer
from tests.slack_platform.serving import serving


def hotel_bot(handler=lambda turn: f"Heard: {turn.text}"):
    examples = ["I need a hotel", "book a room for Friday"]
    return make_bot("hotel_bot", "Finds and books hotels.", examples, handler, display_name="Hotel")


class Scene:
    """Two channels and two people on one platform, and a real hub that can be started and stopped."""

    def __init__(self, chat, folder):
        self.chat, self.folder = chat, folder
        self.upkeep = False
        """It reads the platform's history, which would use up the faults that other tests plant."""
        self.general, self.other = chat.channel("general"), chat.channel("other")
        self.ana, self.ben = chat.person("Ana"), chat.person("Ben")

    @asynccontextmanager
    async def running(self, *bots, config=""):
        channels = [self.general, self.other]
        async with running_hub(
            self.folder, bots=bots, channels=channels, config=config, upkeep=self.upkeep
        ) as hub:
            if self.chat.name == "discord":
                async with connected(self.chat.server, hub) as self.hub:
                    yield
            else:
                self.hub = Watched(hub)
                async with serving(self.hub, self.chat.server):
                    await until(lambda: self.hub.platform)
                    yield

    async def ask(self, text, person=None, channel=None):
        """Returns the message, once the hub has dealt with it."""
        said = self.chat.say(person or self.ana, text, channel or self.general)
        await self.dealt_with(said)
        return said

    async def dealt_with(self, said):
        await until(lambda: said.id in self.hub.taken)
        await self.hub.settle()

    async def pause(self):
        """A remark between colleagues. Once the hub has dealt with it, it has with all that came before."""
        await self.ask(f"{self.chat.mention(self.ana)} see you later", self.ben)

    @property
    def heard(self):
        """What the bots said that they heard, in the order of their posts."""
        return [post.text.partition("Heard: ")[2] for post in self.chat.posts if post.speaker]

    def backdate_enabling(self, seconds):
        with closing(sqlite3.connect(self.folder / "hub.db")) as database, database:
            database.execute("update listening set since = ?", [time.time() - seconds])

    def logged(self, said):
        return next(iter(rows(self.folder, "select * from messages where id = ?", said.id)), None)


@pytest.fixture(params=["discord", "slack"])
async def chat(request):
    server, kind = (DiscordServer, DiscordChat) if request.param == "discord" else (SlackServer, SlackChat)
    async with server() as running:
        yield kind(running)


@pytest.fixture
def scene(chat, tmp_path):
    return Scene(chat, tmp_path)
