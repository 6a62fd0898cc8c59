from datetime import UTC, datetime

import pytest

from bots.testing import Chat
from bots.travel import BOTS


@pytest.fixture
def chat() -> Chat:
    """All six bots at 10:00 on Wednesday 3 March. The hotel bot hears first, and hands off what isn't its."""
    return Chat(*(bot() for bot in BOTS), now=datetime(2027, 3, 3, 10, tzinfo=UTC))


@pytest.fixture
async def confirming(chat: Chat) -> Chat:
    await chat.say("book Gull House for 2 people for 3 nights from Friday", expect="Shall I book it?")
    return chat


@pytest.fixture
async def booked(confirming: Chat) -> Chat:
    await confirming.say("yes", expect="Booked")
    return confirming
