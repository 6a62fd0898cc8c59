"""Long gaps, crashes within them, and direct messages, through the real client libraries and a real hub."""

import asyncio
import math
import sqlite3
import time
from contextlib import closing

import pytest

from orchestrator.platforms.slack import events, pacing
from orchestrator.store.outages import StoreUnavailable
from tests.delivery.conftest import hotel_bot
from tests.harness import rows, running_hub, until
from tests.store.revisions import as_of_revision

DIRECT = "[hub]\ndirect_messages = true"
only_slack = pytest.mark.parametrize("chat", ["slack"], indirect=True)


async def after_downtime(scene, config=""):
    """Leaves a hub that was enabled hours ago, and has been down since."""
    async with scene.running(hotel_bot(), config=config):
        pass
    scene.backdate_enabling(20_000)


def chatter(scene, count, *, ago=10_000, thread=""):
    """A message a second, from that long ago."""
    return [
        scene.chat.write(scene.ben, f"line {n}", scene.general, thread, ago=ago - n) for n in range(count)
    ]


def all_logged(scene, messages):
    return {said.id for said in messages} <= {
        row["id"] for row in rows(scene.folder, "select id from messages")
    }


def hold_history(slack, after):
    """Slack answers that many calls for history, and then keeps them waiting."""
    held = []

    def count(method):
        if method == "conversations.history" and len(slack.calls[method]) >= after and not held:
            held.append(slack.hold(method))

    slack.on_call = count
    return held


async def test_a_long_gap_is_read_whole(chat, scene):
    await after_downtime(scene)
    missed = chatter(scene, 1250)
    missed += chatter(scene, 250, ago=5000, thread=chat.thread_on(missed[0]))
    missed.append(chat.write(scene.ana, "hotel: recent", scene.general))
    async with scene.running(hotel_bot()):
        await until(lambda: all_logged(scene, missed) and scene.heard)
    assert scene.heard == ["recent"]


@only_slack
async def test_answers_do_not_wait_for_a_long_gap_and_a_crash_leaves_no_hole(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 600)
    await after_downtime(scene)
    chat.server.page_size = 10
    missed = chatter(scene, 200)
    chat.write(scene.ana, "hotel: recent", scene.general)
    held = hold_history(chat.server, after=len(chat.server.calls["conversations.history"]) + 10)
    async with scene.running(bot := hotel_bot()):
        await until(lambda: held and scene.heard and all_logged(scene, missed[-80:]))
        await scene.ask("hotel: live")
    assert scene.heard == ["recent", "live"]
    # What was stored later but said earlier has not pushed the latest lines out.
    assert [said.text for said in bot.turns[-1].history if said.speaker == "Ben"][-1] == "line 199"
    assert not scene.logged(missed[0])

    held[0].set()
    async with scene.running(hotel_bot()):
        await until(lambda: all_logged(scene, missed) and not rows(scene.folder, "select * from gaps"))
    assert scene.heard == ["recent", "live"]


@only_slack
async def test_a_live_message_that_overtakes_a_gap_does_not_hide_it_after_a_crash(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 0.01)
    await after_downtime(scene)
    missed = chatter(scene, 3)
    release = chat.server.hold("conversations.history")
    for _ in range(2):
        async with scene.running(hotel_bot()):
            await scene.ask("hotel: live")
    release.set()
    async with scene.running(hotel_bot()):
        await until(lambda: all_logged(scene, missed))


@only_slack
@pytest.mark.parametrize("method", ["conversations.history", "conversations.replies"])
@pytest.mark.parametrize("fault", [{"retry_after": 0}, {"error": "invalid_cursor"}, {"status": 503}])
async def test_a_long_gap_outlasts_a_fault_half_way(chat, scene, monkeypatch, method, fault):
    monkeypatch.setattr(pacing, "COURTESY_SECONDS", 0)
    await after_downtime(scene)
    slack, missed = chat.server, chatter(scene, 50)
    missed += chatter(scene, 50, ago=5000, thread=missed[0].id)
    slack.page_size, calls = 5, slack.calls[method]
    calls.clear()
    slack.on_call = lambda called: called == method and len(calls) == 8 and slack.fail(method, **fault)
    async with scene.running(hotel_bot()):
        await until(lambda: all_logged(scene, missed))
    assert len(calls) <= 13


@only_slack
async def test_what_is_changed_during_a_long_gap_ends_up_right(chat, scene):
    await after_downtime(scene)
    chat.server.page_size = 5
    missed = chatter(scene, 60)
    held = hold_history(chat.server, after=len(chat.server.calls["conversations.history"]) + 8)
    async with scene.running(hotel_bot()):
        await until(lambda: held and scene.logged(missed[-1]))
        for said in missed[0], missed[-1]:
            await chat.edit(said, "changed")
        await chat.delete(missed[-2])
        held[0].set()
        await until(lambda: all_logged(scene, missed) and not rows(scene.folder, "select * from gaps"))
    assert [scene.logged(missed[n])["text"] for n in (0, 1, -2, -1)] == ["changed", "line 1", "", "changed"]


@only_slack
async def test_slack_finds_direct_conversations_that_began_while_the_hub_was_down(chat, scene):
    await after_downtime(scene, DIRECT)
    chat.server.page_size = 1
    ana, ben = chat.direct(scene.ana), chat.direct(scene.ben)
    too_early = chat.write(scene.ana, "hotel: before they were turned on", ana, ago=30_000)
    old = chat.write(scene.ana, "hotel: old", ana, ago=4000)
    chat.write(scene.ben, "hotel: recent", ben)
    async with scene.running(hotel_bot(), config=DIRECT):
        await until(lambda: scene.logged(old) and scene.heard)
    assert scene.heard == ["recent"]
    assert not scene.logged(too_early)


@only_slack
async def test_direct_conversations_are_not_listed_unless_they_are_turned_on(chat, scene):
    async with scene.running(hotel_bot()):
        await scene.pause()
    assert not chat.server.calls["users.conversations"]


async def test_a_direct_conversation_that_is_not_listed_is_read_at_its_next_message(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 600)
    await after_downtime(scene, DIRECT)
    if chat.name == "slack":
        chat.server.fail("users.conversations", error="missing_scope", times=math.inf)
    direct = chat.direct(scene.ana)
    too_early = chat.write(scene.ana, "before they were turned on", direct, ago=30_000)
    missed = chat.write(scene.ana, "hotel: old", direct, ago=4000)
    async with scene.running(hotel_bot(), config=DIRECT):
        live = await scene.ask("hotel: live", channel=direct)
        await until(lambda: scene.logged(missed))
    assert scene.logged(missed)["seq"] < scene.logged(live)["seq"]
    assert not scene.logged(too_early)


@pytest.mark.parametrize("by", ["restart", "reload"])
async def test_what_was_sent_while_direct_messages_were_off_is_never_read(chat, scene, by):
    direct = chat.direct(scene.ana)
    async with scene.running(hotel_bot(), config=DIRECT):
        await scene.ask("hotel: before", channel=direct)
        if by == "reload":
            (scene.folder / "config.toml").write_text("")
            await scene.hub.reload()
    if by == "restart":
        async with scene.running(hotel_bot()):
            hub = scene.hub.hub
            await hub.channels.note_listening(await hub.store.listening())  # as `run` does
    private = chat.write(scene.ana, "hotel: in between", direct)
    await asyncio.sleep(0.01)  # Discord's ids tell the time to a millisecond
    async with scene.running(hotel_bot(), config=DIRECT):
        await scene.ask("hotel: after", channel=direct)
    assert not scene.logged(private)


async def test_what_retention_dropped_stays_gone_when_the_log_is_kept_for_longer(chat, scene):
    await after_downtime(scene, DIRECT)
    direct = chat.direct(scene.ana)
    async with scene.running(hotel_bot(), config=DIRECT):
        await scene.dealt_with(dropped := chat.say(scene.ana, "my secret", direct, ago=10_000))
    async with running_hub(scene.folder, bots=[hotel_bot()], config=DIRECT) as hub:
        assert await hub.eraser.expire(time.time() - 5000)
    kept = chat.write(scene.ana, "hotel: old", direct, ago=4000)
    async with scene.running(hotel_bot(), config=DIRECT):
        await scene.ask("hotel: live", channel=direct)
        await until(lambda: scene.logged(kept))
    assert not scene.logged(dropped)


@only_slack
async def test_a_long_gap_that_slack_refuses_half_way_loses_nothing(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 600)
    await after_downtime(scene)
    slack, missed = chat.server, chatter(scene, 30, ago=15_000) + chatter(scene, 30)
    slack.page_size, calls = 5, slack.calls[method := "conversations.history"]

    def refuse_the_rest(called):
        if called == method and sum(bool(call.get("cursor")) for call in calls) == 2:
            slack.fail(method, error="invalid_auth", times=math.inf)

    slack.on_call = refuse_the_rest
    async with scene.running(hotel_bot()):
        await until(lambda: scene.logged(missed[-1]))
        await scene.pause()
    assert not scene.logged(missed[0])
    slack.on_call = lambda _: None
    slack.fail(method, times=0)
    async with scene.running(hotel_bot()):
        await until(lambda: all_logged(scene, missed) and not rows(scene.folder, "select * from gaps"))


@only_slack
async def test_a_direct_message_that_meets_an_outage_does_not_hide_those_before_it(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 600)
    monkeypatch.setattr("tests.loopback.slack_server.ACK_SECONDS", 600)  # so no retry comes
    await after_downtime(scene, DIRECT)
    chat.server.fail("users.conversations", error="missing_scope", times=math.inf)
    missed = chat.write(scene.ana, "hotel: old", direct := chat.direct(scene.ana), ago=4000)

    async def fail_once(place, since):
        if place.direct:
            del scene.hub.inbox.logged
            raise StoreUnavailable("the database is gone")
        return await scene.hub.inbox.logged(place, since)

    async with scene.running(hotel_bot(), config=DIRECT):
        scene.hub.inbox.logged = fail_once
        await scene.ask("hotel: live", channel=direct)
        await until(lambda: scene.logged(missed))


@only_slack
async def test_a_deletion_holds_while_both_an_old_and_a_new_gap_are_read(chat, scene, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 0)
    await after_downtime(scene)
    slack, missed = chat.server, chatter(scene, 40)
    slack.page_size, calls = 5, slack.calls["conversations.history"]
    held, storing, go_on = hold_history(slack, after=len(calls) + 6), asyncio.Event(), asyncio.Event()

    async def slow_with_the_oldest(message):
        if message.id == missed[0].id:
            storing.set()
            await go_on.wait()
        await receive(message)

    async with scene.running(hotel_bot()):
        receive, scene.hub.inbox.receive = scene.hub.inbox.receive, slow_with_the_oldest
        (await until(lambda: held))[0].set()
        await storing.wait()
        slack.page_size, release, before = 999, slack.hold("conversations.history"), len(calls)
        await slack.refresh_socket()
        await until(lambda: scene.general in [call["channel"] for call in calls[before:]])
        await chat.delete(missed[0])
        release.set()
        monkeypatch.setattr(events, "HOLD_SECONDS", 600)
        await scene.pause()  # which waits for the new gap
        go_on.set()
        await until(lambda: scene.logged(missed[0]) and not rows(scene.folder, "select * from gaps"))
    assert scene.logged(missed[0])["text"] == ""


@only_slack
@pytest.mark.parametrize("restart", [False, True])
async def test_the_rest_of_a_gap_brings_back_nothing_of_someone_who_was_forgotten(chat, scene, restart):
    await after_downtime(scene)
    chat.server.page_size = 5
    oldest, missed = chat.write(scene.ana, "hotel: old", scene.general, ago=11_000), chatter(scene, 60)
    held = hold_history(chat.server, after=len(chat.server.calls["conversations.history"]) + 8)

    async def read_the_rest():
        held[0].set()
        await until(lambda: scene.logged(oldest))
        assert scene.logged(await scene.ask("hotel: back again", person=scene.ben))

    async with scene.running(hotel_bot()):
        await until(lambda: held and all_logged(scene, missed[-35:]))
        await scene.hub.settle()
        assert "has erased" in await chat.command(scene.ben, scene.general, "forget-me")
        if not restart:
            await read_the_rest()
    if restart:
        async with scene.running(hotel_bot()):
            await read_the_rest()
    assert not rows(scene.folder, "select * from messages where text like 'line%'")


async def test_direct_messages_sent_during_an_upgrade_are_read(chat, scene):
    direct = chat.direct(scene.ana)
    async with scene.running(hotel_bot(), config=DIRECT):
        await scene.ask("hotel: before", channel=direct)
    as_of_revision(scene.folder / "hub.db", "0004")
    with closing(sqlite3.connect(scene.folder / "hub.db")) as database:
        database.executescript("delete from listening where channel = 'direct'")
    await asyncio.sleep(0.01)  # Discord's ids tell the time to a millisecond
    missed = chat.write(scene.ana, "hotel: meanwhile", direct)
    await asyncio.sleep(0.01)
    async with scene.running(hotel_bot(), config=DIRECT):
        await until(lambda: scene.logged(missed))
