"""Quoted material reaches the bot and helps to pick it, but says nothing in the person's name."""

import time

import pytest

from bots.content import Content, Quote
from orchestrator.lab.archive import logs_from_database
from orchestrator.lab.replay import replay
from orchestrator.turns.messages import Author, Message
from tests.harness import GENERAL, channel_with, rows, speakers
from tests.office import helpdesk, leave

LOCKED = "I'm locked out of my account and the vpn keeps dropping"


async def forward(channel, text, quoted, **fields):
    content = Content(text, quotes=(Quote("Bob", quoted, "m0"),))
    await channel.hub.inbox.receive(
        Message(GENERAL, "1", Author("ada", "Ada"), content, time.time(), **fields)
    )
    await channel.hub.settle()
    return speakers(channel.posts.values())


@pytest.mark.parametrize(
    ("text", "quoted", "expected"),
    [
        ("can you look at this?", LOCKED, ["helpdesk"]),
        ("could someone help with this one", "I want to book three days off in May", ["leave"]),
        ("can you look at this?", "what a goal that was last night", []),
        ("lol look at this guy go", LOCKED, []),
        ("same here", "leave: book a day off", []),
        ("", LOCKED, []),
        ("how many vacation days do I have left?", f"helpdesk: {LOCKED}. Get me a person", ["leave"]),
    ],
)
async def test_it_picks_the_bot_only_where_the_persons_words_point_at_it(tmp_path, text, quoted, expected):
    bots = helpdesk(), leave()
    async with channel_with(tmp_path, *bots) as channel:
        assert await forward(channel, text, quoted) == expected
        hub = channel.hub
        logs = [log async for log in logs_from_database(hub.store, hub.config)]
        replayed = [step.decision.bot for log in logs for step in replay(log, hub.decider, hub.config)]
    assert list(filter(None, replayed)) == expected
    assert all((turn.text, turn.quotes[0].text) == (text, quoted) for bot in bots for turn in bot.turns)


async def test_so_does_the_alert_that_a_thread_hangs_from(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        alert = await channel.send("monitor", "VPN connection keeps dropping on laptop 12", role="app")
        assert await channel.who("ada", "can you look at this?", thread=alert.id) == ["helpdesk"]


async def test_a_reply_keeps_no_copy_of_its_original_once_it_has_been_answered(tmp_path):
    bot = helpdesk()
    async with channel_with(tmp_path, bot) as channel:
        await forward(channel, "helpdesk: fix this", "zebra", reply_to="m0")
    assert bot.turns[0].quotes[0].text == "zebra"
    assert "zebra" not in repr(rows(tmp_path, "select * from messages"))


async def test_a_reply_to_a_bots_post_brings_it_along_unless_the_bot_has_just_said_it_to_them(tmp_path):
    async with channel_with(tmp_path, bot := helpdesk(lambda turn: "Error 77."), other := leave()) as channel:
        await channel.say("bob", "helpdesk: my vpn drops")
        post = channel.last_post_id
        await channel.say("bob", "what does that mean", reply_to=post)
        await channel.say("ada", "what does that mean", reply_to=post)
        await channel.say("bob", "hr: is this a reason for a day off", reply_to=post)
    quoted = [Quote("Help Desk", "Error 77.", post)]
    assert [list(turn.quotes) for turn in (*bot.turns[1:], *other.turns)] == [[], quoted, quoted]
