import pytest

from bots.testing import Chat


async def test_a_hotel_is_booked_one_bare_answer_at_a_time(chat: Chat) -> None:
    await chat.say("I need a hotel", expect="Which part")
    await chat.say("north", expect="Cheap, moderate or expensive?")
    await chat.say("doesn't matter", expect=["Gull House", "Larkfield Lodge"])
    await chat.say("the second one", expect=["Larkfield Lodge", "Which day"])
    await chat.say("friday", expect="how many nights")
    await chat.say("for two", expect="how many people")
    await chat.say("just me", expect="1 person, 2 nights from Friday 5 March")
    assert not (await chat.say("yes please", expect="Your reference is `HT-")).question


async def test_several_lines_and_a_typo_make_one_request(chat: Chat) -> None:
    await chat.say(
        "I want a table\nfor two\ntomorrow at 7:30\nat jade lantren",
        expect="**Jade Lantern** for 2 people on Thursday 4 March at 19:30",
    )


async def test_corrections_replace_one_detail(chat: Chat) -> None:
    await chat.say("Italian restaurant in the centre for 2 on Friday at 7", expect="Trattoria Lucia")
    await chat.say("not Italian, Thai", expect="Lemongrass Yard")
    await chat.say("no, 4 people", expect="for 4 people on Friday")
    await chat.say("actually make it Saturday", expect="for 4 people on Saturday 6 March at 19:00")
    await chat.say("make it 8", expect="not sure what that number is for")


async def test_a_question_about_an_offer_is_not_a_filter(chat: Chat) -> None:
    await chat.say("tell me about Pipit Hotel", expect="small and quiet")
    await chat.say("does it have parking?", expect="no parking")
    await chat.say("is it expensive?", expect="cheap range")
    answer = await chat.say("what's the address and phone number?", expect=["WR2", "01632"])
    assert answer.question == "Would you like to book it?"


async def test_alternatives(chat: Chat) -> None:
    await chat.say("an expensive hotel, any area", expect="Highcombe Manor")
    assert "Highcombe" not in await chat.say("something else?", expect="Alderley Grange")
    await chat.say("anything cheaper?", expect="Netloft Inn")


async def test_with_no_match_the_nearest_is_offered(chat: Chat) -> None:
    await chat.say("a cheap French restaurant in the centre", expect=["Nothing matches", "Maison Odile"])


@pytest.mark.parametrize(
    ("request_", "help_"),
    [
        ("a hotel in London", "only cover Wrenmouth"),
        ("book a room at the Grand Plaza", "don't know a place of that name"),
        ("a 7 star hotel", "2 to 5 stars"),
        ("a room for 500 people", "1 to 12 people"),
        ("a room for 0 nights", "1 to 30 nights"),
        ("a room for yesterday", "has passed"),
        ("a room on 1 March", "has passed"),
        ("a room on 31 February", "isn't on the calendar"),
        ("a Korean restaurant", "Japanese, Mexican"),
        ("a table at 3am", "11:00 to 22:30"),
        ("a table at 25:00", "isn't a time"),
        ("a train to London", "Ashwick, Brackenford"),
        ("a train to narnia", "Ashwick, Brackenford"),
        ("a taxi to Ashwick", "train ride away"),
        ("a taxi from my hotel", "which hotel"),
        ("a taxi from the station to the airport at 9am today", "has passed today"),
    ],
)
async def test_what_cannot_be_done_gets_an_answer_that_says_what_can(
    chat: Chat, request_: str, help_: str
) -> None:
    assert (await chat.say(f"I need {request_}", expect=help_)).question


@pytest.mark.parametrize(
    ("phrase", "stay"),
    [
        ("tonight for one night", "1 night from Wednesday 3 March"),
        ("the day after tomorrow for a week", "7 nights from Friday 5 March"),
        ("friday to sunday", "2 nights from Friday 5 March"),
        ("next friday until monday", "3 nights from Friday 12 March"),
        ("12-15 March", "3 nights from Friday 12 March"),
        ("from March 30 to April 2", "3 nights from Tuesday 30 March"),
        ("on the twenty-first of May for two nights", "2 nights from Friday 21 May"),
        ("2027-04-05, 2 nights", "2 nights from Monday 5 April"),
        ("5/4 for a couple of nights", "2 nights from Monday 5 April"),
        ("in two weeks for 3 nights", "3 nights from Wednesday 17 March"),
        ("the 2nd, 4 nights", "4 nights from Friday 2 April"),
        ("10 January for 2 nights", "2 nights from Monday 10 January"),
    ],
)
async def test_ordinary_dates(chat: Chat, phrase: str, stay: str) -> None:
    await chat.say(f"Gull House for me and my wife, {phrase}", expect=f"2 people, {stay}")


@pytest.mark.parametrize(
    ("phrase", "time"),
    [
        ("7", "19:00"),
        ("noon", "12:00"),
        ("half past eight", "20:30"),
        ("seven thirty", "19:30"),
        ("quarter to 1", "12:45"),
        ("6.15 p.m.", "18:15"),
        ("8, not 7", "20:00"),
    ],
)
async def test_ordinary_times(chat: Chat, phrase: str, time: str) -> None:
    await chat.say("book Kumo for two on Friday", expect="what time")
    await chat.say(phrase, expect=f"at {time}")


async def test_trains_fit_the_time_and_can_be_browsed(chat: Chat) -> None:
    await chat.say("train to ashwik tomorrow", expect="What time")
    await chat.say("arrive by 9", expect="1. **the 08:10**: arrives 08:35")
    await chat.say("how long does it take?", expect="25 minutes")
    await chat.say("a later one", expect="1. **the 08:40**")
    await chat.say("the 09:10 please", expect="book **the 09:10**")
    await chat.say("2 tickets", expect="£12 in all")
    await chat.say("yes", expect="TR-")
    await chat.say("I need a train back on Sunday evening", expect="Ashwick to Wrenmouth on Sunday")


async def test_a_journey_between_two_towns_has_a_change(chat: Chat) -> None:
    await chat.say("next train from Brackenford to Ashwick", expect=["the 10:20", "change at Wrenmouth"])


async def test_attractions(chat: Chat) -> None:
    assert (await chat.say("any free museums?", expect="Lifeboat Museum")).question
    assert not (await chat.say("the second one", expect="board a lifeboat")).question
    await chat.say("how much is the castle?", expect="£11")
    await chat.say("book it", expect="no need to book")
