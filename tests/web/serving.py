"""A real hub with its real server on loopback."""

import asyncio
import contextlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from yarl import URL

from orchestrator.app import open_hub
from orchestrator.config.environment import Environment
from orchestrator.turns.prediction import Prediction
from orchestrator.web.floor_api import floor_routes
from orchestrator.web.server import listening
from orchestrator.web.source import Source
from tests.harness import Channel, channel_with
from tests.office import helpdesk, leave

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
GENERAL = {"platform": "test", "channel": "general"}


class ByKeyword:
    """The help desk for "vpn" and otherwise silence, less sure with each question mark."""

    def predict(self, situation):
        doubt = min(situation.text.count("?") / 10, 0.45)
        if "vpn" in situation.text:
            return Prediction("helpdesk", "keyword", {"helpdesk": 1 - doubt, "leave": doubt})
        return Prediction(None, "keyword", {"helpdesk": 0, "leave": doubt}, 1 - doubt)


def environment(**changes):
    return Environment(
        _env_file=None, **{"floorkeeper_web_port": 0, "floorkeeper_web_token": TOKEN} | changes
    )


@dataclass
class Site:
    url: URL
    http: aiohttp.ClientSession
    channel: Channel | None

    async def get(self, name, /, **query):
        async with self.http.get(f"/api/{name}", params=query, headers=BEARER) as response:
            assert response.status == 200, await response.text()
            return await response.json()

    async def post(self, name, status=200, **body):
        async with self.http.post(f"/api/{name}", json=body, headers=BEARER) as response:
            assert response.status == status, await response.text()
            return await response.json()

    async def status(self, path, method="GET", **options):
        async with self.http.request(method, path, **options) as response:
            return response.status

    async def texts(self, name, /, **query):
        return [entry["text"] for entry in (await self.get(name, **query))["messages"]]

    async def found(self, **query):
        """The texts of a whole search."""
        texts, cursor = [], {}
        while cursor is not None:
            page = await self.get(
                "search", **query, **{key: at for key, at in cursor.items() if at is not None}
            )
            texts, cursor = texts + [entry["text"] for entry in page["messages"]], page["cursor"]
        return texts

    async def played(self, speaker, text, **more):
        """The playground's messages, once this one has had its turn."""
        await self.post("playground", speaker=speaker, text=text, **more)
        async with asyncio.timeout(30):
            while True:
                messages = (await self.get("playground", speaker=speaker))["messages"]
                asked = [entry for entry in messages if entry["role"] == "person"][-1]
                if not asked["waiting"] and not any(
                    "waiting to be" in each["what"] for each in asked["decision"]["events"]
                ):
                    return (await self.get("playground", speaker=speaker))["messages"]
                await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def served(source, channel=None, routes=()):
    async with listening(source, environment(), routes) as url, aiohttp.ClientSession(url) as http:
        yield Site(url, http, channel)


@contextlib.asynccontextmanager
async def office(tmp_path, *bots, config="", database_url=None):
    """The playground reads the config file, which names no bots, so it runs the bundled ones."""
    (tmp_path / "config.toml").write_text(config)
    bots = bots or (helpdesk(), leave())
    async with channel_with(
        tmp_path, *bots, predictor=ByKeyword(), config=config, database_url=database_url
    ) as channel:
        hub = channel.hub
        source = Source(hub, open_hub, live=True)
        async with served(source, channel, floor_routes(hub)) as site:
            yield site


SLOW_BOT = """
import asyncio

from bots import Bot


class Slow(Bot):
    name = "slow"
    description = "Writes long reports."
    examples = ("write the quarterly report",)

    async def handle(self, turn):
        turn.say("On it, @sre.")
        turn.stream("The **first** words")
        turn.progress("Thinking…")
        await asyncio.Event().wait()
"""


@contextlib.asynccontextmanager
async def with_office_bots(tmp_path):
    """The playground runs the office example, and a bot that never finishes."""
    shutil.copytree(Path(__file__).parents[2] / "examples/office", tmp_path, dirs_exist_ok=True)
    (tmp_path / "slow_bot.py").write_text(SLOW_BOT)
    slow = '[bots.slow]\nkind = "python"\npath = "slow_bot:Slow"\npings = { sre = "S01" }\n'
    async with office(tmp_path) as site:
        (tmp_path / "config.toml").write_text((tmp_path / "floorkeeper.toml").read_text() + slow)
        yield site
