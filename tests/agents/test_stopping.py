"""A stop holds for the whole request, wherever and however its author says it."""

import asyncio

import pytest

from orchestrator.turns.stopping import bot_to_stop
from tests.agents.script import Puppet, soon
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk, leave

NAMES = {"deploy": "deploy", "help desk": "helpdesk", "bus stop": "bus"}


@pytest.mark.parametrize(
    ("bot", "texts"),
    [
        ("", ["stop", "STOP!!", "wait, stop it", "cancel that", "ok you can stop now", "stop, thanks"]),
        ("", ["stop :octagonal_sign:", "stop 🛑", "never mind", "cancel my request"]),
        ("deploy", ["@deploy stop", "stop @deploy", "stop, deploy"]),
        ("helpdesk", ["Help Desk: please stop"]),
        (None, ["don't stop", "bob: stop", "stop the api service", "nonstop", "which stop?", "stop @bob"]),
        (None, ["> stop", "bus stop", "the stop", "can I cancel?"]),
    ],
)
def test_only_a_bare_request_stops(bot, texts):
    assert {text: bot_to_stop(text, NAMES) for text in texts} == dict.fromkeys(texts, bot)


async def test_it_holds_for_what_was_typed_to_that_bot_meanwhile(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot, other := leave()) as channel:
        await channel.send("ada", "helpdesk: my vpn drops")
        await until(lambda: rows(tmp_path, "select 1 from turns"))
        for text in ("and the vpn will not reconnect", "helpdesk: nor will the wifi", "hr: a day off"):
            await channel.send("ada", text)
        await channel.say("ada", "stop")
    assert puppet.stopped == [True] and [turn.text for turn in other.turns] == ["a day off"]
    assert channel.texts[:2] == [
        "I've stopped Help Desk. It may already have acted, so check.",
        "I haven't passed that on to Help Desk, since you asked to stop.",
    ]
    assert len(channel.texts) == 3


async def test_a_request_that_has_not_begun_never_does(tmp_path):
    puppet, bot = Puppet(), leave()
    async with channel_with(tmp_path, puppet.bot, bot) as channel:
        await channel.send("ada", "helpdesk: my vpn drops")
        await until(lambda: rows(tmp_path, "select 1 from turns"))
        await channel.send("ada", "hr: a day off")
        await channel.send("ada", "hr: stop")
        puppet.do(lambda turn: turn.say("Fixed."))
        puppet.finish()
        await channel.hub.settle()
    assert not puppet.stopped and not bot.turns
    assert channel.texts[0] == "Fixed." and "haven't passed that on" in channel.texts[1]
    assert [row["rule"] for row in rows(tmp_path, "select rule from decisions")][1:] == ["stop", "stop"]


async def test_it_may_be_said_in_a_thread_under_the_growing_answer(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "helpdesk: my vpn drops")
        puppet.do(lambda turn: turn.stream("First,"))
        await soon(channel, lambda: rows(tmp_path, "select 1 from messages where role = 'bot'"))
        await channel.say("ada", "stop", thread=channel.last_post_id)
        await until(lambda: puppet.stopped == [True])


async def test_with_nothing_to_stop_it_is_an_ordinary_message(tmp_path):
    async with channel_with(tmp_path, bot := helpdesk(lambda turn: "Done.")) as channel:
        await channel.say("ada", "helpdesk: my vpn drops")
        await channel.say("ada", "helpdesk: cancel")
    assert [turn.text for turn in bot.turns] == ["my vpn drops", "cancel"]


@pytest.mark.parametrize(("controls", "notices"), [({}, 1), ({"mode": "shadow"}, 0), ({"paused": True}, 0)])
async def test_one_that_comes_with_its_request_breaks_no_silence(tmp_path, controls, notices):
    async with channel_with(tmp_path, bot := helpdesk()) as channel:
        await channel.hub.channels.change(GENERAL, **controls)
        await asyncio.gather(*(channel.send("ada", text) for text in ("my vpn keeps dropping", "never mind")))
        await channel.hub.settle()
    assert not bot.turns and len(channel.posts) == notices
