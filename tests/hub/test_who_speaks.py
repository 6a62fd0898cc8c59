"""The ways in which channels with several bots go wrong, each as a conversation with the real predictor."""

import asyncio
import time

import pytest

from bots.content import Content
from orchestrator.turns.messages import Author, Message, Place
from tests.harness import GENERAL, channel_with, rows, speakers, until
from tests.office import Fixed, helpdesk, host, leave

LOCKED_OUT = "I can't log in, can you reset my password?"
SHORT_DEADLINE = "[hub]\ndeadline_seconds = 0.1"


def counting(question):
    def handler(turn):
        turn.state.setdefault("heard", []).append(turn.text)
        turn.ask(question, after=f"So far: {turn.state['heard']}.")

    return handler


async def test_a_plain_question_reaches_one_bot_and_no_other_is_asked(tmp_path):
    desk, hr = helpdesk(), leave()
    async with channel_with(tmp_path, desk, hr) as channel:
        assert await channel.who("ada", "how much holiday do I have left this year?") == ["leave"]
    assert desk.turns == []


async def test_yes_goes_to_the_bot_that_asked_although_others_spoke(tmp_path):
    desk, hr = helpdesk(), leave(lambda turn: "Friday is free. Shall I book it?")
    async with channel_with(tmp_path, desk, hr) as channel:
        await channel.say("ada", "I'd like a day off on Friday")
        assert await channel.who("bob", LOCKED_OUT) == ["helpdesk"]
        assert await channel.who("cy", "did anyone watch the match last night?") == []
        assert await channel.who("cy", "yes") == []
        [answer] = await channel.say("ada", "yes")
    assert (answer.bot.key, answer.to.name) == ("leave", "ada")
    assert [turn.text for turn in hr.turns] == ["I'd like a day off on Friday", "yes"]


@pytest.mark.parametrize("lines", [["that's right"], ["I'm not bothered, really"], ["my cat is asleep"] * 2])
async def test_a_plain_answer_or_a_repeated_one_reaches_the_bot_that_asked(tmp_path, lines):
    async with channel_with(tmp_path, helpdesk(), leave(lambda turn: "Is it for a holiday?")) as channel:
        await channel.say("ada", "I'd like a day off on Friday")
        await channel.say("cy", "did anyone watch the match last night?")
        assert [await channel.who("ada", text) for text in lines][-1] == ["leave"]


async def test_two_people_mid_booking_both_say_for_two(tmp_path):
    async with channel_with(tmp_path) as channel:
        await channel.say("ada", "book a room at a cheap hotel in the north from tomorrow for 3 nights")
        await channel.say("bob", "book a table at an Italian restaurant in the centre tomorrow at 7pm")
        assert await channel.who("ada", "for two") == ["hotel_bot"]
        assert await channel.who("bob", "for two") == ["restaurant_bot"]


async def test_one_person_in_two_threads_has_two_conversations(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(counting("Which day?"))) as channel:
        await channel.say("ada", "book a day off", thread="t1")
        await channel.say("ada", "request some leave", thread="t2")
        [first] = await channel.say("ada", "Monday", thread="t1")
        [second] = await channel.say("ada", "Friday", thread="t2")
    assert (first.place.thread, first.text) == ("t1", "So far: ['book a day off', 'Monday']. Which day?")
    assert (second.place.thread, second.text) == (
        "t2",
        "So far: ['request some leave', 'Friday']. Which day?",
    )


async def test_a_thread_on_an_answer_carries_on_for_the_person_answered_only(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(counting("Which day?"))) as channel:
        await channel.say("ada", "book a day off")
        root = channel.last_post_id
        await channel.say("ada", LOCKED_OUT)
        [answer] = await channel.say("ada", "Monday", thread=root)
        assert answer.text == "So far: ['book a day off', 'Monday']. Which day?"
        [answer] = await channel.say("bob", "leave: Friday", thread=root)
        assert answer.text == "So far: ['Friday']. Which day?"


async def test_chatting_with_colleagues_after_using_a_bot_gets_silence(tmp_path):
    async with channel_with(tmp_path, helpdesk(lambda turn: "Your password is reset."), leave()) as channel:
        await channel.say("ada", LOCKED_OUT)
        await channel.say("bob", "who else watched the football last night?")
        assert await channel.who("ada", "haha I did, that last goal was unbelievable") == []


async def test_the_floor_lapses(tmp_path):
    config = "[hub]\nfloor_seconds = 60"
    async with channel_with(
        tmp_path, helpdesk(), leave(counting("Shall I book it?")), config=config
    ) as channel:
        await channel.say("ada", "book a day off")
        await channel.say("bob", "coffee, anyone?", at=time.time() + 100)
        assert await channel.who("ada", "yes", at=time.time() + 110) == []


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("@bob can you find me a cheap hotel in the north?", {}),
        ("Bob, can you find me a cheap hotel in the north?", {}),
        ("can you find me a cheap hotel in the north?", {"reply_to": "by-bob"}),
        ("can you find me a cheap hotel in the north?", {"people": ("U123",)}),
    ],
)
async def test_a_message_to_a_colleague_gets_silence_unless_a_bot_is_named_too(tmp_path, text, fields):
    async with channel_with(tmp_path) as channel:
        await channel.say("bob", "back from lunch", id="by-bob")
        assert await channel.who("ada", text, **fields) == []
        assert await channel.who("ada", f"{text} @hotel_bot", **fields) == ["hotel_bot"]


@pytest.mark.parametrize("text", ["leave: {}", "LEAVE, {}", "{} @HR"])
async def test_the_addressed_bot_answers_whatever_the_predictor_says(tmp_path, text):
    desk, hr = helpdesk(), leave()
    async with channel_with(tmp_path, desk, hr) as channel:
        assert await channel.who("ada", text.format(LOCKED_OUT)) == ["leave"]
    assert (hr.turns[0].text, hr.turns[0].addressed, desk.turns) == (LOCKED_OUT, True, [])


async def test_replying_to_a_bot_addresses_it_even_after_a_restart(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        await channel.say("ada", "book a day off")
        answer = channel.last_post_id
        for number in range(40):
            await channel.send("ci", f"build {number} passed", role="app")
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        assert await channel.who("bob", LOCKED_OUT, reply_to=answer) == ["leave"]


async def test_several_named_bots_answer_once_each_in_order(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(), host()) as channel:
        assert await channel.who("ada", "@leave @Help Desk @hr I start on Monday") == ["leave", "helpdesk"]


@pytest.mark.parametrize(("trouble", "words"), [("muted", "muted"), ("down", "problem"), ("slow", "longer")])
async def test_an_addressed_bot_that_cannot_answer_gets_one_notice_and_no_stand_in(
    tmp_path, latch, trouble, words
):
    hr = leave(lambda turn: latch.hold() if trouble == "slow" else 1 / 0)
    desk, greeter = helpdesk(), host()
    async with channel_with(
        tmp_path, desk, hr, greeter, config=f"{SHORT_DEADLINE}\nfallback = 'host'"
    ) as channel:
        await channel.hub.channels.change(GENERAL, muted=frozenset({"leave"} if trouble == "muted" else ()))
        [notice] = await channel.say("ada", f"leave: {LOCKED_OUT}")
    assert notice.bot is None
    assert words in notice.text
    assert desk.turns == greeter.turns == []


async def test_are_you_a_bot_said_to_a_colleague_gets_silence(tmp_path):
    async with channel_with(tmp_path) as channel:
        await channel.say("bob", "I have memorised every football score since 1970")
        assert await channel.who("ada", "are you a bot?") == []
        await channel.say("ada", "I need a hotel")
        assert await channel.who("ada", "bob, are you a bot?") == []
        await channel.say("ada", "hotel: a cheap one")
        await channel.say("bob", "@ada I know every hotel in town by heart")
        assert await channel.who("ada", "are you a bot?") == []


async def test_another_app_is_context_and_never_starts_a_turn(tmp_path):
    desk = helpdesk()
    async with channel_with(tmp_path, desk, leave()) as channel:
        assert await channel.who("monitor", "@helpdesk the VPN is down", role="app") == []
        await channel.say("ada", "helpdesk: what is that about?")
    [alert] = desk.turns[0].history
    assert (alert.speaker, alert.role, alert.text) == ("monitor", "app", "@helpdesk the VPN is down")
    assert rows(tmp_path, "select rule from decisions order by seq")[0] == {"rule": "app"}


def passing_to(other):
    def handler(turn):
        turn.say(f"That is one for @{other}.")
        turn.hand_off(other)

    return handler


async def test_bots_that_hand_off_to_each_other_are_stopped(tmp_path):
    hr = leave(passing_to("helpdesk"))
    async with channel_with(tmp_path, helpdesk(passing_to("leave")), hr) as channel:
        assert await channel.who("ada", LOCKED_OUT) == ["helpdesk", "leave", "hub"]
    assert (hr.turns[0].handed_from, hr.turns[0].text) == ("helpdesk", LOCKED_OUT)


async def test_the_budget_ends_a_chain_of_hand_offs(tmp_path):
    bots = helpdesk(passing_to("leave")), leave(passing_to("host")), host()
    async with channel_with(tmp_path, *bots, config="[hub]\nmax_hand_offs = 1") as channel:
        assert await channel.who("ada", LOCKED_OUT) == ["helpdesk", "leave", "hub"]
    assert "budget" in rows(tmp_path, "select reason from turns where bot = 'leave'")[0]["reason"]


async def test_a_name_in_a_bots_reply_is_not_a_mention(tmp_path):
    async with channel_with(tmp_path, helpdesk(lambda turn: "@leave: over to you"), leave()) as channel:
        assert await channel.who("ada", LOCKED_OUT) == ["helpdesk"]


@pytest.mark.parametrize("nothing", [None, "", " \n\u200b", "NO_REPLY", "**no_reply**.", "[SILENT]"])
async def test_saying_nothing_is_declining(tmp_path, nothing):
    def decline(turn):
        turn.memory["touched"] = True
        return nothing

    async with channel_with(tmp_path, helpdesk(decline), leave(), predictor=Fixed("helpdesk")) as channel:
        assert await channel.who("ada", LOCKED_OUT) == []
        [notice] = await channel.say("ada", f"helpdesk: {LOCKED_OUT}")
    assert notice.text == "Help Desk can't help with that."
    assert rows(tmp_path, "select * from bot_data") == []


async def test_a_decline_goes_to_the_runner_up_only_for_an_opening_message(tmp_path):
    desk = helpdesk(lambda turn: "Which laptop?" if "laptop" in turn.text else None)
    async with channel_with(
        tmp_path, desk, leave(), predictor=Fixed("helpdesk", runner_up="leave")
    ) as channel:
        assert await channel.who("ada", "the leave portal is broken") == ["leave"]
        assert await channel.who("bob", "my laptop is broken") == ["helpdesk"]
        assert await channel.who("bob", "the grey one") == ["hub"]


@pytest.mark.parametrize(("config", "expected"), [("[hub]\nfallback = 'host'", "host"), ("", "helpdesk")])
async def test_unsure_which_bot_means_the_fallback_if_one_is_set(tmp_path, config, expected):
    greeter, tie = (
        host(),
        Fixed("helpdesk", scores={"helpdesk": 0.5, "leave": 0.45, "host": 0.05}, unsure=True),
    )
    async with channel_with(tmp_path, helpdesk(), leave(), greeter, config=config, predictor=tie) as channel:
        assert await channel.who("ada", "I have a question about my account") == [expected]
    assert all(turn.candidates == ["helpdesk", "leave"] for turn in greeter.turns)


async def test_a_pause_while_a_bot_works_refuses_its_reply(tmp_path, latch):
    async def work(turn):
        await latch.hold()
        turn.memory["booked"] = True
        return "Booked."

    async with channel_with(tmp_path, helpdesk(), leave(work)) as channel:
        await channel.send("ada", "book a day off")
        await until(latch.reached.is_set)
        await channel.hub.channels.change(GENERAL, paused=True)
        latch.open()
        await channel.hub.settle()
        [notice] = channel.texts
        assert "may have gone through" in notice
        assert await channel.who("ada", LOCKED_OUT) == []
    assert rows(tmp_path, "select text, status, reason from replies where bot = 'leave'") == [
        {"text": "Booked.", "status": "refused", "reason": "the channel is paused"}
    ]
    assert rows(tmp_path, "select key from bot_data") == [{"key": "booked"}]


async def test_a_late_result_follows_one_notice_and_does_not_take_the_floor_back(tmp_path, latch):
    async def work(turn):
        await latch.hold()
        turn.memory["booked"] = True
        return "Booked. Shall I tell your manager?"

    bots = helpdesk(lambda turn: "Shall I reset it now?"), leave(work)
    async with channel_with(tmp_path, *bots, config="[bots.leave]\ndeadline_seconds = 0.1") as channel:
        assert await channel.who("ada", "book a day off", id="question") == ["hub"]
        [notice] = await channel.say("ada", "leave: book a day off")
        assert "still working" in notice.text
        assert await channel.who("ada", LOCKED_OUT) == ["helpdesk"]
        latch.open()
        await until(lambda: len(channel.posts) == 4)
        late = channel.posts[channel.last_post_id]
        assert (late.bot.key, late.late, late.answers) == ("leave", True, "question")
        assert await channel.who("ada", "yes") == ["helpdesk"]
    assert rows(tmp_path, "select key from bot_data") == [{"key": "booked"}]


@pytest.mark.parametrize(("answer", "expected"), [("yes please", "taxi_bot"), ("no thanks", "hub")])
async def test_a_second_request_is_offered_when_the_first_is_done(tmp_path, answer, expected):
    async with channel_with(tmp_path) as channel:
        assert await channel.who("ada", "I need a hotel and a taxi") == ["hotel_bot"]
        assert await channel.who("ada", "a cheap one in the north, for 2 people, 3 nights from tomorrow") == [
            "hotel_bot"
        ]
        booked, offer = await channel.say("ada", "yes")
        assert "reference" in booked.text
        assert (offer.bot, "Taxi" in offer.text) == (None, True)
        assert await channel.who("ada", answer) == [expected]


async def test_what_is_typed_while_a_bot_works_reaches_it_as_one_turn(tmp_path, latch):
    async def work(turn):
        await latch.hold()
        return "Which days?"

    hr = leave(work)
    async with channel_with(tmp_path, helpdesk(), hr) as channel:
        await channel.send("ada", "I want to book some time off")
        await until(latch.reached.is_set)
        for text in ("from Monday", "@bob lunch in five?", "for three days", "helpdesk: my vpn is down"):
            await channel.send("ada", text)
        latch.open()
        await channel.hub.settle()
        assert speakers(channel.posts.values()) == ["leave", "leave", "helpdesk"]
    assert [turn.text for turn in hr.turns] == ["I want to book some time off", "from Monday\nfor three days"]


async def test_a_bot_called_into_a_thread_gets_its_root_and_recent_messages(tmp_path):
    desk = helpdesk()
    async with channel_with(tmp_path, desk, leave()) as channel:
        await channel.say("monitor", "Disk full on build-7", id="root", role="app")
        for number in range(50):
            await channel.send("monitor", f"still full, {number}", thread="root", role="app")
        await channel.say("ada", "@helpdesk can you look?", thread="root")
    texts = [said.text for said in desk.turns[0].history]
    assert (texts[0], texts[-1]) == ("Disk full on build-7", "still full, 49")


async def test_a_thread_older_than_the_log_is_fetched_from_the_platform(tmp_path):
    desk, thread = helpdesk(), Place("test", "acme", "general", "old")
    async with channel_with(tmp_path, desk, leave()) as channel:
        channel.older = [
            Message(GENERAL, "old", Author("bob", "bob"), Content("The wifi is down again"), 100.0),
            Message(thread, "older", Author("cy", "cy"), Content("helpdesk: same here"), 200.0),
        ]
        assert await channel.who("ada", "@helpdesk can you look?", thread="old") == ["helpdesk"]
    assert [said.text for said in desk.turns[0].history] == ["The wifi is down again", "helpdesk: same here"]


async def test_a_channel_can_answer_in_threads(tmp_path):
    config = "[channels.general]\nthreads = true"
    async with channel_with(tmp_path, helpdesk(), leave(counting("Which day?")), config=config) as channel:
        [first] = await channel.say("ada", "book a day off", id="one")
        [second] = await channel.say("ada", "request some leave", id="two")
        [third] = await channel.say("ada", "Monday", thread="one")
    assert [post.place.thread for post in (first, second, third)] == ["one", "two", "one"]
    assert third.text == "So far: ['book a day off', 'Monday']. Which day?"


async def test_mentioning_the_hub_or_writing_to_it_directly_always_gets_a_bot(tmp_path):
    direct = Place("test", "acme", "dm", direct=True)
    async with channel_with(tmp_path, helpdesk(), leave(), config="[hub]\ndirect_messages = true") as channel:
        assert len(await channel.who("ada", "lovely weather today", to_hub=True)) == 1
        assert len(await channel.who("bob", "lovely weather today", place=direct)) == 1


async def test_a_burst_in_a_channel_that_answers_in_threads_opens_one_thread(tmp_path):
    config = "[channels.general]\nthreads = true"
    async with channel_with(tmp_path, leave(), config=config, predictor=Fixed("leave")) as channel:
        await asyncio.gather(
            *(channel.send("ada", text, id=text) for text in ("time off", "Monday", "half a day"))
        )
        await channel.hub.settle()
    assert {post.place.thread for post in channel.posts.values()} == {"time off"}


def confirming(turn):
    if turn.text == "yes":
        return f"Booked {turn.state.pop('days', 'nothing')}."
    turn.state["days"] = turn.text
    return f"Shall I book {turn.text}?"


async def test_a_thread_on_an_old_question_does_not_confirm_a_newer_one(tmp_path):
    async with channel_with(tmp_path, leave(confirming)) as channel:
        await channel.say("ada", "leave: Monday")
        old = channel.last_post_id
        await channel.say("ada", "leave: all of August")
        new = channel.last_post_id
        await channel.say("ada", "yes", thread=old)
        await channel.say("ada", "yes", thread=new)
    assert channel.texts[2:] == ["Booked nothing.", "Booked all of August."]


async def test_of_two_named_bots_the_one_that_asked_gets_the_yes_and_the_second_may_hand_off(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(confirming), host(passing_to("leave"))) as channel:
        assert await channel.who("ada", "@leave @helpdesk Monday") == ["leave", "helpdesk"]
        assert await channel.who("ada", "yes") == ["leave"]
        assert await channel.who("bob", "@helpdesk @host Friday") == ["helpdesk", "host", "leave"]


async def test_a_mention_in_any_of_the_joined_messages_rules_out_a_stand_in(tmp_path):
    bots, predictor = (helpdesk(), leave(lambda turn: None)), Fixed("leave", runner_up="helpdesk")
    async with channel_with(tmp_path, *bots, predictor=predictor) as channel:
        await asyncio.gather(channel.send("ada", "Monday off"), channel.send("ada", "@leave and Tuesday"))
        await channel.hub.settle()
    assert speakers(channel.posts.values()) == ["hub"]
