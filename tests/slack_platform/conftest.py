import pytest

from tests.loopback.slack_server import SlackServer
from tests.slack_platform.serving import RecordingInbox, serving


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
