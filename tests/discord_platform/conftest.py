from contextlib import asynccontextmanager

import pytest

from tests.discord_platform.wiring import Recorder, Scene, connected
from tests.harness import running_hub
from tests.loopback.discord_server import DiscordServer


@pytest.fixture
async def discord():
    async with DiscordServer() as server:
        yield server


@pytest.fixture
def general(discord):
    return discord.channel("general")


@pytest.fixture
def alice(discord):
    return discord.person("Alice")


@pytest.fixture
def bob(discord):
    return discord.person("Bob")


@pytest.fixture
async def inbox(discord, general):
    """What the adapter tells the hub, with #general enabled."""
    async with connected(discord, Recorder(discord, general)) as recorder:
        yield recorder


@pytest.fixture
def start(discord, general, tmp_path):
    """Entering it again is a restart."""

    @asynccontextmanager
    async def start(*bots, config="", also=()):
        channels = [channel.id for channel in (general, *also)]
        async with (
            running_hub(tmp_path, bots=bots, channels=channels, config=config) as hub,
            connected(discord, hub) as watched,
        ):
            yield Scene(discord, watched, tmp_path)

    return start
