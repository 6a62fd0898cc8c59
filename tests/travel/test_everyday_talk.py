"""Loose requests, asides, and answers that reach the host instead of the bot that asked."""

import pytest

from bots import Bot
from bots.testing import Chat
from bots.travel import BOTS
from tests.harness import channel_with


async def overhear(chat, bot, text):
    """Give a bot a message that does not name it, as the hub does."""
    chat._floor["Ada"] = bot
    return await chat.say(text)


@pytest.mark.parametrize(
    "text",
    [
        "what can we do with the kids?",
        "is there anything to do when it rains?",
        "where can I take the children?",
        "anything for kids to do?",
        "ideas for a rainy day",
        "what should we see?",
    ],
)
async def test_a_loose_request_for_an_outing_is_taken_up(chat, text):
    answer = await chat.say(text)
    assert answer.bot == "attraction_bot"
    assert answer.question


async def test_outings_suit_the_weather_and_the_company(chat):
    assert "a park" not in await chat.say("anything to do in the north when it rains?", expect="a museum")
    assert "nightclub" not in await chat.say("what can we do with the kids in the east?", expect="a museum")


async def test_thanks_and_a_yes_return_to_the_open_question(tmp_path):
    async with channel_with(tmp_path) as channel:
        for text in ("train to ashwick tomorrow at 9", "thanks!", "yes book it", "2", "yes"):
            assert await channel.who("ada", text) == ["train_bot"]
        assert "TR-" in channel.texts[-1]


async def test_the_host_hands_back_only_while_a_question_is_open(confirming):
    assert "haven't booked it yet" in await overhear(confirming, "travel_bot", "thanks a lot")
    assert "Booked" in await overhear(confirming, "travel_bot", "yes book it")
    assert (await overhear(confirming, "travel_bot", "thanks!")).bot == "travel_bot"


@pytest.mark.parametrize(("first", "then"), [("what can you do?", "great"), ("bye", "yes")])
async def test_agreeing_with_the_host_books_nothing(confirming, first, then):
    await overhear(confirming, "travel_bot", first)
    assert (await overhear(confirming, "travel_bot", then)).bot == "travel_bot"


async def test_a_yes_after_another_bots_question_books_nothing():
    class Printer(Bot):
        name = "printer"
        description = "Prints."

        async def handle(self, turn):
            return "Both sides?"

    chat = Chat(*(bot() for bot in BOTS), Printer())
    await chat.say("book Gull House for 2 people for 3 nights from tomorrow", expect="Shall I book it?")
    await chat.say("print this", to="printer")
    assert (await overhear(chat, "travel_bot", "yes")).bot == "travel_bot"


@pytest.mark.parametrize("bot", ["train_bot", "hotel_bot", "travel_bot"])
@pytest.mark.parametrize(
    "text",
    [
        "my train was late again this morning, ugh",
        "the hotel we had last year was awful",
        "we ate at a lovely restaurant yesterday",
        "the taxis were so slow",
    ],
)
async def test_a_remark_about_the_past_is_declined(confirming, bot, text):
    assert (await overhear(confirming, bot, text)).bot is None
    assert "Booked" in await overhear(confirming, "hotel_bot", "yes")


@pytest.mark.parametrize(
    "text",
    ["I was hoping for a hotel", "we missed the bus, I need a taxi", "we got in late, any rooms?"],
)
async def test_a_request_with_a_past_tense_is_taken_up(chat, text):
    assert (await chat.say(text)).question


@pytest.mark.parametrize(
    ("party", "count"),
    [
        ("me and my sister", 2),
        ("my little brother and I", 2),
        ("myself and a colleague", 2),
        ("me and my mother-in-law", 2),
        ("me, my dad and my aunt", 3),
        ("me and my parents", 3),
    ],
)
async def test_companions_are_counted(chat, party, count):
    await chat.say(f"a table at Jade Lantern on Friday at 7 for {party}", expect=f"{count} people")


@pytest.mark.parametrize("bot", ["hotel_bot", "travel_bot"])
@pytest.mark.parametrize(
    "text", ["no wait, keep it as it was", "leave it", "don't change it", "keep the original booking"]
)
async def test_an_edit_can_be_called_off(booked, bot, text):
    before = booked.memory("hotel_bot")
    await booked.say("move my booking to Saturday", expect="Shall I change")
    assert "left your booking as it was" in await overhear(booked, bot, text)
    await booked.say("yes")
    assert booked.memory("hotel_bot") == before
