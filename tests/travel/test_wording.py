"""Ways of putting things that simulated people and real dialogues use."""

import pytest

from bots import Person, Turn
from bots.testing import _Request
from bots.travel import AttractionBot, HotelBot, TrainBot
from bots.travel.spelling import mend


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("tuesdaay", "tuesday"),
        ("nigths", "nights"),
        ("tain", "train"),
        ("there", "there"),
        ("diner", "diner"),
    ],
)
def test_slips_are_mended_and_real_words_left(typed, meant):
    assert mend(typed) == meant


async def test_a_name_that_holds_another_service_is_still_a_destination(chat):
    await chat.say("a taxi from Gull House", to="taxi_bot")
    await chat.say("dropping off at Heron Park at 3pm", expect="to **Heron Park**")


async def test_setting_off_replaces_an_arrival_time(chat):
    await chat.say("taxi from Gull House to the station on Friday, arriving by 4pm", to="taxi_bot")
    await chat.say("actually, setting off at 5pm", expect="leaving at 17:00")


@pytest.mark.parametrize(
    ("bot", "text"),
    [("train_bot", "I'd like to go by rail"), ("attraction_bot", "I'm after something to do")],
)
async def test_a_service_after_by_or_after_can_be_a_request(chat, bot, text):
    assert (await chat.say(text, to=bot)).question


@pytest.mark.parametrize("text", ["sure, why not?", "I don't have a preference", "let's go with that"])
async def test_an_offer_is_taken_in_other_words(chat, text):
    await chat.say("a cheap hotel in the north")
    await chat.say(text, expect="Which day")


async def test_a_question_about_the_list_takes_no_offer(chat):
    await chat.say("a 4 star hotel in the east")
    await chat.say("are there any with 4 stars?", expect="Would you like to book")


async def test_an_unknown_name_is_not_taken_for_the_offer(chat):
    await chat.say("a cheap hotel in the north")
    await chat.say("could you book the Wexcombe for one night?", expect="don't know a place of that name")


async def test_repeating_a_detail_shows_the_booking_again_without_making_it(confirming):
    await confirming.say("it will be 2 people", expect=["for 2 people", "Shall I book it?"])
    assert not confirming.memory("hotel_bot")


async def test_a_confirmation_declares_the_booking_and_offers_buttons(chat):
    text = "book Gull House for 2 people for 3 nights from Friday"
    turn = Turn(id="1", conversation="1", text=text, person=Person("ada", "Ada"), now=chat.now)
    await HotelBot().handle(turn)
    declared = {act.slot: act.value for act in turn.acts if act.intent == "CONFIRM"}
    assert {"name": "Gull House", "day": "2027-03-05", "nights": "3"}.items() <= declared.items()
    assert [choice.label for choice in turn.replies[0].choices] == ["Yes", "No"]


async def test_a_stop_that_reaches_the_wrong_desk_goes_back_to_the_one_that_asked(chat):
    await chat.say("a taxi from Gull House", to="taxi_bot")
    assert await handed_to(chat, AttractionBot(), "Loom Museum please") == "taxi_bot"
    assert await handed_to(chat, AttractionBot(), "what's the address of Loom Museum?") is None
    assert await handed_to(chat, TrainBot(), "how long does it take?") == "taxi_bot"
    assert await handed_to(chat, TrainBot(), "how long is the train to Ashwick?") is None


async def handed_to(chat, bot, text):
    turn = chat._turn(_Request(bot.name, "Ada", text), None)
    await bot.handle(turn)
    return turn.handing_off and turn.handing_off.bot


async def test_a_dinner_on_another_day_does_not_make_a_morning_ride_a_late_one(chat):
    await chat.say("table at Jade Lantern for 2 on Friday at 8pm", to="restaurant_bot")
    await chat.say("taxi from Gull House to the station on Sunday at 11:30", expect="leaving at 11:30")


async def test_saying_a_time_again_objects_to_its_late_reading(chat):
    await chat.say("taxi from Gull House to the station on Sunday at 7pm", to="taxi_bot")
    await chat.say("make it 11:30", expect="leaving at 23:30")
    await chat.say("I said 11:30", expect="leaving at 11:30")
