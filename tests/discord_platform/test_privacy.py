"""Which places are direct, who can read a place, and reaching those who cannot."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from orchestrator.hub.ports import PostRefused
from orchestrator.setup.discord import check_discord
from orchestrator.setup.findings import Findings
from orchestrator.turns.messages import Place
from tests.discord_platform.test_outbound import post
from tests.discord_platform.wiring import Recorder, connected, environment, place_of
from tests.harness import rows, running_hub
from tests.office import leave

DIRECT = "[hub]\ndirect_messages = true"


def read(discord):
    return {call.ids["channel"] for call in discord.requests if call.route == "list_messages"}


async def test_a_private_answer_does_not_open_a_channel(discord, general, alice, tmp_path):
    secret, direct = discord.channel("secret"), discord.dm(alice)
    async with (
        running_hub(tmp_path, bots=[leave()], channels=[general.id], config=DIRECT) as hub,
        connected(discord, hub),
    ):
        await discord.until(lambda: discord.commands)
        for where in secret, discord.thread(secret):
            alice.say(where, "leave: book Monday")
            await alice.command(where, "bots").text()
        alice.say(direct, "leave: book Friday")
        assert (await discord.next_post()).channel is direct
    assert read(discord) <= {general.id, direct.id}
    assert {row["channel"] for row in rows(tmp_path, "select channel from messages")} == {direct.id}


async def test_an_event_without_a_server_is_placed_where_discord_says(discord, general, alice):
    secret = discord.channel("secret")
    archived = discord.thread(secret)
    discord.archive(archived)
    async with connected(discord, Recorder(discord, general)) as inbox:
        for where in secret, archived, general:
            said = discord.write(alice.say(where, "hello"))
            discord.gateway.dispatch("MESSAGE_CREATE", said.payload())
            discord.gateway.dispatch("MESSAGE_UPDATE", said.payload())
        await inbox.heard(alice.say(discord.dm(alice), "psst"))
        await discord.until(lambda: inbox.edited)
    assert {m.place for m in inbox.received + inbox.edited} == {
        place_of(general),
        place_of(discord.dm(alice)),
    }


async def test_a_direct_message_outlasts_a_failed_look_up(discord, inbox, alice):
    discord.fail("get_channel", 503)
    alice.say(discord.dm(alice), "one")
    assert await inbox.texts_until(alice.say(discord.dm(alice), "two")) == ["one", "two"]


async def test_commands_are_refused_in_other_peoples_conversations(discord, general, alice, bob, tmp_path):
    async with (
        running_hub(tmp_path, bots=[leave()], channels=[general.id], config=DIRECT) as hub,
        connected(discord, hub),
    ):
        await discord.until(lambda: discord.commands)
        for people in (alice, bob), (alice, bob, discord.person("Cy")):
            asked = alice.command(discord.conversation(*people), "ask", bot="leave", text="book Monday")
            assert "works only in its servers" in await asked.text()
        assert "leave" in await alice.command(discord.dm(alice), "bots").text()
    assert not rows(tmp_path, "select * from messages")


async def test_a_channel_logged_as_direct_is_neither_read_nor_answered(discord, general, alice):
    secret, recorder = discord.channel("secret"), Recorder(discord, general)
    wrong = Place("discord", "", secret.id, direct=True)
    recorder.cursors = [(wrong, alice.say(secret, "logged").id)]
    missed = alice.say(secret, "missed")
    async with connected(discord, recorder) as inbox:
        assert await inbox.texts_until(alice.say(discord.dm(alice), "psst")) == ["psst"]
        with pytest.raises(PostRefused, match="not a direct conversation"):
            await inbox.platform.post(post(wrong))
        assert not [id async for id in inbox.platform.missing(wrong, [missed.id])]
    assert secret.id not in read(discord)


async def test_doctor_names_channels_logged_as_direct_and_the_skew(discord, general, alice, tmp_path):
    thread, path = discord.thread(general), tmp_path / "old.db"
    discord.archive(thread)
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("CREATE TABLE messages (platform, channel, direct)")
        logged = [(each.id,) for each in (general, thread, discord.dm(alice))]
        file.executemany("INSERT INTO messages VALUES ('discord', ?, 1)", logged)
    discord.shift, findings = -360, Findings()
    await check_discord(environment(discord, floorkeeper_database_url=f"sqlite:///{path}"), [], findings)
    skew, *wrong = (each.message for each in findings.all if each.status != "ok")
    assert "6 minutes ahead" in skew
    assert [each.split("db erase --channel ")[1] for each in wrong] == [general.id, thread.id]


async def test_readers(discord, general, alice, bob):
    staff, private = discord.channel("staff"), discord.thread(general, private=True)
    staff.hidden_from, private.members = {bob.id}, {bob.id}
    async with connected(discord, Recorder(discord, general)) as inbox:
        for place, expected in (
            (place_of(general), [alice, bob]),
            (place_of(staff), [alice]),
            (replace(place_of(staff), thread=discord.snowflake()), [alice]),
            (place_of(private), [bob]),
            (place_of(discord.dm(alice)), [alice]),
        ):
            found = await inbox.platform.readers(place, ["U0SLACK", "404", alice.id, bob.id])
            assert found == [person.id for person in expected]


async def test_telling_someone_happens_once_and_says_whether_it_did(discord, inbox, alice, bob):
    bob.takes_direct_messages = False
    discord.fail("create_message", 429, retry_after=0.01)
    told = [await inbox.platform.tell("", id, f"@everyone {bob.mention}") for id in (alice.id, bob.id, "U0X")]
    assert told == [True, False, False]
    assert [(each.channel, each.pinged) for each in discord.posts] == [(discord.dm(alice), set())]
    discord.fail("create_message", 500, accepted=True)
    assert not await inbox.platform.tell("", alice.id, "again")
    assert len(discord.posts) == 2
