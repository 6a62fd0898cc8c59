import asyncio
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bots.testing import Chat
from bots.travel import BOTS

PHRASES = (
    "yes|no|book it|cancel it|change my booking|my bookings|something else|cheaper|later|the second one|any|"
    "same day|same people|same area|in time for my booking|between the two places|from|to|until|for|at|not|"
    "Gull House|Kumo|Ashwick|London|the station|the hotel|a taxi|a train|a table|museum|north|thai|friday|"
    "today|29 feb|99/99|9999-12-31|in 9999 months|the 0th|31-40 june|00:05|midnight|now|2|0|-1|2.5|nights|"
    "people|stars|rooms|under £1|how much|HT-2ABCDE|start over|never mind|back|thanks|last train|arrive by"
)
OPENINGS = (
    "hello",
    "book Gull House for 2 people for 3 nights from Friday",
    "a table at Kumo for 2 tomorrow at 7",
    "a train to Ashwick for 2 today at 5pm",
    "a taxi from the station to the airport at noon",
    "any museums?",
)
phrases = st.sampled_from(PHRASES.split("|"))
messages = phrases | st.lists(phrases, max_size=5).map(" ".join) | st.text(max_size=40)


@seed(7)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(OPENINGS),
    st.lists(st.tuples(st.sampled_from([None] * 12 + list(BOTS)), messages), max_size=12),
)
def test_no_text_crashes_a_bot(opening: str, lines: list[tuple[type | None, str]]) -> None:
    async def converse() -> None:
        chat = Chat(*(bot() for bot in BOTS), now=datetime(2027, 3, 3, 10, tzinfo=UTC))
        await chat.say(opening)
        for bot, text in lines:
            assert "None" not in (await chat.say(text, to=bot and bot.name)).text

    asyncio.run(converse())


@pytest.mark.parametrize(
    "unit", ["a", "9", " ", "1 ", "hotel friday for 2 ", "not to the ", "\ufdfa ", "is it "]
)
async def test_a_huge_message_gets_a_quick_short_answer(chat: Chat, unit: str) -> None:
    for bot in BOTS:
        started = time.process_time()
        answer = await chat.say((unit * 40_000)[:40_000], to=bot.name)
        assert time.process_time() - started < 1
        assert len(answer.text) < 1000


@pytest.mark.parametrize("bot", BOTS)
async def test_every_bot_answers_its_own_examples(chat: Chat, bot: type) -> None:
    for number, example in enumerate(bot.examples):
        answer = await chat.say(example, to=bot.name, person=str(number))
        assert answer.bot == bot.name, example
        assert "For that, ask" not in answer, example
