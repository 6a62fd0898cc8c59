"""Real `floorkeeper run` workers on one PostgreSQL database, with a loopback Discord and Slack."""

import json
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace

from tests.harness import until
from tests.loopback.chats import DiscordChat, SlackChat
from tests.loopback.discord_server import DiscordServer
from tests.loopback.hub_process import HubProcess
from tests.loopback.slack_server import SlackServer

TOKEN = "counter-0123456789abcdef"

BOT = """
import asyncio, os, pathlib
from bots import Bot

class Counter(Bot):
    description = "Counts what it hears."

    async def handle(self, turn):
        if turn.text == "wait":
            turn.say("Waiting.")
            while not pathlib.Path("go").exists():
                await asyncio.sleep(0.02)
        for word in turn.text.split():
            turn.memory["count"] = turn.memory.get("count", 0) + 1
            turn.say(f"Heard {word} as {turn.memory['count']} in {os.getpid()}")
"""
CONFIG = """
[hub]
operators = {operators}
max_messages = 30
turns_per_minute = 1000
[bots.counter]
kind = "python"
path = "counter:Counter"
deadline_seconds = 90
"""


class Side(SimpleNamespace):
    """One channel, and one person in it."""

    @property
    def posts(self):
        return [post.text for post in self.chat.posts if post.channel == self.channel]

    @property
    def heard(self):
        """Each word with its number in the bot's memory, and the process that answered."""
        answers = (text.partition("Heard ")[2].split() for text in self.posts if "Heard " in text)
        return [(word, int(count), int(pid)) for word, _, count, _, pid in answers]

    def say(self, word):
        return self.chat.say(self.ana, f"counter: {word}", self.channel)

    async def ask(self, word):
        """Returns the process that answers."""
        self.say(word)
        return (await until(lambda: [pid for said, _, pid in self.heard if said == word], 60))[0]


class Site:
    def __init__(self, stack, folder, url, discord, slack, shards):
        self._stack, self.folder, self.workers = stack, folder, []
        self.discord, self.slack = discord, slack
        chat, ana = DiscordChat(discord), discord.person("Ana").id
        guilds = [discord.guild(shard=shard, of=shards) for shard in range(shards)]
        self.sides = [
            Side(chat=chat, channel=chat.channel("general", guild=guild), ana=ana) for guild in guilds
        ]
        chat = SlackChat(slack)
        self.sides.append(Side(chat=chat, channel=chat.channel("general"), ana=chat.person("Ana")))
        self.variables = (discord.environ | slack.environ()) | {
            "FLOORKEEPER_DATABASE_URL": url,
            "FLOORKEEPER_CHANNELS": ",".join(side.channel for side in self.sides),
            "FLOORKEEPER_TOKEN_COUNTER": TOKEN,
            "DISCORD_SHARDS": str(shards),
        }
        (folder / "counter.py").write_text(BOT)
        self.configure()

    def configure(self, more=""):
        operators = json.dumps([side.ana for side in self.sides])
        (self.folder / "floorkeeper.toml").write_text(CONFIG.format(operators=operators) + more)

    async def start(self, **variables):
        worker = HubProcess(self.folder, self.variables | variables, f"worker{len(self.workers)}")
        self.workers.append(await self._stack.enter_async_context(worker))
        return worker

    async def ready(self):
        running = sum(worker.child.returncode is None for worker in self.workers)
        await self.slack.connected(90, sockets=running)
        await until(lambda: self.sides[0].chat.online, 90)

    async def evened_out(self):
        """With as many workers as partitions, wait until each serves one, so that no hand-over is to come."""

        def serves_one(worker):
            log = worker.log.read_text().rpartition("The bots are")[2]
            return log.count("now serves") - log.count("Handing ") == 1

        await until(lambda: all(map(serves_one, self.workers)), 90)

    async def serving(self, side, word):
        """The worker that answers there."""
        pid = await side.ask(word)
        return next(worker for worker in self.workers if worker.child.pid == pid)


@asynccontextmanager
async def site_with(folder, url, workers, shards=1):
    async with DiscordServer() as discord, SlackServer(burst=1000) as slack, AsyncExitStack() as stack:
        site = Site(stack, folder, url, discord, slack, shards)
        for _ in range(workers):
            await site.start()
        if workers:
            await site.ready()
        yield site
