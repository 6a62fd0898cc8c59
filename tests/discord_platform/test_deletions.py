import asyncio
from unittest.mock import AsyncMock

import pytest

from orchestrator.platforms.discord import deletions, events
from tests.discord_platform.wiring import Recorder, connected, place_of


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(deletions, "BETWEEN_REQUESTS_SECONDS", 0)


async def missing(inbox, channel, messages):
    return [id async for id in inbox.platform.missing(place_of(channel), [each.id for each in messages])]


async def test_a_check_that_outlives_its_connection_ends_quietly(discord, general, alice, caplog):
    said = [alice.say(general, "x")]
    async with connected(discord, Recorder(discord, general)) as inbox:
        platform = inbox.platform
    assert not [id async for id in platform.missing(place_of(general), [said[0].id])]
    assert "for deletions failed" not in caplog.text


async def test_deletions_anywhere_take_one_request_for_an_unknown_thread(discord, general, alice):
    other = discord.channel("other")
    thread = discord.thread(other)
    said = [alice.say(where, "x") for where in (other, thread) for _ in range(5)]
    discord.archive(thread)
    async with connected(discord, Recorder(discord, general)) as inbox:
        discord.requests.clear()
        for message in said:
            discord.delete(message)
        await discord.until(lambda: len(inbox.deleted) == len(said))
        assert set(inbox.deleted) == {(place_of(each.channel), each.id) for each in said}
        discord.delete_thread(thread)
        discord.delete_channel(other)
        await discord.until(lambda: len(inbox.deleted_places) == 2)
    assert inbox.deleted_places == [place_of(thread), place_of(other)]
    assert [call.route for call in discord.requests] == ["get_channel"]


async def test_no_edit_or_deletion_is_dropped_in_a_flood(discord, general, inbox, alice, monkeypatch):
    said = [alice.say(general, "old") for _ in range(20)]
    await inbox.heard(said[-1])
    monkeypatch.setattr(events, "MAX_QUEUED", 2)
    release, edit = asyncio.Event(), inbox.inbox.edit

    async def slowly(message):
        await release.wait()
        await edit(message)

    inbox.inbox.edit = slowly
    for edited, deleted in zip(said[:10], said[10:], strict=True):
        discord.edit(edited, "new")
        discord.delete(deleted)
    await inbox.heard(alice.say(discord.dm(alice), "after all of those"))
    release.set()
    await discord.until(lambda: len(inbox.deleted) == 10)
    assert [(m.id, m.text) for m in inbox.edited] == [(each.id, "new") for each in said[:10]]


async def test_the_check_skips_stretches_that_it_was_not_asked_about(discord, inbox, alice):
    other = discord.channel("other")
    said = [alice.say(other, "x") for _ in range(600)]
    gone = [said[0], said[101], said[599]]
    discord.delete(*gone)
    discord.requests.clear()
    assert await missing(inbox, other, said[:150] + said[590:]) == [each.id for each in gone]
    assert len(discord.statuses("list_messages")) == 3


@pytest.mark.parametrize("denied", ["read_message_history", "view_channel"])
async def test_what_is_hidden_is_not_missing(discord, general, inbox, alice, denied):
    said = alice.say(general, "x")
    discord.deny(general, denied)
    assert await missing(inbox, general, [said]) == []


@pytest.mark.parametrize("status", [500, 401, 404, None])
async def test_a_failure_vouches_for_nothing(discord, inbox, alice, status):
    said = alice.say(other := discord.channel("other"), "x")
    discord.fail("list_messages", status, times=2)
    assert await missing(inbox, other, [said]) == []


async def test_a_deleted_thread_takes_only_what_was_inside_it(discord, general, inbox, alice):
    root = alice.say(general, "root")
    inside = alice.say(thread := discord.thread(root), "inside")
    assert await missing(inbox, thread, [root, inside]) == []
    discord.delete_thread(thread)
    assert await missing(inbox, thread, [root, inside]) == [inside.id]
    discord.delete_channel(general)
    assert await missing(inbox, thread, [root, inside]) == [root.id, inside.id]
    assert await missing(inbox, general, [root]) == [root.id]


async def test_forum_posts_and_direct_messages_are_checked(discord, inbox, alice):
    first = discord.forum_post(discord.channel("help", forum=True), alice, "kept")
    for kept in first, alice.say(discord.dm(alice), "kept"):
        discord.delete(gone := alice.say(kept.channel, "gone"))
        assert await missing(inbox, kept.channel, [kept, gone]) == [gone.id]


async def test_the_check_passes_on_missed_edits_where_the_hub_listens(discord, general, alice):
    thread, other = discord.thread(general), discord.channel("other")
    said = [alice.say(where, "a password", ago=500) for where in (other, general, thread)]
    for message in said:
        discord.edit(message, f"see <#{other.id}>")
    discord.archive(thread)
    async with connected(discord, Recorder(discord, general)) as inbox:
        for message in said:
            assert await missing(inbox, message.channel, [message]) == []
        await discord.until(lambda: len(inbox.edited) == 2)
    assert [(m.id, m.text) for m in inbox.edited] == [(each.id, "see #other") for each in said[1:]]


async def test_the_check_leaves_most_of_a_rate_limit(discord, inbox, alice):
    other = discord.channel("other")
    said = [alice.say(other, "x") for _ in range(500)]
    discord.limited, discord.rate_limit = {"list_messages"}, (6, 3600)
    discord.requests.clear()
    assert await missing(inbox, other, said) == []
    assert discord.statuses("list_messages") == [200, 200]


async def test_what_a_gap_no_longer_lists_is_erased_and_live_messages_do_not_wait(discord, general, alice):
    seen, kept, gone = (alice.say(general, text, ago=ago) for text, ago in zip("abc", (3, 2, 1), strict=True))
    discord.delete(gone)
    recorder, release = Recorder(discord, general, last_seen=[seen]), asyncio.Event()
    recorder.logged = AsyncMock(return_value=[(place_of(general), each.id) for each in (kept, gone)])
    delete = recorder.delete

    async def slowly(place, message_id):
        await release.wait()
        await delete(place, message_id)

    recorder.delete = slowly
    async with connected(discord, recorder) as inbox:
        await inbox.heard(alice.say(general, "live"))
        release.set()
        await discord.until(lambda: inbox.deleted)
    assert inbox.deleted == [(place_of(general), gone.id)]
