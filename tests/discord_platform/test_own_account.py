"""The example bot, a second discord.py client, asks the hub for the floor."""

import asyncio
import runpy
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

from orchestrator.web.floor_api import floor_routes
from tests.discord_platform.wiring import connected
from tests.harness import running_hub
from tests.office import leave

EXAMPLE = Path(__file__).parents[2] / "examples" / "dice_bot.py"
CONFIG = """
[bots.dice]
kind = "floor"
accounts = [1]
description = "Rolls dice."
examples = ["roll a d20", "throw two dice for me"]
"""


async def test_the_example_answers_only_its_own_turns(discord, general, alice, bob, tmp_path, monkeypatch):
    for name in ("FLOORKEEPER_TOKEN_DICE", "FLOORKEEPER_TOKEN"):
        monkeypatch.setenv(name, "0123456789abcdef")
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        hub = await enter(running_hub(tmp_path, bots=[leave()], channels=[general.id], config=CONFIG))
        await enter(connected(discord, hub))  # this also points every discord.py client at loopback
        (app := web.Application()).add_routes(floor_routes(hub))
        monkeypatch.setenv("FLOORKEEPER_URL", str((await enter(TestServer(app))).make_url("")))
        example = runpy.run_path(str(EXAMPLE))
        stack.push_async_callback(example["floor"].close)
        client = await enter(example["client"])
        stack.callback(asyncio.create_task(client.start(discord.token)).cancel)
        await discord.until(lambda: client.guilds and not client.guilds[0].unavailable)

        alice.say(general, "I want to book Friday off")
        assert (await discord.next_post()).name == "leave"
        bob.say(general, "dice: are you a bot?")
        assert (await discord.next_post()).text == "Yes, I'm a bot."
        alice.say(general, "roll a die for me")
        assert (await discord.next_post()).text.startswith("You rolled")
        assert len(discord.posts) == 3
