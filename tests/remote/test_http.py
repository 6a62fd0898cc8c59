import asyncio
import contextlib
import time
from dataclasses import fields

import aiohttp
import pytest
from aiohttp import web

from bots import Act, Attachment, BotError, Choice, Colleague, HandOff, Said, Turn
from bots.remote import protocol
from bots.remote.server import MAX_REQUEST_BYTES, serving
from tests.harness import make_bot, until
from tests.remote.servers import SECRET, endpoint, remote, take, turn_of


@contextlib.asynccontextmanager
async def served(handler=None, **attributes):
    code = make_bot("desk", "Helps.", ["help me"], handler, **attributes)
    async with serving(code, SECRET, "127.0.0.1", 0) as url, remote("http", url) as bot:
        yield code, bot


def signed(secret, body):
    now = str(int(time.time()))
    return {protocol.TIMESTAMP: now, protocol.SIGNATURE: protocol.signature(secret, now, body)}


async def status_of(bot, body, headers):
    async with (
        aiohttp.ClientSession() as session,
        session.post(bot.settings.url, data=body, headers=headers) as r,
    ):
        await r.read()
        return r.status


def test_every_field_that_a_bot_is_told_crosses_the_wire():
    hubs_own = {"on_message", "on_draft", "folder"}
    assert {field.name for field in fields(Turn) if field.init} - hubs_own == set(protocol.Told.model_fields)


async def test_a_turn_crosses_in_both_directions():
    def handler(turn):
        turn.say("One.")
        turn.ask("Pick a day.", after="Two.", choices=["Monday", Choice("Friday", "fri")])
        turn.act("ELICIT", "day")
        turn.hand_off("taxi", "a cab")
        turn.state = {"day": None}
        turn.shared["area"] = "Østre 🏠"
        turn.memory.clear()

    told = {
        "norm": "permission",
        "addressed": True,
        "attachments": (Attachment("a.png", "image/png", "https://files.example/a.png"),),
        "chosen": "yes",
        "handed_from": "host",
        "candidates": ("taxi",),
        "history": (Said("Bo", "person", "hi"),),
        "colleagues": {"taxi": Colleague("Taxi", "Cabs.")},
    }
    async with served(handler) as (code, bot):
        turn = await take(bot, "book", shared={"people": 2}, memory={"old": 1}, **told)
    (got,) = code.turns
    assert {name: getattr(got, name) for name in told} == told
    assert (got.id, got.text, got.person, got.now) == (turn.id, "book", turn.person, turn.now)
    assert (turn.messages, turn.question) == (["One.", "Two. Pick a day."], "Pick a day.")
    assert [each.choices for each in turn.replies] == [
        (),
        (Choice("Monday", "Monday"), Choice("Friday", "fri")),
    ]
    assert (turn.acts, turn.handing_off) == ([Act("ELICIT", "day")], HandOff("taxi", "a cab"))
    assert (turn.state, turn.shared, turn.memory) == ({"day": None}, {"people": 2, "area": "Østre 🏠"}, {})


async def test_a_served_bot_describes_itself_hears_and_declines():
    heard = []

    async def hear(self, turn):
        heard.append(turn.text)

    async with served(lambda _: None, hear=hear, display_name="Desk", aliases=("it",)) as (code, bot):
        await bot.describe()
        await bot.check()
        await bot.hear(turn_of("lunch?", norm="prohibition"))
        assert (heard, code.turns) == (["lunch?"], [])
        assert (await take(bot, "help")).declined
    assert (bot.description, bot.examples, bot.display_name, bot.aliases) == (
        "Helps.",
        ["help me"],
        "Desk",
        ["it"],
    )


async def test_on_it_arrives_before_the_result():
    go_on = asyncio.Event()

    async def handler(turn):
        turn.state["started"] = True
        turn.say("On it.")
        await go_on.wait()
        return "Booked."

    async with served(handler) as (_, bot):
        running = asyncio.create_task(bot.handle(turn := turn_of("book")))
        await until(lambda: turn.messages)
        assert (turn.messages, turn.state) == (["On it."], {"started": True})
        go_on.set()
        await running
    assert turn.messages == ["On it.", "Booked."]


async def test_cancelling_the_turn_cancels_the_served_handler():
    ended = []

    async def handler(turn):
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(turn)

    async with served(handler) as (code, bot):
        running = asyncio.create_task(take(bot, "book"))
        await until(lambda: code.turns)
        running.cancel()
        await until(lambda: ended)


def raises(error):
    def handler(turn):
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "logged", "harmless"),
    [
        (raises(KeyError("password")), "KeyError", False),
        (raises(SystemExit()), "SystemExit", False),
        (raises(BotError("no database", harmless=True)), "no database", True),
        (lambda turn: turn.state.update(days={1, 2}), "TypeError", False),
        (lambda turn: [turn.say("again") for _ in range(99)], "RunawayTurn", False),
    ],
)
async def test_a_failing_bot_fails_its_turn_and_goes_on_serving(handler, logged, harmless, caplog):
    async with served(handler) as (_, bot):
        with pytest.raises(BotError, match="it reported an error") as failure:
            await take(bot, "book")
        await bot.check()
    assert failure.value.harmless == harmless and logged in caplog.text


async def test_a_turn_never_runs_twice():
    async with served() as (code, bot):
        both = await asyncio.gather(*(take(bot, "pay", id="same") for _ in range(2)), return_exceptions=True)
    (refusal,) = [outcome for outcome in both if isinstance(outcome, BotError)]
    assert len(code.turns) == 1 and "already been taken" in refusal.quoted and not refusal.harmless


async def test_only_a_fresh_request_with_the_right_signature_is_taken():
    body, now = protocol.request("turn", "desk", turn_of("pay")).whole, int(time.time())

    def signed_at(moment):
        return {
            protocol.TIMESTAMP: str(moment),
            protocol.SIGNATURE: protocol.signature(SECRET, str(moment), body),
        }

    async with served() as (code, bot):
        assert await status_of(bot, body, {}) == 401
        assert await status_of(bot, body, signed("another secret", body)) == 401
        assert await status_of(bot, body + b" ", signed(SECRET, body)) == 401
        assert await status_of(bot, body, signed_at(now - 900) | {protocol.TIMESTAMP: str(now)}) == 401
        for moment in (now - 900, now + 900, now - 5):  # the last is from before this server started
            assert await status_of(bot, body, signed_at(moment)) == 400
        for bad in (b"{", b'{"version": 2}', protocol.request("turn", "desk").whole):
            assert await status_of(bot, bad, signed(SECRET, bad)) == 400
        assert await status_of(bot, stream_of(MAX_REQUEST_BYTES + 1), signed_at(now)) == 413
        assert not code.turns
        headers = signed(SECRET, body)
        assert [await status_of(bot, body, headers) for _ in range(2)] == [200, 409]


async def stream_of(size):
    yield b" " * size


@pytest.mark.parametrize(
    ("answer", "messages", "question"),
    [
        (
            {"messages": ["Hi.", {"text": "Which?", "choices": ["A"]}], "unknown": 1},
            ["Hi.", "Which?"],
            "Which?",
        ),
        ({"messages": ["Anything else?"], "question": ""}, ["Anything else?"], ""),
        ({}, [], ""),
        (lambda _: web.Response(status=204), [], ""),
    ],
)
async def test_a_bot_in_another_language_answers_with_plain_json(answer, messages, question):
    async with endpoint(answer) as server, remote("http", server.url) as bot:
        turn = await take(bot, "hello", state={"kept": 1})
    assert (turn.messages, turn.question, turn.state) == (messages, question, {"kept": 1})
