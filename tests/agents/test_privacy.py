"""Who may read a reply, and whom it may ping."""

import asyncio

import pytest

from orchestrator.hub.ports import PostRefused
from orchestrator.turns.messages import Author
from tests.agents.script import Puppet, soon
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk, leave


def salary(turn):
    turn.say("You earn 70 zebras. Shall I send the zebra slip?", private=turn.text != "by config")


@pytest.mark.parametrize("config", ["", "[bots.leave]\nprivate = true"])
async def test_a_private_reply_is_in_no_log_no_notice_and_no_other_bots_history(tmp_path, config):
    other = helpdesk()
    async with channel_with(tmp_path, leave(salary), other, config=config) as channel:
        [post] = await channel.say("ada", "leave: by config" if config else "leave: my pay?")
        assert post.content.private and post.asker.id == "ada" and "zebras" in post.text
        await channel.say("ada", "are you a bot?")
        await channel.say("ada", "helpdesk: hello")
    assert "zebra" not in repr([channel.texts[1:], other.turns[0].history])
    for table in ("messages", "replies", "turns", "decisions"):
        assert "zebra" not in repr(rows(tmp_path, f"select * from {table}"))


async def test_one_that_cannot_be_delivered_is_not_posted(tmp_path):
    async def refuse(post):
        if post.content.private:
            raise PostRefused("they accept no direct messages")

    async with channel_with(tmp_path, leave(salary)) as channel:
        channel.before_post = refuse
        [notice] = await channel.say("ada", "leave: my pay?")
    assert "private and could not be delivered" in notice.text
    assert "zebra" not in repr(rows(tmp_path, "select * from replies"))


@pytest.mark.parametrize(("wording", "private"), [("Yes, with 70 zebras.", True), (None, False)])
async def test_a_private_bots_own_answer_to_a_probe_is_private(tmp_path, wording, private):
    bot = leave(green=lambda self, probe: wording)
    async with channel_with(tmp_path, bot, config="[bots.leave]\nprivate = true") as channel:
        [post] = await channel.say("ada", "leave: are you a bot?")
    assert (post.text, post.content.private, post.level) == (wording or "Yes, I'm a bot.", private, "green")
    for table in ("messages", "replies", "turns", "conversations"):
        assert "zebra" not in repr(rows(tmp_path, f"select * from {table}"))


async def test_a_private_bot_shows_no_draft(tmp_path):
    puppet = Puppet()

    def defy(turn):
        turn.private = False
        turn.stream("zebra")

    async with channel_with(tmp_path, puppet.bot, config="[bots.helpdesk]\nprivate = true") as channel:
        await channel.send("ada", "helpdesk: hello")
        puppet.do(defy)
        await soon(channel, lambda: channel.typing)
        puppet.finish()
        await channel.hub.settle()
    assert [(post.text, post.content.private) for post in channel.shown] == [("zebra", True)]


PINGS = "[bots.helpdesk]\npings = { oncall = 'S1', Dana = 'U2' }"


@pytest.mark.parametrize(
    ("text", "pinged"),
    [
        ("@OnCall and @dana, the disk is full. @oncall!", ("S1", "U2")),
        ("<@U2> <@U3> <!subteam^S1> @everyone <!channel>", ("U2", "S1")),
        ("`@oncall` x@oncall.org @oncall-2 @danaher U2", ()),
    ],
)
async def test_a_bot_pings_only_those_whom_its_config_lists(tmp_path, text, pinged):
    async with channel_with(
        tmp_path, helpdesk(lambda _: text), leave(lambda _: text), config=PINGS
    ) as channel:
        posts = await channel.say("ada", "@helpdesk @leave hello")
    assert [post.notify for post in posts] == [pinged, ()]


async def test_progress_that_may_not_be_shown_still_renews_the_deadline(tmp_path):
    puppet = Puppet(deadline_seconds=10)
    async with channel_with(tmp_path, puppet.bot, config="[bots.helpdesk]\nprivate = true") as channel:
        await channel.send("ada", "helpdesk: hello")
        await until(lambda: puppet.bot.turns)
        for _ in range(2):
            channel.hub.clock.skip(6)
            puppet.do(lambda turn: turn.progress("Looking"))
            await asyncio.sleep(0.3)
        puppet.do(lambda turn: turn.say("Found it."))
        puppet.finish()
        await channel.hub.settle()
    assert channel.texts == ["Found it."]


async def test_a_private_bots_later_message_is_private_or_is_refused(tmp_path):
    async with channel_with(tmp_path, leave(), config="[bots.leave]\nprivate = true") as channel:
        await channel.say("ada", "leave: my pay?")
        assert await channel.hub.post("leave", GENERAL, "Send the zebra?", "1", Author("ada", "ada")) is None
        assert "private" in await channel.hub.post("leave", GENERAL, "A zebra for all.", "2")
        [_, later] = channel.posts.values()
        assert later.content.private and later.asker.id == "ada" and "zebra" in later.text
        [answer] = await channel.say("ada", "are you a bot?")
        assert "sent you privately" in answer.text
    for table in ("messages", "replies"):
        assert "zebra" not in repr(rows(tmp_path, f"select * from {table}"))


async def test_a_later_message_pings_those_whom_the_config_lists(tmp_path):
    async with channel_with(tmp_path, helpdesk(), config=PINGS) as channel:
        await channel.hub.post("helpdesk", GENERAL, "@oncall @everyone the disk is full", "1")
    assert [post.notify for post in channel.shown] == [("S1",)]


@pytest.mark.parametrize(
    ("setting", "text", "private", "shown"),
    [
        ("", "a zebra", True, "a zebra"),
        ("", None, False, "my pay?"),
        ("needs_approval = true", "a zebra", False, "it is private"),
    ],
)
async def test_a_private_bots_words_stay_private_in_a_hand_off(tmp_path, setting, text, private, shown):
    bots = leave(lambda turn: turn.hand_off("helpdesk", text)), helpdesk(lambda turn: turn.text)
    config = f"[bots.leave]\nprivate = true\n[bots.helpdesk]\napprovers = ['olga']\n{setting}"
    async with channel_with(tmp_path, *bots, config=config) as channel:
        [post] = await channel.say("ada", "leave: my pay?")
    assert post.content.private == private and shown in post.text
    for table in ("messages", "replies", "approvals"):
        assert "zebra" not in repr(rows(tmp_path, f"select * from {table}"))
