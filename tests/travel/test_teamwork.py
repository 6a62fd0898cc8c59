import pytest

from bots import Colleague, HandOff, Person, Turn
from bots.testing import Chat
from bots.travel.host import TravelBot


@pytest.fixture
async def planned(booked: Chat) -> Chat:
    await booked.say("I need a cheap Italian restaurant in the same area", expect="Nonna Pia")
    await booked.say("same day, same people, at 7", expect="2 people on Friday 5 March at 19:00")
    await booked.say("yes", expect="RS-")
    return booked


@pytest.mark.parametrize("route", ["from the hotel to the restaurant", "between the two places"])
async def test_a_taxi_joins_the_plans(planned: Chat, route: str) -> None:
    await planned.say(f"I need a taxi {route}", expect="What time")
    await planned.say(
        "in time for my booking",
        expect=["from **Gull House** to **Nonna Pia** on Friday 5 March", "arriving by 19:00"],
    )
    await planned.say("yes", expect="TX-")


async def test_a_taxi_meets_a_train(booked: Chat) -> None:
    await booked.say("a train to Ashwick on Monday after 9 for 2", expect="the 09:10")
    await booked.say("yes")
    await booked.say("a taxi from the hotel in time for my train", expect=["Station** on Monday", "by 09:00"])


async def test_cancelling_reaches_the_bot_that_booked(planned: Chat) -> None:
    assert (await planned.say("cancel my hotel", expect="Gull House")).bot == "hotel_bot"


async def test_a_second_request_lends_no_details_to_the_first(chat: Chat) -> None:
    await chat.say("I need a room at Gull House on Friday for 2 nights and a table for 6 on Saturday")
    await chat.say("yes", expect="how many people")
    await chat.say("2", expect="2 people, 2 nights from Friday")


async def test_an_addressed_bot_answers_itself(chat: Chat) -> None:
    assert (await chat.say("I need a taxi", to="hotel_bot", expect="ask **Taxi**")).bot == "hotel_bot"


@pytest.mark.parametrize("text", ["who won the football?", "what's the weather tomorrow?", "who wrote Emma?"])
async def test_off_topic_talk_is_declined_and_the_task_waits(confirming: Chat, text: str) -> None:
    assert (await confirming.say(text)).bot is None
    assert (await confirming.say(text, to="travel_bot")).bot is None
    await confirming.say("yes", expect="Booked")


async def test_a_failed_answer_is_asked_again(chat: Chat) -> None:
    question = (await chat.say("book Gull House")).question
    assert (await chat.say("blursday", expect="didn't catch")).question == question


@pytest.mark.parametrize("text", ["no", "thanks!", "that's all, bye"])
async def test_a_desk_closes_politely(booked: Chat, text: str) -> None:
    assert not (await booked.say(text, expect="Enjoy your trip")).question


async def test_the_host_introduces_only_the_colleagues_it_has(chat: Chat) -> None:
    await chat.say("what can you do?", to="travel_bot", expect=["**Hotel**", "**Taxi**"])
    await Chat(TravelBot()).say("hello", expect="no other bots")


async def test_the_host_lists_the_conversations_bookings(planned: Chat) -> None:
    await planned.say("what have I booked?", to="travel_bot", expect=["Gull House", "Nonna Pia"])


@pytest.mark.parametrize("answer", ["IT please", "the second one", "2"])
async def test_the_host_asks_which_bot_is_meant_and_passes_on_the_request(chat: Chat, answer: str) -> None:
    state: dict[str, object] = {}

    async def host(text: str, candidates: tuple[str, ...] = ()) -> Turn:
        turn = Turn(id=text, conversation="c", text=text, person=Person("a", "A"), now=chat.now, state=state)
        turn.colleagues = {"hr": Colleague("People", "Leave."), "helpdesk": Colleague("IT", "Laptops.")}
        turn.candidates = candidates
        await TravelBot().handle(turn)
        return turn

    assert (await host("I can't open it", ("hr", "helpdesk"))).question == "Is that for **People** or **IT**?"
    assert (await host(answer)).handing_off == HandOff("helpdesk", "I can't open it")


async def test_any_desk_lists_the_conversations_bookings(planned: Chat) -> None:
    await planned.say("what are my bookings?", expect=["Gull House", "Nonna Pia"])
