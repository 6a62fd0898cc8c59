"""An answer that grows, by Slack's own stream in a thread and by updates in the channel."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from bots.content import Content
from orchestrator.hub.ports import Post, PostDeferred
from orchestrator.platforms.slack.mrkdwn import to_mrkdwn
from orchestrator.platforms.slack.tiers import Tier
from orchestrator.turns.messages import Author, Place
from tests.agents.script import Puppet
from tests.clock import SkippingClock
from tests.harness import rows
from tests.loopback.slack_server import CHANNEL, TEAM, until
from tests.slack_platform.serving import RecordingInbox, serving

THREADS = f"[channels.{CHANNEL}]\nthreads = true"
anywhere = pytest.mark.parametrize("config", ["", THREADS], ids=["channel", "thread"])


async def grow(workspace, puppet, words, shows=None):
    puppet.do(lambda turn: turn.stream(words))
    posts = workspace.slack.posts
    await workspace.soon(lambda: posts and posts[-1].text.endswith(shows or words))


@anywhere
async def test_it_grows_in_one_post_that_ends_as_an_ordinary_one(slack, start, tmp_path, config):
    puppet, guest = Puppet(), slack.person("Gus", team_id="T0GUEST")
    pieces = ["**Hi** <", "!channel> @", "here, see https:/", "/x.example/?k=1 and [a](b.example) ok"]
    async with start(puppet.bot, config=config) as workspace:
        await slack.say(guest, "helpdesk: my vpn drops")
        for number, piece in enumerate(pieces):
            puppet.do(lambda turn, piece=piece: turn.stream(piece))
            puppet.do(lambda turn, number=number: turn.progress(f"Step {number}"))
            await workspace.soon(lambda n=number: slack.posts and slack.posts[0].progress == [f"Step {n}"])
        assert slack.posts[0].text.endswith(" ok") and len(slack.posts[0].buttons) == 1
        assert bool(slack.streams) == bool(config) != bool(slack.calls["chat.update"])
        puppet.finish()
    [post] = slack.posts
    assert (post.username, post.text, post.blocks) == ("Help Desk", to_mrkdwn("".join(pieces)), ())
    assert not slack.pings and not slack.previews and not slack.streams
    assert rows(tmp_path, "select text from messages where role = 'bot'") == [{"text": "".join(pieces)}]


@pytest.mark.parametrize("cause", ["rewritten", "expired", "refused", "in doubt"])
async def test_updates_take_over_from_a_stream(slack, start, ana, cause):
    puppet = Puppet()
    async with start(puppet.bot, config=THREADS) as workspace:
        if cause == "refused":
            slack.fail("chat.startStream", error="channel_type_not_supported")
        await slack.say(ana, "helpdesk: my vpn drops")
        await grow(workspace, puppet, "One")
        if cause == "expired":
            slack.expire_streams()
        elif cause == "in doubt":
            slack.fail("chat.appendStream", status=500, accept=True)
        words = "Two" if cause == "rewritten" else "One, two"
        puppet.do(lambda turn: turn.stream(words, replace=True))
        await workspace.soon(lambda: slack.calls["chat.update"] and not slack.streams)
        await grow(workspace, puppet, ", three")
        puppet.finish()
    assert [(post.text, post.blocks) for post in slack.posts] == [(f"{words}, three", ())]


async def test_a_stream_whose_start_is_in_doubt_is_found(slack, start, ana):
    puppet = Puppet()
    async with start(puppet.bot, config=THREADS) as workspace:
        slack.fail("chat.startStream", status=500, accept=True)
        await slack.say(ana, "helpdesk: my vpn drops")
        await grow(workspace, puppet, "One")
        await grow(workspace, puppet, ", two")
        puppet.finish()
    assert [post.text for post in slack.posts] == ["One, two"] and not slack.streams


@anywhere
async def test_a_long_answer_carries_on_with_its_fences_intact(slack, start, ana, config):
    puppet, lines = Puppet(), [f"line_{number} = a < b" for number in range(300)]
    async with start(puppet.bot, config=config) as workspace:
        await slack.say(ana, "helpdesk: my vpn drops")
        puppet.do(lambda turn: turn.stream("```py\n" + "\n".join(lines[:180])))
        await workspace.soon(lambda: slack.posts)
        puppet.do(lambda turn: turn.stream("\n" + "\n".join(lines[180:])))
        await workspace.soon(lambda: len(slack.posts) == 2)
        assert [len(post.buttons) for post in slack.posts] == [0, 1]
        puppet.do(lambda turn: turn.stream("\n```"))
        puppet.finish()
    shown = [line for post in slack.posts for line in post.text.split("\n")[1:-1]]
    assert shown == [line.replace("<", "&lt;") for line in lines] and not slack.streams


@anywhere
async def test_the_button_stops_it_for_the_asker_alone(slack, start, ana, ben, config):
    puppet = Puppet()
    async with start(puppet.bot, config=config) as workspace:
        await slack.say(ana, "helpdesk: my vpn drops")
        await grow(workspace, puppet, "One")
        refusal = await slack.answer(slack.press(ben, slack.posts[0], 0))
        assert (refusal.user, refusal.text[:15]) == (ben, "Only the person") and not puppet.stopped
        await slack.press(ana, slack.posts[0], 0)
        await until(lambda: puppet.stopped)
    assert (slack.posts[0].text, slack.posts[0].blocks) == ("One\n\n_(Stopped.)_", ())


async def test_slacks_own_button_stops_it_too(slack, start, ana):
    puppet = Puppet()
    async with start(puppet.bot, config=THREADS) as workspace:
        await slack.say(ana, "helpdesk: my vpn drops")
        await grow(workspace, puppet, "One")
        slack.stop_stream(slack.posts[0].ts)
        puppet.do(lambda turn: turn.stream(", two"))
        await workspace.soon(lambda: puppet.stopped)
    assert puppet.stopped == [True] and slack.posts[0].text.endswith("_(Stopped.)_")


@anywhere
async def test_progress_that_comes_to_nothing_is_deleted_and_erases_nothing(
    slack, start, tmp_path, ana, config
):
    puppet = Puppet()
    async with start(puppet.bot, config=config) as workspace:
        await slack.say(ana, "helpdesk: my vpn drops")
        puppet.do(lambda turn: turn.progress("Asking <!channel>"))
        await workspace.soon(lambda: slack.posts)
        puppet.do(lambda turn: turn.say("For you.", private=True))
        puppet.finish()
        await until(lambda: slack.private and all(each.acked for each in slack.deliveries))
    assert not slack.posts and not slack.pings
    assert len(rows(tmp_path, "select 1 from messages where text != ''")) == 2


async def test_a_stream_left_by_a_killed_hub_is_ended(slack, inbox, ana):
    platform = await until(lambda: inbox.platform)
    place = Place("slack", TEAM, CHANNEL, slack.write(ana, "help")["ts"])
    post = Post("p.0", place, None, Content("One", partial=True), time.time(), asker=Author(ana, "Ana"))
    ts = await platform.post(post)
    async with serving(restarted := RecordingInbox(), slack):
        platform = await until(lambda: restarted.platform)
        assert await platform.find(post) == [ts]
        await platform.edit(replace(post, content=Content("One. Cut off.")), ts, None)
    assert [(each.text, each.blocks) for each in slack.posts] == [("One. Cut off.", ())]


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_crowd_of_streams_never_spends_a_limit(slack, inbox, ana, in_thread):
    platform, slack.burst = await until(lambda: inbox.platform), 100
    place = Place("slack", TEAM, CHANNEL, slack.write(ana, "help")["ts"] if in_thread else "")

    async def answer(number):
        draft = Post(f"{number}.0", place, None, Content("a", partial=True), 0, asker=Author(ana, "Ana"))
        whole, ts = replace(draft, content=Content("Done.")), None
        with suppress(PostDeferred):
            ts = await platform.post(draft)
            for _ in range(30):
                await platform.edit(longer := draft.with_text(f"{draft.text}a"), ts, draft.content)
                draft = longer
        await (platform.edit(whole, ts, draft.content) if ts else platform.post(whole))

    await answer(0)
    await asyncio.gather(*map(answer, range(1, 60)))
    assert [post.text for post in slack.posts] == ["Done."] * 60 and not slack.limited


def test_drafts_take_turns_within_a_part_of_the_limit():
    clock, shown, due = SkippingClock(), [], dict.fromkeys("abc", 0)
    tier = Tier(50, clock)
    for tick in range(1200):
        for post in [post for post, at in due.items() if at <= tick / 10]:
            if not (seconds := tier.wait_for_draft(post)):
                tier.spend()
                shown.append(post)
            due[post] = tick / 10 + max(seconds, 1)
        clock.skip(0.1)
    counts = [shown.count(post) for post in due]
    assert 50 <= len(shown) <= 70 and max(counts) - min(counts) <= 1
