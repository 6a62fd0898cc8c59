import asyncio
import math
from unittest.mock import AsyncMock

import pytest

from bots.content import Content
from orchestrator.platforms.slack import events, names, transport
from orchestrator.platforms.slack.api import open_api
from orchestrator.runtime.clock import Clock
from orchestrator.turns.messages import Author, Message, Place
from tests.loopback import slack_server
from tests.loopback.slack_server import (
    BOT_TOKEN,
    CHANNEL,
    DIRECT,
    HUB_BOT,
    HUB_USER,
    OTHER_CHANNEL,
    PRIVATE_CHANNEL,
    TEAM,
    until,
)
from tests.slack_platform.serving import RecordingInbox, serving

HERE = Place("slack", TEAM, CHANNEL)


async def test_a_message_is_translated(slack, inbox, ana, ben):
    ts = await slack.say(ana, f"<@{HUB_USER}> a *B&amp;B* for <@{ben}>")
    assert inbox.messages == [
        Message(
            HERE, ts, Author(ana, "Ana"), Content("a **B&B** for @Ben"), float(ts), people=(ben,), to_hub=True
        )
    ]


async def test_places(slack, inbox, ana):
    root = await slack.say(ana, "root")
    await slack.say(ana, "reply", thread=root, subtype="thread_broadcast")
    await slack.edit(root, "root, which now has a thread_ts")
    await slack.say(ana, "psst", channel=DIRECT)
    assert [(message.place, message.reply_to) for message in inbox.messages] == [
        (HERE, None),
        (Place("slack", TEAM, CHANNEL, root), None),
        (Place("slack", TEAM, DIRECT, direct=True), None),
    ]
    assert (inbox.edits[0].place, inbox.edits[0].id) == (HERE, root)


async def test_a_guest_in_a_shared_channel_is_in_the_installations_workspace(slack, inbox, ana):
    event = slack.write(ana, "hello", team="T0GUEST")
    await slack.deliver(event, is_ext_shared_channel=True, authorizations=[{"team_id": "T0GUEST"}])
    assert inbox.messages[0].place == HERE


async def test_the_same_app_in_another_workspace_is_not_heard(slack, inbox, ana):
    event = slack.write(ana, "hello", channel=DIRECT, team="T0AWAY")
    assert (await slack.deliver(event, authorizations=[{"team_id": "T0AWAY"}])).acked
    assert not inbox.messages


async def test_what_is_not_speech_is_acknowledged_and_dropped(slack, mode, ana):
    inbox = RecordingInbox()
    async with serving(inbox, slack, mode):
        await slack.say(ana, "Ana has joined", subtype="channel_join")
        await slack.say(ana, "pinned a message", subtype="pinned_item")
        await slack.say(ana, "", subtype="file_share", files=[{"name": "hotel.pdf"}])
        await slack.say(None, "an echo", subtype="bot_message", bot_id=HUB_BOT, username="Hotel")
        await slack.say(HUB_USER, "a notice", bot_id=HUB_BOT)
        await slack.say(ana, "not enabled", channel=OTHER_CHANNEL)
        await slack.deliver({"type": "reaction_added", "user": ana})
        await slack.deliver({"type": "channel_created", "channel": {"id": "C0NEW"}})
    assert all(each.acked for each in slack.deliveries)
    assert not inbox.messages
    assert not slack.calls["users.info"]


async def test_a_forward_brings_only_its_comment(slack, inbox, ana):
    await slack.say(ana, "look", attachments=[{"is_share": True, "text": f"<@{HUB_USER}> book it"}])
    assert [(message.text, message.to_hub) for message in inbox.messages] == [("look", False)]


async def test_other_programs_are_apps(slack, inbox):
    await slack.say("U0CI", "build failed", bot_id="B0CI", bot_profile={"name": "CI"})
    await slack.say(
        None, "", subtype="bot_message", bot_id="B0P", username="Pager", attachments=[{"text": "down"}]
    )
    await slack.say("USLACKBOT", "Reminder: book a hotel")
    assert [(message.author, message.text) for message in inbox.messages] == [
        (Author("U0CI", "CI", "app"), "build failed"),
        (Author("B0P", "Pager", "app"), "down"),
        (Author("USLACKBOT", "USLACKBOT", "app"), "Reminder: book a hotel"),
    ]


async def test_deleting_a_root_that_has_replies_is_a_delete(slack, inbox, ana):
    root = await slack.say(ana, "root")
    reply = await slack.say(ana, "reply", thread=root)
    await slack.delete(root)
    await slack.delete(reply)
    assert inbox.deletes == [(HERE, root), (Place("slack", TEAM, CHANNEL, root), reply)]
    assert not inbox.edits


async def test_no_acknowledgement_until_the_message_is_stored(slack, mode, ana, monkeypatch):
    monkeypatch.setattr(slack_server, "ACK_SECONDS", 0.5)
    inbox = RecordingInbox()
    async with serving(inbox, slack, mode):
        await slack.say(ana, "hello")
        inbox.failures = 1
        sent = await slack.deliver(slack.write(ana, "hello"))
    assert sent.acked and sent.attempts > 1
    assert set(inbox.texts) == {"hello"}


@pytest.mark.parametrize("forgery", [{"secret": "wrong"}, {"age": 600}, {"age": -600}])
async def test_a_bad_or_stale_signature_is_refused(slack, ana, caplog, forgery):
    inbox = RecordingInbox()
    async with serving(inbox, slack, "http"):
        status, _ = await slack.request(slack.callback(slack.write(ana, "hello")), **forgery)
    assert status == 401
    assert not inbox.messages
    assert "SLACK_SIGNING_SECRET" in caplog.text


async def test_a_malformed_request_is_refused(slack):
    async with serving(RecordingInbox(), slack, "http"):
        for body in (b"{", b"\xff", b"[1]"):
            assert (await slack.request(body, secret="wrong"))[0] in (400, 401)


async def test_a_hung_name_lookup_neither_delays_the_acknowledgement_nor_reorders(slack, inbox, ana, ben):
    await slack.say(ana, "known")
    slack.hold("users.info")
    texts = [f"first, for <@{ben}>", "second", "third"]
    deliveries = await asyncio.gather(*(slack.deliver(slack.write(ana, text)) for text in texts))
    assert [each.attempts for each in deliveries] == [1, 1, 1]
    assert inbox.texts == ["known", f"first, for @{ben}", "second", "third"]
    assert [call["user"] for call in slack.calls["users.info"]] == [ana, ben]


@pytest.mark.parametrize(
    "fault", [{"error": "unknown_method"}, {"status": 404}, {"body": "[]"}, {"body": "{"}]
)
async def test_a_failed_name_lookup_stops_nothing(slack, inbox, ana, fault):
    slack.fail("users.info", times=math.inf, **fault)
    await slack.say(ana, "hello", user_profile={"real_name": "Ana Lima"})
    await slack.say(ana, "again")
    assert [message.author.name for message in inbox.messages] == ["Ana Lima", ana]
    assert len(slack.calls["users.info"]) == 1


async def test_the_names_least_recently_used_are_forgotten(slack, ana, ben, monkeypatch):
    monkeypatch.setattr(names, "PATIENCE_SECONDS", 30)
    cy = slack.person("Cy")
    async with open_api(BOT_TOKEN, f"{slack.url}/api/", Clock()) as api:
        cache = names.Names(api, capacity=2)
        for user in (ana, ben, ana, cy):
            cache.ask([user], CHANNEL)
            await cache.wait([user])
    assert [cache.get(user) for user in (ana, ben, cy)] == ["Ana", None, "Cy"]


async def test_a_name_that_nobody_waits_for_any_more_is_not_asked_for(slack, monkeypatch):
    monkeypatch.setattr(names, "PATIENCE_SECONDS", 0.2)
    crowd, release = [slack.person("Someone") for _ in range(50)], slack.hold("users.info")
    async with open_api(BOT_TOKEN, f"{slack.url}/api/", Clock()) as api:
        cache, others = names.Names(api), asyncio.all_tasks()
        cache.ask(crowd, CHANNEL)
        lookups = asyncio.all_tasks() - others
        await asyncio.sleep(2 * names.PATIENCE_SECONDS)
        release.set()
        await asyncio.wait(lookups)
    assert len(slack.calls["users.info"]) <= names.MAX_AT_ONCE


async def test_catching_up_covers_pages_and_threads_before_any_live_message(slack, ana, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 30)
    monkeypatch.setattr(slack_server, "ACK_SECONDS", 30)
    slack.page_size = 2
    known = slack.write(ana, "known root", age=200_000)["ts"]
    quiet = slack.write(ana, "quiet root", age=1000)["ts"]
    old_reply = slack.write(ana, "old reply", thread=known)["ts"]
    last = slack.write(ana, "last seen")["ts"]
    slack.write(ana, "1", thread=known)
    fresh = slack.write(ana, "2")["ts"]
    slack.write(ana, "3", thread=fresh)
    slack.write(HUB_USER, "the hub's own", bot_id=HUB_BOT)
    slack.write(ana, "4", thread=quiet)
    slack.write(ana, "5")
    slack.write(ana, "joined", subtype="channel_join")
    disabled = Place("slack", TEAM, OTHER_CHANNEL)
    inbox = RecordingInbox(
        [(HERE, last), (Place("slack", TEAM, CHANNEL, known), old_reply), (disabled, last)]
    )
    inbox.since -= 5000
    async with serving(inbox, slack):
        await slack.say(ana, "live")
    assert inbox.texts == ["1", "2", "3", "4", "5", "live"]
    assert OTHER_CHANNEL not in {call["channel"] for call in slack.calls["conversations.history"]}


async def test_a_busy_day_before_the_gap_does_not_hide_it(slack, ana):
    slack.page_size = 2
    seen = [slack.write(ana, "earlier", age=2000 - number)["ts"] for number in range(20)]
    inbox = RecordingInbox([(HERE, seen[0]), (HERE, slack.write(ana, "last seen")["ts"])])
    slack.write(ana, "missed")
    async with serving(inbox, slack):
        await until(lambda: inbox.texts == ["missed"])


async def test_slow_history_holds_up_neither_the_start_nor_live_messages(slack, ana, monkeypatch):
    monkeypatch.setattr(events, "HOLD_SECONDS", 0.1)
    inbox = RecordingInbox([(HERE, slack.write(ana, "last seen")["ts"])])
    slack.write(ana, "missed")
    release = slack.hold("conversations.history")
    async with serving(inbox, slack):
        await slack.say(ana, "live")
        assert inbox.texts == ["live"]
        release.set()
        await until(lambda: "missed" in inbox.texts)


async def test_a_flood_past_the_bound_is_not_acknowledged_but_caught_up(slack, inbox, ana, monkeypatch):
    monkeypatch.setattr(events, "MAX_WAITING", 5)
    monkeypatch.setattr(slack_server, "ACK_SECONDS", 0.5)
    slack.retry_delays = ()
    store, release = inbox.receive, asyncio.Event()

    async def receive(message):
        if not message.place.direct:
            await release.wait()
        await store(message)

    await slack.say(ana, "before")
    inbox.receive = receive
    texts = [str(number) for number in range(50)]
    await asyncio.gather(*(slack.deliver(slack.write(ana, text)) for text in texts))
    await slack.say(ana, "elsewhere", channel=DIRECT)
    await until(lambda: "elsewhere" in inbox.texts)
    release.set()
    await until(lambda: len(inbox.texts) == 52)
    assert inbox.texts == ["before", "elsewhere", *texts]
    assert slack.calls["conversations.history"][-1]["channel"] == CHANNEL


async def test_catching_up_waits_out_a_rate_limit(slack, ana):
    inbox = RecordingInbox([(HERE, slack.write(ana, "last seen")["ts"])])
    slack.write(ana, "missed")
    slack.fail("conversations.history", retry_after=1)
    async with serving(inbox, slack):
        await until(lambda: inbox.texts == ["missed"])


async def test_a_server_with_no_history_still_delivers(slack, ana, caplog):
    slack.fail("conversations.history", error="unknown_method", times=math.inf)
    inbox = RecordingInbox([(HERE, slack.write(ana, "last seen")["ts"])])
    async with serving(inbox, slack):
        await slack.say(ana, "live")
        await until(lambda: "Could not catch up" in caplog.text)
    assert inbox.texts == ["live"]


async def test_an_empty_history_erases_nothing(slack, ana):
    root = slack.write(ana, "root", age=60)["ts"]
    reply = slack.write(ana, "reply", thread=root, age=50)["ts"]
    stored = [(HERE, root), (Place("slack", TEAM, CHANNEL, root), reply)]
    inbox = RecordingInbox(stored)
    inbox.since -= 5000
    inbox.logged, inbox.delete = AsyncMock(return_value=stored), AsyncMock()
    for method in "conversations.history", "conversations.replies":
        slack.fail(method, body='{"ok": true, "messages": []}')
    async with serving(inbox, slack):
        await until(lambda: slack.calls["conversations.replies"])
        await slack.say(ana, "live")
    inbox.delete.assert_not_called()


async def test_a_dead_socket_address_is_given_up_for_a_new_one(slack, inbox, ana, monkeypatch):
    await until(lambda: inbox.platform)
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.5)
    slack.fail("apps.connections.open", body=f'{{"ok": true, "url": "{slack.url}/link?ticket=expired"}}')
    await slack.refresh_socket()
    await slack.say(ana, "hello")
    assert "hello" in inbox.texts


async def test_channels_and_groups_are_named_but_a_private_channel_only_within_itself(
    slack, inbox, ana, monkeypatch
):
    monkeypatch.setattr(names, "PATIENCE_SECONDS", 30)
    slack.user_groups["S0OPS"] = "ops"
    inbox.enabled.append(PRIVATE_CHANNEL)
    text = f"<!subteam^S0OPS> <#{OTHER_CHANNEL}> <#{PRIVATE_CHANNEL}|board> <#G0UNSEEN|>"
    await slack.say(ana, text, channel=PRIVATE_CHANNEL)
    await slack.say(ana, text)
    assert inbox.texts == [f"@ops #random #{name} #unknown-channel" for name in ("board", "private-channel")]


async def test_events_that_slack_drops_for_their_number_are_caught_up_on(slack, ana, monkeypatch):
    monkeypatch.setattr("orchestrator.platforms.slack.service.DROPPING_SECONDS", 0)
    async with serving(inbox := RecordingInbox(), slack, "http"):
        await slack.say(ana, "delivered")
        slack.write(ana, "dropped")
        await slack.request({"type": "app_rate_limited", "team_id": TEAM, "minute_rate_limited": 1})
        await until(lambda: "dropped" in inbox.texts)
