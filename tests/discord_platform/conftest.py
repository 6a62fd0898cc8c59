import pytest

from tests.discord_platform.wiring import Recorder, connected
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
