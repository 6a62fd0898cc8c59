import pytest

from tests.harness import channel_with, rows
from tests.office import helpdesk, leave

ASKED, AGAIN = "my vpn keeps dropping", "I'm also locked out of my account"


async def thread(channel):
    assert await channel.who("ada", ASKED) == ["helpdesk"]
    return {"thread": channel.last.id}


@pytest.mark.parametrize(
    "words",
    [
        "try resetting your password first",
        "I can help, which client is it?",
        "Ada, the gateway was down this morning",
        "restart the vpn client and the laptop",
        "I can reset the password for you",
    ],
)
async def test_bots_step_back_for_a_colleague_until_one_is_addressed(tmp_path, words):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        here = await thread(channel)
        assert await channel.who("ada", "reset my password", **here) == ["helpdesk"]
        answer = channel.last_post_id
        assert await channel.who("ben", words, **here) == []
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        assert await channel.who("ada", AGAIN, **here) == []
        assert rows(tmp_path, "SELECT rule FROM decisions ORDER BY rowid")[-1]["rule"] == "stepped-back"
        assert await channel.who("ada", AGAIN) == ["helpdesk"]
        assert await channel.who("ada", "what now?", reply_to=answer, **here) == ["helpdesk"]
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        assert await channel.who("ada", "my laptop won't boot", **here) == ["helpdesk"]


async def test_help_under_a_request_that_was_answered_in_the_channel(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        here = await thread(channel)
        assert await channel.who("ben", "reset the vpn password", **here) == []
        assert await channel.who("ada", AGAIN, **here) == []


@pytest.mark.parametrize(
    ("words", "answered"),
    [
        ("+1", []),
        ("same here :eyes:", []),
        ("cc @carl", []),
        ("thanks, useful thread", []),
        ("fyi the office closes at five", []),
        ("my laptop won't boot", ["helpdesk"]),
        ("book a day off next week", ["leave"]),
        ("helpdesk: have you got a spare laptop?", ["helpdesk"]),
    ],
)
async def test_what_is_not_helping(tmp_path, words, answered):
    config = "[channels.general]\nignore_prefixes = ['fyi']"
    async with channel_with(tmp_path, helpdesk(), leave(), config=config) as channel:
        here = await thread(channel)
        assert await channel.who("ben", words, **here) == answered
        assert await channel.who("ada", AGAIN, **here) == ["helpdesk"]


@pytest.mark.parametrize(
    ("colleague", "words", "answered"),
    [
        ("try a reboot meanwhile", "the grey one", ["helpdesk"]),
        ("try a reboot meanwhile", "thanks, that worked", []),
        ("which office is this in?", "Lisbon", []),
    ],
)
async def test_a_bots_open_question_still_gets_its_answer(tmp_path, colleague, words, answered):
    async with channel_with(tmp_path, helpdesk(lambda turn: "Which laptop model is it?"), leave()) as channel:
        here = await thread(channel)
        await channel.say("ben", colleague, **here)
        assert await channel.who("ada", words, **here) == answered


async def test_it_lasts_in_a_long_thread(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        here = await thread(channel)
        for _ in range(17):
            await channel.say("ben", "did you check the cable?", **here)
            assert await channel.who("ada", AGAIN, **here) == []


async def test_deleting_the_help_or_the_setting_brings_the_bots_back(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        here = await thread(channel)
        await channel.say("ben", "let me have a look", **here)
        await channel.hub.inbox.delete(channel.last.place, channel.last.id)
        assert await channel.who("ada", AGAIN, **here) == ["helpdesk"]
        await channel.say("ben", "let me have a look", **here)
    async with channel_with(tmp_path, helpdesk(), leave(), config="[hub]\nstep_back = false") as channel:
        assert await channel.who("ada", AGAIN, **here) == ["helpdesk"]
