"""The platform's time is shifted, which to the hub is its own clock being wrong the other way."""

import sqlite3
import time
from contextlib import closing

import pytest

from tests.delivery.conftest import Scene, hotel_bot
from tests.harness import rows, until
from tests.loopback.chats import DiscordChat, SlackChat
from tests.loopback.discord_server import DiscordServer
from tests.loopback.slack_server import SlackServer

YEAR = 365 * 86_400


@pytest.fixture(params=[120, 360, YEAR, -7200], ids="{} s ahead".format)
def ahead(request):
    return request.param


@pytest.fixture(params=["discord", "slack"])
async def scene(request, ahead, tmp_path):
    server, kind = (DiscordServer, DiscordChat) if request.param == "discord" else (SlackServer, SlackChat)
    async with server(shift=-ahead) as running:
        scene = Scene(kind(running), tmp_path)
        scene.upkeep = True
        yield scene


async def test_it_answers_keeps_its_log_and_catches_up(scene, ahead):
    chat, config = scene.chat, "[hub]\nretention_days = 90"
    too_early = chat.write(scene.ana, "hotel: before it was enabled", scene.general, ago=60)
    async with scene.running(hotel_bot(), config=config):
        await scene.ask("hotel: one")
        await chat.command(scene.ben, scene.general, "forget-me")
        await scene.ask("hotel: two", scene.ben)
    missed = chat.write(scene.ana, "hotel: three", scene.general)
    async with scene.running(hotel_bot(), config=config):
        await scene.dealt_with(missed)
    assert scene.heard == ["one", "two", "three"] and not scene.logged(too_early)
    times = [row["at"] for row in rows(scene.folder, "select at from messages where text != ''")]
    assert times == pytest.approx([time.time() - ahead] * 6, abs=100)


@pytest.mark.parametrize("ahead", [0])
async def test_times_that_a_wrong_clock_stored_are_distrusted(scene):
    async with scene.running(hotel_bot()):
        await scene.ask("hotel: one")
        await scene.chat.command(scene.ben, scene.general, "forget-me")
    with closing(sqlite3.connect(scene.folder / "hub.db")) as database, database:
        database.execute("update listening set since = since + ?", [YEAR])
        database.execute("update erasures set at = at + ?", [YEAR])
    async with scene.running(hotel_bot()):
        await scene.ask("hotel: two", scene.ben)
        await until(lambda: not rows(scene.folder, "select * from erasures where at > ?", time.time()))
    missed = scene.chat.write(scene.ana, "hotel: three", scene.general)
    async with scene.running(hotel_bot()):
        await scene.dealt_with(missed)
    assert scene.heard == ["one", "two", "three"]
