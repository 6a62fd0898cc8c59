"""Nothing lost and nothing twice: repeats, edits, failed posts and restarts."""

import asyncio
import contextlib
import json
import sqlite3
import time
from dataclasses import replace

import pytest

from bots.content import Attachment, Content
from orchestrator.hub.ports import PostDeferred, PostRefused, PostUncertain
from orchestrator.store.outages import StoreUnavailable
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.prediction import Request
from tests.harness import GENERAL, Channel, channel_with, rows, running_hub, speakers, until
from tests.office import Fixed, helpdesk, leave


def failing_once(error, then=None):
    errors = [error]

    async def before_post(post):
        if errors:
            if then:
                await then(post)
            raise errors.pop()

    return before_post


async def test_the_same_message_twice_is_one_turn_even_across_a_restart(tmp_path):
    desk = helpdesk()
    async with channel_with(tmp_path, desk) as channel:
        await asyncio.gather(*(channel.send("ada", "helpdesk: go", id="once") for _ in range(5)))
        await channel.hub.settle()
    async with channel_with(tmp_path, desk) as channel:
        assert await channel.who("ada", "helpdesk: go", id="once") == []
    assert len(desk.turns) == 1


async def test_order_is_kept_within_a_conversation(tmp_path):
    desk = helpdesk()
    async with channel_with(tmp_path, desk) as channel:
        await asyncio.gather(*(channel.send("ada", f"helpdesk: {number}") for number in range(60)))
        await channel.hub.settle()
    assert "\n".join(turn.text for turn in desk.turns).split() == [str(number) for number in range(60)]


async def test_nothing_is_stored_from_a_channel_or_direct_message_that_is_not_enabled(tmp_path):
    async with channel_with(tmp_path, helpdesk()) as channel:
        for place in (Place("test", "acme", "secret"), Place("test", "acme", "general", direct=True)):
            assert await channel.who("ada", "helpdesk: go", place=place) == []
    assert rows(tmp_path, "select * from messages") == []


async def test_the_log_holds_the_message_the_decision_with_its_norms_and_the_reply(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        await channel.say("ada", "my vpn keeps disconnecting")
    [decision] = rows(tmp_path, "select * from decisions")
    assert json.loads(decision["norms"]) == {
        "helpdesk": "obligation",
        "leave": "prohibition",
        "person": "permission",
    }
    assert "predictor" in decision["reason"]
    assert rows(tmp_path, "select role, progress from messages") == [
        {"role": "person", "progress": None},
        {"role": "bot", "progress": None},
    ]
    assert rows(tmp_path, "select bot, status from replies") == [{"bot": "helpdesk", "status": "posted"}]


async def test_an_edit_updates_the_log_and_gives_a_turn_only_for_a_forgotten_mention(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        await channel.say("ada", "my vpn keps disconnecting")
        await channel.hub.inbox.edit(channel.last.with_text("@leave my vpn keeps disconnecting"))
        await channel.say("bob", "lovely weather today")
        mended = channel.last.with_text("@leave lovely weather today")
        await asyncio.gather(channel.hub.inbox.edit(mended), channel.hub.inbox.edit(mended))
        await channel.hub.settle()
        assert speakers(channel.posts.values()) == ["helpdesk", "leave"]
    assert rows(tmp_path, "select text from messages")[0] == {"text": "@leave my vpn keeps disconnecting"}


async def test_a_deleted_message_leaves_the_log_and_the_bots_history(tmp_path):
    desk = helpdesk()
    async with channel_with(tmp_path, desk) as channel:
        await channel.say("ada", "helpdesk: my password is hunter2", id="oops")
        await channel.say("ada", "helpdesk: and now?", thread=channel.last_post_id)
        await channel.hub.inbox.delete(GENERAL, "oops")
        await channel.say("ada", "helpdesk: forget that")
    assert "hunter2" not in str(desk.turns[-1].history)
    assert b"hunter2" not in b"".join(path.read_bytes() for path in tmp_path.glob("hub.db*"))


async def test_an_old_message_is_only_logged(tmp_path):
    async with channel_with(tmp_path, helpdesk()) as channel:
        assert await channel.who("ada", "helpdesk: go", at=time.time() - 3600) == []
    assert rows(tmp_path, "select rule from decisions") == [{"rule": "too-old"}]


@pytest.mark.parametrize("taken", [True, False])
async def test_a_post_of_unknown_outcome_is_looked_up_and_appears_once(tmp_path, taken):
    async with channel_with(tmp_path, helpdesk()) as channel:

        async def take(post):
            channel.posts["taken"] = post

        channel.before_post = failing_once(PostUncertain(), take if taken else None)
        assert await channel.who("ada", "helpdesk: go") == ["helpdesk"]
    assert rows(tmp_path, "select status from replies") == [{"status": "posted"}]


async def test_a_question_that_the_platform_refuses_is_logged_and_holds_no_floor(tmp_path):
    desk = helpdesk(lambda turn: "Shall I wipe it?")
    async with channel_with(tmp_path, desk) as channel:
        await channel.say("bob", "@ada are we still on for lunch?")
        channel.before_post = failing_once(PostRefused("AutoMod"))
        [notice] = await channel.say("ada", "helpdesk: go")
        assert "could not post" in notice.text
        await channel.say("ada", "yes")
    assert len(desk.turns) == 1
    assert rows(tmp_path, "select status, reason from replies")[0] == {
        "status": "failed",
        "reason": "AutoMod",
    }


async def test_a_refused_answer_to_a_file_gets_a_notice_and_a_refused_later_message_none(tmp_path):
    desk = helpdesk(lambda turn: "Can you send the log?")
    async with channel_with(tmp_path, desk) as channel:
        await channel.say("ada", "helpdesk: the vpn drops")
        channel.before_post = failing_once(PostRefused("AutoMod"))
        channel.files["log"] = b"timeout"
        [notice] = await channel.say("ada", "", attachments=(Attachment("vpn.log", "text/plain", "log"),))
        assert "could not post" in notice.text
        channel.before_post = failing_once(PostRefused("AutoMod"))
        assert await channel.hub.post("helpdesk", GENERAL, "Fixed.", "1", Author("ada", "ada")) == "AutoMod"
    assert len(channel.posts) == 2


async def test_a_late_turn_that_a_restart_cuts_off_gets_a_notice(tmp_path, latch):
    config = "[hub]\ndeadline_seconds = 0.05"
    async with channel_with(tmp_path, helpdesk(lambda turn: latch.hold()), config=config) as channel:
        assert await channel.who("ada", "helpdesk: go") == ["hub"]
    for expected in (1, 0):
        async with channel_with(tmp_path, helpdesk()) as channel:
            await channel.hub.settle()
        assert ["may have gone through" in text for text in channel.texts] == [True] * expected


async def test_a_mention_edited_into_a_declined_message_gets_its_turn(tmp_path):
    async with channel_with(
        tmp_path, helpdesk(lambda turn: None), leave(), predictor=Fixed("helpdesk")
    ) as channel:
        assert await channel.who("ada", "the portal is down") == []
        await channel.hub.inbox.edit(channel.last.with_text("@leave the portal is down"))
        await channel.hub.settle()
        assert speakers(channel.posts.values()) == ["leave"]


async def test_a_message_deleted_while_the_bot_works_is_not_offered_on(tmp_path, latch):
    async def work(turn):
        await latch.hold()
        return "Booked."

    both = Fixed("leave", also=(Request("helpdesk", "my password is hunter2"),))
    async with channel_with(tmp_path, helpdesk(), leave(work), predictor=both) as channel:
        await channel.send("ada", "book Friday, and my password is hunter2", id="oops")
        await until(latch.reached.is_set)
        await channel.hub.inbox.delete(GENERAL, "oops")
        latch.open()
        await channel.hub.settle()
        assert channel.texts == ["Booked."]
    assert "hunter2" not in str(rows(tmp_path, "select * from conversations"))


async def test_the_gate_is_asked_again_after_waiting_out_a_rate_limit(tmp_path):
    async with channel_with(tmp_path, helpdesk()) as channel:
        channel.before_post = failing_once(
            PostDeferred(0.01),
            lambda post: channel.hub.channels.change(GENERAL, muted=frozenset({"helpdesk"})),
        )
        [notice] = await channel.say("ada", "helpdesk: go")
    assert (notice.bot, "may have gone through" in notice.text) == (None, True)


@pytest.mark.parametrize("taken", [True, False])
async def test_a_reply_stored_before_a_crash_is_posted_once_after_it(tmp_path, latch, taken):
    desk, posts = helpdesk(), {}

    async def hang(post):
        if taken:
            posts["taken"] = post
        await latch.hold()

    async with channel_with(tmp_path, desk, posts=posts) as channel:
        channel.before_post = hang
        await channel.send("ada", "helpdesk: go")
        await until(latch.reached.is_set)
    async with channel_with(tmp_path, desk, posts=posts) as channel:
        await channel.hub.settle()
    assert (speakers(posts.values()), len(desk.turns)) == (["helpdesk"], 1)


@pytest.mark.parametrize("repeatable", [True, False])
async def test_a_turn_cut_off_by_a_crash_runs_again_only_if_that_is_harmless(tmp_path, latch, repeatable):
    before, after = (
        helpdesk(lambda turn: latch.hold(), repeatable=repeatable),
        helpdesk(repeatable=repeatable),
    )
    async with channel_with(tmp_path, before) as channel:
        await channel.send("ada", "helpdesk: go")
        await until(latch.reached.is_set)
    async with channel_with(tmp_path, after) as channel:
        await channel.hub.settle()
        [text] = channel.texts
    assert [turn.id for turn in after.turns] == ([before.turns[0].id] if repeatable else [])
    assert ("may have gone through" in text) != repeatable


async def test_a_restart_keeps_the_floor_and_a_pause(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(lambda turn: "Shall I book it?")) as channel:
        await channel.say("ada", "book a day off")
        await channel.hub.channels.change(GENERAL, paused=True)
    async with channel_with(tmp_path, helpdesk(), leave()) as channel:
        assert await channel.who("bob", "helpdesk: go") == ["hub"]
        await channel.hub.channels.change(GENERAL, paused=False)
        assert await channel.who("ada", "yes") == ["leave"]


async def test_a_bot_removed_from_the_config_loses_the_floor(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(lambda turn: "Shall I book it?")) as channel:
        await channel.say("ada", "book a day off")
    async with channel_with(tmp_path, helpdesk()) as channel:
        assert await channel.who("ada", "my vpn keeps disconnecting") == ["helpdesk"]


async def test_a_locked_database_acknowledges_nothing_and_the_retry_is_one_turn(tmp_path):
    async with channel_with(tmp_path, helpdesk()) as channel:
        await channel.say("bob", "helpdesk: first")
        with contextlib.closing(sqlite3.connect(tmp_path / "hub.db")) as other:
            other.execute("begin immediate")
            with pytest.raises(StoreUnavailable):
                await channel.send("ada", "helpdesk: go", id="retried")
        assert await channel.who("ada", "helpdesk: go", id="retried") == ["helpdesk"]


async def test_a_database_that_fails_during_recovery_only_delays_it(tmp_path, latch, monkeypatch):
    async with channel_with(tmp_path, helpdesk(lambda turn: latch.hold())) as channel:
        await channel.send("ada", "helpdesk: go")
        await until(latch.reached.is_set)
        await channel.send("ada", "helpdesk: next")
        await channel.send("ada", "help", id="withdrawn", to_hub=True)
        await channel.hub.inbox.delete(GENERAL, "withdrawn")
    async with running_hub(tmp_path, bots=[desk := helpdesk()]) as hub:
        store = hub.store
        explain = store.explain

        async def fail_once(*_):
            monkeypatch.setattr(store, "explain", explain)
            raise StoreUnavailable("too many connections")

        monkeypatch.setattr(store, "explain", fail_once)
        channel = Channel(hub)
        await hub.settle()
    assert speakers(channel.posts.values()) == ["hub", "helpdesk"]
    assert [turn.text for turn in desk.turns] == ["next"]


async def test_a_message_that_is_overtaken_and_read_with_its_threads_start_still_gets_its_turn(tmp_path):
    async with channel_with(tmp_path, desk := helpdesk()) as channel:
        delayed = Message(
            replace(GENERAL, thread="root"),
            "late",
            Author("bob", "bob"),
            Content("helpdesk: one"),
            time.time(),
        )
        channel.older = [delayed]
        await channel.say("ada", "helpdesk: two", thread="root")
        await channel.hub.inbox.receive(delayed)
        await channel.hub.settle()
    assert [turn.text for turn in desk.turns] == ["two", "one"]
