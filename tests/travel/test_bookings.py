from datetime import timedelta

import pytest

from bots import Person, Turn
from bots.testing import Chat
from bots.travel.hotel import HotelBot


def standing(chat: Chat) -> list[str]:
    return [b["reference"] for b in chat.memory("hotel_bot").get("bookings", []) if not b["cancelled"]]


@pytest.mark.parametrize(
    "answer",
    [
        "y",
        "Sure, go ahead",
        "book it",
        "👍",
        "yes, for 2 people",
        "yes book Gull House",
        "Yes, and I need a taxi",
    ],
)
async def test_a_plain_yes_books(confirming: Chat, answer: str) -> None:
    await confirming.say(answer, expect="Booked")
    assert len(standing(confirming)) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "yes but for 3",
        "yes\nwait, no",
        "yes if it has a pool",
        "don't book it",
        "not sure",
        "ok?",
        "can I book it?",
        "thanks",
        "great, I'll book it later",
        "ok let me ask my wife",
        "yes, with a sea view",
        "yes. I need a taxi. Actually make it 4 nights",
        "yes " * 500,
    ],
)
async def test_anything_less_does_not(confirming: Chat, answer: str) -> None:
    await confirming.say(answer)
    assert not standing(confirming)


async def test_a_repeated_yes_or_request_books_once(booked: Chat) -> None:
    await booked.say("yes", expect=standing(booked))
    await booked.say("book it", expect=standing(booked))
    booked.new_conversation()
    await booked.say("book Gull House for 2 people for 3 nights from Friday")
    await booked.say("yes", expect="already have")
    assert len(standing(booked)) == 1


async def test_a_yes_after_the_day_has_passed_does_not_book(confirming: Chat) -> None:
    confirming.now += timedelta(days=3)
    await confirming.say("yes", expect="has passed")
    assert not standing(confirming)


async def test_a_turn_that_runs_again_gives_the_same_reference(chat: Chat) -> None:
    async def run() -> list[str]:
        state: dict[str, object] = {}
        for text in ("Gull House for 2 tonight, one night", "yes"):
            turn = Turn(
                id=text, conversation="c", text=text, person=Person("a", "A"), now=chat.now, state=state
            )
            await HotelBot().handle(turn)
        return turn.messages

    first = await run()
    assert "HT-" in first[0]
    assert await run() == first


async def test_bookings_are_listed_changed_and_cancelled_in_a_later_conversation(booked: Chat) -> None:
    [reference] = standing(booked)
    booked.new_conversation()
    await booked.say("what are my bookings?", expect=["Gull House", reference])
    await booked.say("move my booking to Saturday", expect="Shall I change")
    await booked.say("yes", expect=["Changed", "Saturday 6 March", reference])
    booked.new_conversation()
    await booked.say(f"cancel {reference.lower()}", expect="Shall I cancel it?")
    await booked.say("yes", expect="Cancelled")
    await booked.say(f"cancel {reference}", expect="already cancelled")
    assert not standing(booked)


async def test_a_change_that_is_refused_leaves_the_booking(booked: Chat) -> None:
    await booked.say("actually make it 4 people", expect="Shall I change")
    await booked.say("no thanks", expect="as it was")
    await booked.say("show my bookings", expect="2 people")


@pytest.mark.parametrize(
    "answer", ["don't cancel", "no", "maybe", "yes but not yet", "can I cancel?", "yes keep it"]
)
async def test_only_a_plain_yes_cancels(booked: Chat, answer: str) -> None:
    await booked.say("cancel it", expect="Shall I cancel it?")
    await booked.say(answer)
    assert standing(booked)


async def test_with_two_bookings_it_asks_which(booked: Chat) -> None:
    [first] = standing(booked)
    await booked.say("book Tern Hotel for 1 person on 20 March for 1 night")
    await booked.say("yes", expect="Booked")
    await booked.say("cancel my booking", expect="Which hotel booking")
    await booked.say("the Tern one", expect=["Tern Hotel", "Shall I cancel it?"])
    await booked.say("yes, cancel it", expect="Cancelled")
    assert standing(booked) == [first]


async def test_cancelling_a_draft_leaves_earlier_bookings(booked: Chat) -> None:
    await booked.say("I need another hotel", expect="Which part")
    await booked.say("cancel that", expect="dropped")
    assert standing(booked)


async def test_one_person_cannot_reach_anothers_booking(booked: Chat) -> None:
    await booked.say(f"cancel {standing(booked)[0]}", person="Bo", expect="can't find")


@pytest.mark.parametrize(
    ("change", "result"),
    [
        ("one more night", "4 nights"),
        ("extend it by two nights", "5 nights"),
        ("add another person", "3 people"),
    ],
)
async def test_a_count_can_be_changed_by_a_step(booked: Chat, change: str, result: str) -> None:
    await booked.say(change, expect=[result, "Shall I change"])


async def test_a_ticket_moves_to_a_later_train(chat: Chat) -> None:
    await chat.say("2 train tickets to Ashwick on Monday after 9", expect="the 09:10")
    await chat.say("book that one", expect="Booked")
    chat.new_conversation()
    await chat.say("can I take a later train?", expect=["2 tickets for **the 09:40**", "Shall I change"])
    await chat.say("yes", expect="Changed")
