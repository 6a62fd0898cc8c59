"""Bots with their own accounts ask for the floor, and any bot sends later messages, over real HTTP."""

import asyncio
import contextlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bots import BotError
from bots.floor import FloorClient
from orchestrator.hub import floor
from orchestrator.web.floor_api import floor_routes
from tests.harness import GENERAL, channel_with, rows, speakers, until
from tests.office import Fixed, leave

CONFIG = """
[bots.dice]
kind = "floor"
accounts = ["U-DICE"]
description = "Rolls dice."
examples = ["roll a d20", "roll two dice", "throw a die for me"]
[bots.weather]
kind = "floor"
accounts = ["U-WEATHER"]
description = "Gives weather forecasts."
examples = ["will it rain tomorrow?", "what's the weather in Oslo?", "forecast for the weekend"]
"""
KEYS = ("dice", "weather", "leave")


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    for key in KEYS:
        monkeypatch.setenv(f"FLOORKEEPER_TOKEN_{key.upper()}", f"{key}-0123456789abcdef")


@pytest.fixture
async def room(tmp_path):
    async with room_with(tmp_path, leave()) as channel:
        yield channel


@contextlib.asynccontextmanager
async def room_with(tmp_path, hr, config="", **options):
    """The channel, with a client for each bot as an attribute."""
    async with contextlib.AsyncExitStack() as stack:
        channel = await stack.enter_async_context(
            channel_with(tmp_path, hr, config=CONFIG + config, **options)
        )
        app = web.Application()
        app.add_routes(floor_routes(channel.hub))
        channel.url = str((await stack.enter_async_context(TestServer(app))).make_url(""))
        for key in KEYS:
            setattr(channel, key, client := FloorClient(channel.url, f"{key}-0123456789abcdef"))
            stack.push_async_callback(client.close)
        channel.turns = hr.turns
        yield channel


def both_ask(room, message):
    return asyncio.gather(*(bot.claim("test", "general", message) for bot in (room.dice, room.weather)))


async def test_one_gets_a_yes_even_asking_early_and_its_answer_holds_the_floor(room, tmp_path):
    early = both_ask(room, "m")
    await asyncio.sleep(0.05)
    await room.send("ada", "is it going to rain on Saturday?", id="m")
    assert [verdict.granted for verdict in await early] == [False, True]
    assert [verdict.granted for verdict in await both_ask(room, "m")] == [False, True]
    await room.say("U-WEATHER", "In which town?", role="app")
    await room.send("ada", "Leeds", id="n")
    assert [verdict.granted for verdict in await both_ask(room, "n")] == [False, True]
    await room.say("U-WEATHER", "Rain all day.", role="app")
    assert room.posts == {}
    assert rows(tmp_path, "select text from replies") == [
        {"text": "In which town?"},
        {"text": "Rain all day."},
    ]
    assert rows(tmp_path, "select 1 from decisions where rule = 'without-floor'") == []


async def test_nobody_gets_a_yes_for_small_talk_or_a_hosted_bots_request(room):
    await room.say("ada", "@bob shall we get lunch?", id="chat")
    assert await room.who("ada", "leave: book Friday", id="hosted") == ["leave"]
    for message in ("chat", "hosted"):
        assert not any(verdict.granted for verdict in await both_ask(room, message))
    assert "does not listen" in (await room.dice.claim("test", "secret", "m")).reason


async def test_a_mention_of_its_account_addresses_it_and_a_probes_grant_carries_the_words(room, tmp_path):
    await room.say("ada", "@Dicey are you a bot?", id="m", people=("U-DICE",))
    verdict, other = await both_ask(room, "m")
    assert (verdict.granted, verdict.level, verdict.say, other.granted) == (
        True,
        "green",
        "Yes, I'm a bot.",
        False,
    )
    await room.say("U-DICE", verdict.say, role="app")
    assert room.posts == {}
    assert rows(tmp_path, "select status, reason from replies") == [
        {"status": "posted", "reason": "given to the bot to post itself"}
    ]
    assert rows(tmp_path, "select person from messages where role = 'bot'") == [{"person": "ada"}]


async def test_a_post_without_the_floor_is_logged_and_starts_no_turn(room, tmp_path):
    assert await room.who("U-DICE", "@leave book me a day off", role="app") == []
    assert rows(tmp_path, "select reason from decisions") == [
        {"reason": "dice posted this without the floor"}
    ]


async def test_a_bot_that_declines_or_never_asks_leaves_a_notice(room, monkeypatch):
    await room.send("ada", "dice: roll", id="m")
    await room.dice.claim("test", "general", "m")
    await room.dice.decline("test", "general", "m")
    await until(lambda: room.texts == ["dice can't help with that."])
    monkeypatch.setattr(floor, "ASK_SECONDS", 0.05)
    assert await room.who("ada", "dice: roll", id="n") == ["hub"]
    assert not (await room.dice.claim("test", "general", "n")).granted


async def test_it_is_not_handed_a_turn(tmp_path):
    async with room_with(tmp_path, leave(lambda turn: turn.hand_off("dice"))) as room:
        assert await room.who("ada", "leave: book Friday", id="m") == ["hub"]
        assert not (await room.dice.claim("test", "general", "m")).granted
    assert rows(tmp_path, "select reason from turns") == [
        {"reason": "its hand-off to dice was refused: that bot keeps its own account"}
    ]


@pytest.mark.parametrize(
    "predicted", [Fixed("leave", runner_up="dice"), Fixed("dice", unsure=True, runner_up="leave")]
)
async def test_it_is_no_second_choice(tmp_path, predicted):
    config = "[hub]\nfallback = 'leave'"
    async with room_with(tmp_path, leave(lambda turn: None), config, predictor=predicted) as room:
        await room.say("ada", "pick a day for me")
    assert rows(tmp_path, "select bot, outcome from turns") == [{"bot": "leave", "outcome": "declined"}]


@pytest.mark.parametrize("likeliest", ["dice", "leave"])
async def test_it_is_in_no_race(tmp_path, likeliest):
    config, predicted = "[hub]\nrules = 'scenario-a'", Fixed(likeliest, scores={likeliest: 0.9})
    async with room_with(tmp_path, leave(), config, predictor=predicted) as room:
        await room.send("ada", "pick a day for me", id="m")
        assert [verdict.granted for verdict in await both_ask(room, "m")] == [likeliest == "dice", False]
        await room.dice.decline("test", "general", "m")
        await room.hub.settle()
    assert rows(tmp_path, "select bot from turns") == [{"bot": likeliest}]


async def test_each_line_is_a_turn_of_its_own_which_cannot_be_stopped(tmp_path):
    async with room_with(tmp_path, leave(), predictor=Fixed("dice", off_topic=True)) as room:
        await asyncio.gather(*(room.send("ada", "dice: roll", id=id) for id in "mn"))
        assert (await room.dice.claim("test", "general", "m")).granted
        await room.send("ada", "stop")
        await room.send("U-DICE", "A 4.", role="app")
        assert (await room.dice.claim("test", "general", "n")).granted
        await room.dice.decline("test", "general", "n")
        await until(lambda: room.texts == ["dice can't help with that."])
    outcomes = rows(tmp_path, "select outcome from turns order by started_at limit 2")
    assert outcomes == [{"outcome": "answered"}, {"outcome": "declined"}]


async def test_a_later_message_passes_the_gate_once(room):
    await room.say("ada", "leave: book Friday", thread="t")
    turn = room.turns[0].id
    for _ in range(2):
        assert (await room.leave.send("Approved.", turn=turn, request_id="approval")).granted
    post = room.posts[room.last_post_id]
    assert (post.text, post.to.name, post.place.thread) == ("Approved.", "ada", "t")
    assert (await room.dice.send("Game night!", platform="test", channel="general")).granted
    assert not (await room.dice.send("Psst", platform="test", channel="secret")).granted
    await room.hub.channels.change(GENERAL, paused=True)
    assert (await room.leave.send("Revoked.", turn=turn)).reason == "the channel is paused"
    assert speakers(room.posts.values()) == ["leave", "leave", "dice"]


async def test_a_token_serves_its_own_bot_only(room):
    await room.say("ada", "leave: book Friday")
    with pytest.raises(BotError, match="no turn with that id"):
        await room.dice.send("Approved.", turn=room.turns[0].id)
    with pytest.raises(BotError, match="Give the `turn`"):
        await room.dice.send("Hello")
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback((stranger := FloorClient(room.url, "wrong-0123456789abcdef")).close)
        with pytest.raises(BotError, match="own token"):
            await stranger.claim("test", "general", "m")
