"""Things said in the middle of a task that are not part of it."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bots import Interjection
from orchestrator.runtime.errors import OperatorError
from tests.harness import channel_with, rows, speakers
from tests.office import helpdesk, leave

PRIVACY = """
[interjections.privacy]
condition = "The person asks how their personal data is used."
examples = ["what do you do with my data?", "where is your privacy policy?", "do you share my information?"]
"""
ASKS = "wait, who gets to see my personal data?"


def asking(turn):
    turn.state["turns"] = turn.state.get("turns", 0) + 1
    turn.ask("Which day?", after=f"Turn {turn.state['turns']}.")


async def mid_task(channel, *texts):
    """The posts that follow the last of the texts, said once a day off is being booked."""
    await channel.say("ada", "book a day off")
    return [await channel.say("ada", text) for text in texts][-1]


@pytest.mark.parametrize(
    ("then", "text", "turn"), [("resume", "Only HR. Which day?", 2), ("end", "Only HR.", 1)]
)
async def test_an_interjection_answers_and_the_task_resumes_or_ends(tmp_path, then, text, turn):
    config = f"{PRIVACY}reply = 'Only HR.'\nthen = '{then}'"
    async with channel_with(tmp_path, helpdesk(), leave(asking), config=config) as channel:
        [answer] = await mid_task(channel, ASKS)
        assert (answer.bot.key, answer.text) == ("leave", text)
        [answer] = await channel.say("ada", "book Friday off")
        assert answer.text == f"Turn {turn}. Which day?"
    assert rows(tmp_path, "select interjection from decisions")[1] == {"interjection": "privacy"}


async def test_an_interjection_hands_over_and_the_floor_comes_back(tmp_path):
    config = f"{PRIVACY}hand_to = 'helpdesk'"
    async with channel_with(tmp_path, helpdesk(), leave(asking), config=config) as channel:
        posts = await mid_task(channel, ASKS)
        assert (speakers(posts), posts[1].text) == (["helpdesk", "hub"], "Back to leave: Which day?")
        assert await channel.who("ada", "Friday") == ["leave"]


async def test_a_bot_declares_one_with_a_handler_that_applies_to_it_alone(tmp_path):
    async def tell(turn):
        return f"I have kept {turn.state['turns']} turn."

    privacy = Interjection(
        "privacy", "The person asks about their data.", ["who sees my data?"], handler=tell
    )
    async with channel_with(tmp_path, helpdesk(), leave(asking, interjections=[privacy])) as channel:
        posts = await mid_task(channel, ASKS)
        assert [post.text for post in posts] == ["I have kept 1 turn.", "Back to leave: Which day?"]
        [answer] = await channel.say("bob", f"helpdesk: {ASKS}")
        assert answer.text == "This is helpdesk."


BRANCHES = """
[interjections.directions]
condition = "The person asks where something is in the building."
examples = ["where do I find it?", "which floor is it on?", "how do I get there?", "where is the office?"]
reply = "Ask at reception."
[interjections.directions.branches]
food = { condition = "They mean the canteen.", examples = ["cafeteria"], reply = "Second floor." }
bike = { condition = "They mean bicycle parking.", reply = "In the yard." }
"""


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("which floor is the canteen on?", "Second floor."),
        ("where do I find the office?", "Ask at reception."),
    ],
)
async def test_an_interjection_branches_on_a_second_question(tmp_path, text, answer):
    async with channel_with(tmp_path, leave(asking), config=BRANCHES) as channel:
        assert (await mid_task(channel, text))[0].text == f"{answer} Which day?"


async def test_people_talking_among_themselves_do_not_interject(tmp_path):
    async with channel_with(tmp_path, leave(asking), config=f"{PRIVACY}reply = 'Only HR.'") as channel:
        await channel.say("bob", "I installed that new chat app at home")
        for text in (ASKS, "never mind", "let's start over", "can I speak to someone?"):
            assert await channel.who("ada", text) == []


@pytest.mark.parametrize("text", ["let's start over", "oh never mind"])
async def test_starting_over_or_cancelling_drops_the_task(tmp_path, text):
    async with channel_with(tmp_path, helpdesk(), leave(asking)) as channel:
        assert (await mid_task(channel, text, "book a day off"))[0].text == "Turn 1. Which day?"


async def test_cancelling_a_booking_is_a_request_for_the_bot(tmp_path):
    hr = leave(lambda turn: "Booked." if "book a" in turn.text else "Shall I cancel it?")
    async with channel_with(tmp_path, hr) as channel:
        await mid_task(channel, "cancel it", "yes, cancel")
    assert len(hr.turns) == 3


async def test_what_can_you_do_lists_the_bots_or_describes_the_one_addressed(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(asking)) as channel:
        [answer] = await mid_task(channel, "so what can you do?")
        assert all(words in answer.text for words in ("Resets passwords", "Books holidays", "Which day?"))
        [answer] = await channel.say("ada", "helpdesk: what can you do?")
        assert answer.text == "What I do: Resets passwords and fixes VPN and laptop problems."


async def test_changing_topic_asks_to_what_or_goes_straight_there(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(asking)) as channel:
        assert "instead?" in (await mid_task(channel, "let's talk about something else"))[0].text
        assert speakers(await mid_task(channel, "different question: my vpn is down")) == ["helpdesk"]


async def test_asking_for_a_person_calls_the_admins_and_keeps_the_bots_quiet(tmp_path):
    hr = leave(asking)
    async with channel_with(tmp_path, hr, config="[hub]\nadmins = ['U1', 42]") as channel:
        [call] = await mid_task(channel, "can I talk to a real human please")
        assert (call.bot, call.notify) == (None, ("U1", "42"))
        assert await channel.who("ada", "I want to book Friday off") == []
        assert await channel.who("ada", "leave: book Friday") == ["hub"]
        assert len(hr.turns) == 1
        assert await channel.who("bob", "book a day off") == ["leave"]
        await channel.say("ada", "start over")
        assert await channel.who("ada", "book a day off") == ["leave"]


@pytest.mark.parametrize(
    ("letter", "expected"), [("<think>B?</think> A.", "Only HR."), ("B", "Turn 2."), (None, "Turn 2.")]
)
async def test_a_language_model_can_make_the_choice(tmp_path, letter, expected):
    prompts = []

    async def complete(request):
        prompts.append(prompt := (await request.json())["messages"][0]["content"])
        if letter is None:
            return web.Response(status=500)
        return web.json_response(
            {"choices": [{"message": {"content": letter if "Friday" in prompt else "B"}}]}
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as server:
        config = f"""{PRIVACY}reply = 'Only HR.'
        [hub]
        built_in_interjections = []
        [classifier]
        url = '{server.make_url("/v1")}'
        model = 'small'
        question = 'Which holds?'
        last_answer = 'Neither.'
        """
        async with channel_with(tmp_path, leave(asking), config=config) as channel:
            assert (await mid_task(channel, "Friday"))[0].text == f"{expected} Which day?"
    assert "Person: Friday\n\nWhich holds?\nA. The person asks how" in prompts[-1]
    assert "\nB. Neither." in prompts[-1]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("", "give it one of"),
        ("hand_to = 'leav'", "Did you mean 'leave'"),
        ("handler = 'os:getcwd'", "async"),
    ],
)
async def test_a_faulty_declaration_is_refused(tmp_path, action, message):
    with pytest.raises(OperatorError, match=message):
        async with channel_with(tmp_path, leave(), config=PRIVACY + action):
            pass
