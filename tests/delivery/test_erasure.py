"""A word is planted, and then looked for in every file while the hub is still running."""

import asyncio
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from tests.delivery.conftest import hotel_bot
from tests.harness import rows, until


@pytest.fixture(autouse=True)
def upkeep(scene):
    scene.upkeep = True


def keeper(turn):
    """It quotes what it hears, asks about it, and keeps it everywhere that it can."""
    turn.state["heard"] = turn.shared["heard"] = [*turn.state.get("heard", []), turn.text]
    turn.memory["bookings"] = [*turn.memory.get("bookings", []), {"for": turn.text, "reference": "HT-1"}]
    turn.ask(f"Shall I book {turn.text}?", choices=[f"Yes, {turn.text}", "No"])


def on_disk(scene, word):
    return any(word.encode() in path.read_bytes() for path in scene.folder.rglob("*") if path.is_file())


async def gone(scene, word):
    await until(lambda: not on_disk(scene, word))


async def test_a_deleted_message_goes_with_its_answers_and_every_copy(chat, scene):
    async with scene.running(bot := hotel_bot(keeper)):
        await scene.ask("hotel: the badger suite", scene.ben)
        said = await scene.ask("hotel: the zebra suite")
        assert on_disk(scene, "zebra")
        await chat.delete(said)
        await gone(scene, "zebra")
        await scene.ask("hotel: another room")
        turn = bot.turns[-1]
        assert "zebra" not in repr((turn.history, turn.state, turn.shared, turn.memory))
        assert turn.memory["bookings"][0]["reference"] == "HT-1" and on_disk(scene, "badger")


async def test_an_answer_that_comes_after_the_deletion_is_posted_and_not_kept(chat, scene):
    reached, release = threading.Event(), threading.Event()

    async def slow(turn):
        reached.set()
        await asyncio.to_thread(release.wait, 30)
        keeper(turn)

    async with scene.running(hotel_bot(slow)):
        said = chat.say(scene.ana, "hotel: the zebra suite", scene.general)
        await until(reached.is_set)
        await chat.delete(said)
        await until(lambda: scene.logged(said)["deleted_at"])
        release.set()
        await until(lambda: chat.posts)
        await scene.hub.settle()
        await gone(scene, "zebra")


async def test_the_answer_to_several_lines_goes_with_any_of_them(chat, scene):
    release = threading.Event()

    async def slow(turn):
        await asyncio.to_thread(release.wait, 30)
        return f"Heard: {turn.text}"

    async with scene.running(bot := hotel_bot(slow)):
        chat.say(scene.ana, "hotel: a room", scene.general)
        await until(lambda: bot.turns)
        lines = [chat.say(scene.ana, f"hotel: {text}", scene.general) for text in ("for two", "with a zebra")]
        await until(lambda: lines[-1].id in scene.hub.taken)
        release.set()
        await scene.hub.settle()
        assert scene.heard[-1] == "for two\nwith a zebra"
        await chat.delete(lines[-1])
        await gone(scene, "zebra")
        assert scene.logged(lines[0])["text"]


async def test_the_old_words_of_an_edited_message_go(chat, scene):
    async with scene.running(hotel_bot()):
        await chat.edit(await scene.ask(f"{chat.mention(scene.ben)} my password is zebra"), "never mind")
        await gone(scene, "zebra")


async def test_a_deletion_counts_in_a_channel_that_has_been_disabled(chat, scene):
    async with scene.running(hotel_bot(keeper), config=f'[hub]\noperators = ["{scene.ben}"]'):
        said = await scene.ask("hotel: the zebra suite")
        assert "disabled" in await chat.command(scene.ben, scene.general, "disable")
        await chat.delete(said)
        await gone(scene, "zebra")


async def test_an_old_message_that_was_deleted_during_downtime_is_found(chat, scene):
    async with scene.running(hotel_bot()):
        kept, old = (
            chat.say(scene.ana, text, scene.general, ago=ago)
            for text, ago in [("badger", 9e4), ("zebra", 8e4)]
        )
        await scene.dealt_with(old)
        await scene.ask("hotel: a room")
    await chat.delete(old)
    async with scene.running(hotel_bot()):
        await gone(scene, "zebra")
        assert scene.logged(kept)["text"] == "badger"
        assert rows(scene.folder, "select * from messages where text = 'Heard: a room'")


@pytest.mark.parametrize("chat", ["discord"], indirect=True)
@pytest.mark.parametrize("whole_channel", [False, True])
async def test_a_deleted_thread_or_channel_takes_its_messages_along(chat, scene, whole_channel):
    async with scene.running(hotel_bot(keeper)):
        await scene.ask("hotel: the okapi suite", channel=scene.other)
        thread = chat.thread_on(await scene.ask("hotel: the badger suite", scene.ben))
        await scene.dealt_with(chat.say(scene.ana, "hotel: the zebra suite", scene.general, thread))
        chat.server.delete_channel(chat.server.channels[scene.general if whole_channel else thread])
        await gone(scene, "zebra")
        await until(lambda: on_disk(scene, "badger") != whole_channel)
        assert on_disk(scene, "okapi")


async def test_beside_a_reader_forgetting_says_so_holds_nobody_up_and_finishes_later(chat, scene):
    async with scene.running(hotel_bot(keeper)):
        await scene.ask("hotel: the zebra suite")
        with closing(sqlite3.connect(scene.folder / "hub.db", isolation_level=None)) as reader:
            reader.execute("begin")
            reader.execute("select count(*) from messages").fetchall()
            assert "as soon as it has finished" in await chat.command(scene.ana, scene.general, "forget-me")
            await scene.ask("hotel: a room", scene.ben, scene.other)
        await gone(scene, "zebra")


async def test_retention_reaches_a_conversation_that_is_still_going_on(chat, scene):
    async with scene.running(hotel_bot(keeper)):
        await scene.dealt_with(chat.say(scene.ana, "hotel: the zebra suite", scene.general, ago=250))
        await scene.ask("hotel: the badger suite")
    async with scene.running(hotel_bot(), config=f"[hub]\nretention_days = {200 / 86_400}"):
        await gone(scene, "zebra")
        assert rows(scene.folder, "select * from conversations where state like '%badger%'")


async def test_what_an_earlier_release_left_of_a_deleted_message_goes(chat, scene):
    async with scene.running(hotel_bot()):
        said = await scene.ask("hotel: the zebra suite")
    with closing(sqlite3.connect(scene.folder / "hub.db")) as database, database:
        database.execute("pragma secure_delete = on")
        database.execute("update messages set text = '', deleted_at = ? where id = ?", [time.time(), said.id])
    async with scene.running(hotel_bot()):
        await gone(scene, "zebra")
