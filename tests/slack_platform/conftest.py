from contextlib import asynccontextmanager

import pytest

from tests.harness import running_hub
from tests.loopback.slack_server import CHANNEL, SlackServer
from tests.slack_platform.serving import RecordingInbox, Workspace, serving


@pytest.fixture
async def slack():
    async with SlackServer() as server:
        yield server


@pytest.fixture(params=["socket", "http"])
def mode(request):
    return request.param


@pytest.fixture
def ana(slack):
    return slack.person("Ana")


@pytest.fixture
def ben(slack):
    return slack.person("Ben")


@pytest.fixture
async def inbox(slack):
    """An inbox that the adapter is serving in Socket Mode."""
    recorder = RecordingInbox()
    async with serving(recorder, slack):
        yield recorder


@pytest.fixture
def start(slack, tmp_path):
    @asynccontextmanager
    async def start(*bots, mode="socket", config=""):
        async with (
            running_hub(tmp_path, bots=bots, channels=[CHANNEL], config=config) as hub,
            serving(hub, slack, mode),
        ):
            yield Workspace(slack, hub)
            await hub.settle()

    return start
