"""Who may use a bot, how often, and what happens to one that keeps failing."""

import time

from bots import Attachment, BotError, Choice
from orchestrator.turns.messages import Author, Place
from tests.harness import GENERAL, channel_with, rows, speakers, until
from tests.office import Fixed, helpdesk, leave

ADA, BOB = Author("ada", "ada"), Author("bob", "bob")


async def test_a_bot_can_be_limited_to_channels_and_people(tmp_path):
    desk, config = helpdesk(), "[bots.helpdesk]\nchannels = ['general']\npeople = ['ada']"
    options = {"config": config, "channels": ["general", "random"], "predictor": Fixed("helpdesk")}
    async with channel_with(tmp_path, desk, **options) as channel:
        assert await channel.who("ada", "my vpn is down") == ["helpdesk"]
        assert await channel.who("bob", "my vpn is down") == []
        await channel.say("bob", "helpdesk: my vpn is down")
        await channel.say("ada", "helpdesk: my vpn is down", place=Place("test", "acme", "random"))
    assert channel.texts[1:] == [
        "Help Desk is not available to you.",
        "Help Desk is not available in this channel.",
    ]
    assert len(desk.turns) == 1


async def test_a_persons_rate_is_limited_across_threads_and_restarts_with_one_notice(tmp_path):
    config, now = "[hub]\nturns_per_minute = 2\noperators = ['root']", time.time()
    async with channel_with(tmp_path, helpdesk(), config=config) as channel:
        for _ in range(4):
            await channel.say("ada", "helpdesk: go", at=now)
            assert await channel.who("root", "helpdesk: go", at=now) == ["helpdesk"]
        assert speakers(channel.posts.values()).count("helpdesk") == 6
        assert speakers(channel.posts.values()).count("hub") == 1
    async with channel_with(tmp_path, helpdesk(), config=config) as channel:
        assert await channel.who("ada", "helpdesk: go", thread="new", at=now) == []
        assert await channel.who("ada", "helpdesk: go", at=now + 60) == ["helpdesk"]


async def test_the_daily_cap_outlasts_a_restart(tmp_path):
    config = "[bots.helpdesk]\ndaily_calls = 1"
    for expected in ("This is helpdesk.", "Help Desk has reached its limit of calls for today."):
        async with channel_with(tmp_path, helpdesk(), config=config) as channel:
            await channel.say("ada", "helpdesk: go")
        assert channel.texts == [expected]


async def test_the_breaker_takes_a_failing_bot_out_and_tries_it_again(tmp_path):
    def flaky(turn):
        if turn.text == "fail":
            raise BotError("connection refused", harmless=True)
        return "Back."

    desk = helpdesk(flaky)
    async with channel_with(tmp_path, desk) as channel:
        for _ in range(6):
            await channel.say("ada", "helpdesk: fail")
        assert len(desk.turns) == 5
        assert channel.texts[0] == "Help Desk ran into a problem. Please try again."
        assert "out of service" in channel.texts[-1]
        channel.hub.clock.skip(30)
        assert (
            await channel.who("ada", "helpdesk: go")
            == await channel.who("bob", "helpdesk: go")
            == ["helpdesk"]
        )


async def test_calls_past_the_concurrency_cap_wait_and_a_slow_turn_is_shown(tmp_path, latch):
    async def work(turn):
        await latch.hold()
        return "Done."

    desk = helpdesk(work)
    async with channel_with(tmp_path, desk, config="[bots.helpdesk]\nconcurrency = 2") as channel:
        for person in ("ada", "bob", "cy"):
            await channel.send(person, "helpdesk: go")
        await until(lambda: len(channel.typing) == 3)
        assert len(desk.turns) == 2
        latch.open()
        await until(lambda: len(channel.posts) == 3 and not channel.typing)


async def test_attachments_reach_the_bot(tmp_path):
    desk, file = helpdesk(), Attachment("error.png", "image/png", "https://files.example/error.png")
    async with channel_with(tmp_path, desk) as channel:
        await channel.say("ada", "helpdesk: see this", attachments=(file,))
    assert desk.turns[0].attachments == [file]


async def test_a_button_works_once_for_the_person_asked_while_the_question_stands(tmp_path):
    hr = leave(lambda turn: turn.ask("Shall I book it?", choices=[Choice("Book", "yes"), "Cancel"]))
    async with channel_with(tmp_path, hr) as channel:
        hub = channel.hub
        await channel.say("ada", "leave: Monday")
        old = channel.last_post_id
        await channel.say("ada", "leave: no, Friday")
        new = channel.last_post_id
        assert "someone else" in await hub.inbox.press(GENERAL, new, BOB, 0)
        assert "no longer open" in await hub.inbox.press(GENERAL, old, ADA, 0)
        assert "no longer open" in await hub.inbox.press(GENERAL, new, ADA, 2)
        assert await hub.inbox.press(GENERAL, new, ADA, 1) is None
        assert "no longer open" in await hub.inbox.press(GENERAL, new, ADA, 0)
        await hub.settle()
        assert await hub.inbox.press(GENERAL, channel.last_post_id, ADA, 0) is None
        await hub.settle()
    assert [(turn.text, turn.chosen) for turn in hr.turns[2:]] == [("Cancel", "Cancel"), ("Book", "yes")]


async def test_a_press_that_waited_does_not_answer_a_newer_question(tmp_path, latch):
    async def ask(turn):
        if turn.text == "all of August":
            await latch.hold()
        turn.ask(f"Book {turn.text}?", choices=["Yes"])

    async with channel_with(tmp_path, hr := leave(ask)) as channel:
        await channel.say("ada", "leave: Monday")
        await channel.send("ada", "leave: all of August")
        await until(latch.reached.is_set)
        assert await channel.hub.inbox.press(GENERAL, channel.last_post_id, ADA, 0) is None
        latch.open()
        await channel.hub.settle()
    assert (len(hr.turns), channel.texts[-1]) == (2, "That choice is no longer open.")


async def test_pausing_a_channel_does_not_keep_it_enabled_once_it_leaves_the_config(tmp_path):
    config = "[hub]\nworkspaces = ['acme']"
    async with channel_with(tmp_path, helpdesk(), config=config) as channel:
        await channel.hub.channels.change(GENERAL, paused=False)
    async with channel_with(tmp_path, helpdesk(), config=config, channels=[]) as channel:
        await channel.say("ada", "helpdesk: go")
    assert rows(tmp_path, "select * from messages") == []


async def test_a_reload_withdraws_a_workspace_whose_channels_have_left_the_config(tmp_path):
    (tmp_path / "config.toml").write_text("")
    other = Place("test", "acme", "other")
    async with channel_with(tmp_path, helpdesk(), config="[channels.general]", channels=[]) as channel:
        channel.hub.inbox.allow("test", "acme", ["general", "other"])
        await channel.hub.channels.change(other, enabled=True)
        assert channel.hub.inbox.listens(other)
        await channel.hub.reload()
        assert not channel.hub.inbox.listens(other)


async def test_a_remote_bot_sees_its_own_exchanges_and_none_of_the_shared_data(tmp_path):
    def keep_secret(turn):
        turn.shared["salary"] = 91_000
        return "Noted."

    desk = helpdesk(lambda turn: "Which laptop?")
    config = "[bots.helpdesk]\nkind = 'http'\nurl = 'http://127.0.0.1:9'"
    async with channel_with(tmp_path, desk, leave(keep_secret), config=config) as channel:
        for text in ("leave: about my salary", "@helpdesk @leave my laptop broke", "helpdesk: the grey one"):
            await channel.say("ada", text)
    assert [said.text for said in desk.turns[-1].history] == ["my laptop broke", "Which laptop?"]
    assert desk.turns[-1].shared == {}
