"""What Slack reports as deleted or moved, and what its history vouches for."""

import asyncio
import json
from dataclasses import replace

import pytest

from orchestrator.platforms.slack import deletions
from orchestrator.turns.messages import Place
from tests.loopback.slack_api import READING_TIERS
from tests.loopback.slack_server import CHANNEL, OTHER_CHANNEL, PRIVATE_CHANNEL, TEAM, until
from tests.slack_platform.serving import RecordingInbox, serving

HERE = Place("slack", TEAM, CHANNEL)
CLOSED = Place("slack", TEAM, OTHER_CHANNEL)
DAY = 86_400


def written(slack, user, ages, **details):
    return [slack.write(user, "words", age=age, channel=OTHER_CHANNEL, **details)["ts"] for age in ages]


def removed(slack, *ids):
    for ts in ids:
        slack.remove(ts, channel=OTHER_CHANNEL)
    return list(ids)


async def missing(inbox, ids, thread=""):
    platform = await until(lambda: inbox.platform)
    return [each async for each in platform.missing(replace(CLOSED, thread=thread), ids)]


def reads(slack):
    calls = slack.calls["conversations.history"] + slack.calls["conversations.replies"]
    return [call for call in calls if call["channel"] == OTHER_CHANNEL]


async def test_a_deletion_in_a_closed_channel_is_passed_on_and_nothing_is_read(slack, inbox, ana):
    [root] = written(slack, ana, [60])
    [reply] = written(slack, ana, [30], thread=root)
    await slack.edit(reply, "other words", channel=OTHER_CHANNEL)
    await slack.delete(root, channel=OTHER_CHANNEL)
    await slack.delete(reply, channel=OTHER_CHANNEL)
    assert inbox.deletes == [(CLOSED, root), (replace(CLOSED, thread=root), reply)]
    assert not (inbox.messages or inbox.edits or inbox.marks or reads(slack) or slack.calls["users.info"])


@pytest.mark.parametrize("channel", [CHANNEL, OTHER_CHANNEL, PRIVATE_CHANNEL])
async def test_a_deleted_channel_is_passed_on(slack, inbox, channel):
    await slack.delete_channel(channel)
    assert set(inbox.deleted_places) == {Place("slack", TEAM, channel)}


async def test_a_deleted_channel_outlasts_an_outage_and_slacks_retries(slack, ana):
    slack.retry_delays = ()
    async with serving(inbox := RecordingInbox(), slack, "http"):
        inbox.failures = 1
        await slack.delete_channel(OTHER_CHANNEL)
        assert await until(lambda: inbox.deleted_places) == [CLOSED]


async def test_a_channel_is_followed_to_its_new_id(slack, ana):
    (inbox := RecordingInbox()).enabled = [PRIVATE_CHANNEL]
    async with serving(inbox, slack):
        await slack.say(ana, "before", channel=PRIVATE_CHANNEL)
        async with inbox.platform.working(inbox.messages[0]):
            await until(lambda: slack.reactions)
            event = slack.move_channel(PRIVATE_CHANNEL, "C0SHARED")
            await slack.say(ana, "ahead of the news", channel="C0SHARED")
            assert (await slack.deliver(event)).acked and (await slack.deliver(event)).acked
        await slack.say(ana, "after", channel="C0SHARED")
        await until(lambda: {"ahead of the news", "after"} <= set(inbox.texts) and not slack.reactions)
    assert {each.place.channel for each in inbox.messages[1:]} == {"C0SHARED"}


async def test_pages_with_nothing_in_question_are_skipped(slack, inbox, ana):
    slack.page_size, ids = 5, written(slack, ana, range(1000, 900, -1))
    gone = removed(slack, ids[1], ids[50], ids[-1])
    assert await missing(inbox, [*ids[:3], ids[50], *ids[-7:], "local:1", "7"]) == gone
    assert len(reads(slack)) == 4


async def test_most_of_the_rate_limit_is_left_alone(slack, inbox, ana):
    slack.page_size, slack.tiers = 1, READING_TIERS
    checking = asyncio.create_task(missing(inbox, written(slack, ana, range(1000, 900, -1))))
    await until(lambda: len(reads(slack)) >= deletions.CALLS_PER_MINUTE)
    await asyncio.wait([checking], timeout=0.2)
    checking.cancel()
    assert len(reads(slack)) < READING_TIERS["conversations.history"] / 4 and not slack.limited


async def test_replies_and_their_root(slack, inbox, ana):
    slack.page_size, [_, root] = 4, written(slack, ana, [2000, 1000])
    replies = written(slack, ana, range(900, 890, -1), thread=root)
    gone = removed(slack, root, replies[0], replies[5], replies[-1])
    assert await missing(inbox, [root]) == [root]
    assert await missing(inbox, replies, thread=root) == gone[1:]


async def test_a_thread_that_is_gone_altogether(slack, inbox, ana):
    _, root, reply = written(slack, ana, [3000, 2000, 1000])
    removed(slack, root, reply)
    assert await missing(inbox, [reply], thread=root) == [reply]


@pytest.mark.parametrize("shown_days", [90, 10_000])
async def test_an_old_message_counts_only_where_an_older_one_is_shown(slack, inbox, ana, shown_days):
    ids = written(slack, ana, [days * DAY for days in (400, 300, 200, 80, 70, 2, 1)])
    [reply] = written(slack, ana, [DAY], thread=ids[2])
    gone, slack.history_days = removed(slack, ids[1], ids[4], ids[5]), shown_days
    assert await missing(inbox, ids) == gone[shown_days == 90 :]
    assert await missing(inbox, [reply], thread=ids[2]) == []


@pytest.mark.parametrize(
    "fault",
    [
        {"error": "not_in_channel"},
        {"error": "channel_not_found"},
        {"status": 500},
        {"retry_after": 0},
        {"body": json.dumps({"ok": True, "messages": []})},
        {"body": json.dumps({"ok": True, "messages": [], "has_more": True})},
    ],
)
async def test_what_slack_does_not_show_is_not_taken_for_deleted(slack, inbox, ana, fault):
    ids = written(slack, ana, [200, 100])
    slack.fail("conversations.history", times=100, **fault)
    assert await missing(inbox, ids) == []


async def test_history_may_lag_behind_a_new_message(slack, inbox, ana, monkeypatch):
    monkeypatch.setattr(deletions, "LAG_SECONDS", 600)
    ids = written(slack, ana, [900, 60])
    removed(slack, ids[1])
    assert await missing(inbox, ids) == []
