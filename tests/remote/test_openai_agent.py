"""Streams, files and quotes through the `openai` connector."""

import asyncio
import base64

import pytest
from aiohttp import web

from bots import BotError, Quote
from tests.harness import until
from tests.remote.servers import attached, completion, endpoint, remote, streamed, take, turn_of


def chunk(finish_reason=None, **delta):
    return {"model": "small", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def refusal(status, message):
    return web.json_response({"error": {"message": message}}, status=status)


async def test_an_answer_grows_once_reasoning_has_come_in_its_own_field():
    thought, go_on = asyncio.Event(), asyncio.Event()
    chunks = [
        {"choices": []},
        chunk(role="assistant", content=None),
        chunk(reasoning_content="private"),
        thought,
        chunk(content="remote: It is "),
        go_on,
        chunk(content="DNS."),
        chunk("stop"),
        {"choices": [], "usage": {}},
    ]
    async with endpoint(streamed(chunks)) as server, remote("openai", server.url) as bot:
        running = asyncio.create_task(bot.handle(turn := turn_of("why?")))
        await until(lambda: turn.draft)
        assert (turn.draft.text, turn.draft.progress) == ("", "Thinking…")
        thought.set()
        await until(lambda: turn.draft.text)
        assert (turn.draft.text, turn.draft.progress) == ("It is", "")
        go_on.set()
        turn.say(await running)
    assert turn.messages == ["It is DNS."] and server.bodies[0]["stream"]


async def test_a_stop_hangs_up():
    chunks = [chunk(content="Once upon"), asyncio.Event()]
    async with endpoint(streamed(chunks)) as server, remote("openai", server.url, stream=True) as bot:
        running = asyncio.create_task(bot.handle(turn := turn_of("a story")))
        await until(lambda: turn.draft)
        running.cancel()
        await until(lambda: server.requests[0].transport is None)


async def test_an_error_in_the_stream_fails_the_turn():
    chunks = [chunk(content="Half"), {"error": {"code": 502}}]
    async with endpoint(streamed(chunks)) as server, remote("openai", server.url) as bot:
        with pytest.raises(BotError, match="the model failed"):
            await take(bot, "why?")
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("message", "asked"), [("stream is unsupported", [True, False, False]), ("no", [True, False] * 2)]
)
async def test_a_server_that_refuses_streams_gives_whole_answers(message, asked):
    def answer(body):
        return refusal(400, message) if body["stream"] else completion("Yes.")

    async with endpoint(answer) as server, remote("openai", server.url) as bot:
        assert [(await take(bot, "why?")).messages for _ in range(2)] == [["Yes."]] * 2
    assert [body["stream"] for body in server.bodies] == asked


async def test_images_are_parts_and_text_files_and_quotes_are_inline(tmp_path):
    files = [
        attached(tmp_path, "shot.png", b"\x89PNG", "image/png"),
        attached(tmp_path, "big.log", b"first\n" + b"." * 9000 + b"\nlast"),
        attached(tmp_path, "small.txt", "caf\u00e9".encode(), "text/plain"),
        attached(tmp_path, "a.zip", b"PK\0\0"),
    ]
    async with endpoint(completion("ok")) as server, remote("openai", server.url, inline_bytes=300) as bot:
        turn = await take(bot, "see", attachments=files, quotes=[Quote("Bo", "it is down")])
    text, image = server.bodies[0]["messages"][-1]["content"]
    assert image["image_url"]["url"] == "data:image/png;base64," + base64.b64encode(b"\x89PNG").decode()
    for expected in (
        "from Bo",
        "> it is down",
        "> first",
        "left out",
        "> last",
        "> café",
        "attachment: a.zip",
    ):
        assert expected in text["text"]
    assert len(text["text"]) < 600 and str(tmp_path) not in str(server.bodies)
    assert turn.messages[0].endswith("\n\nok") and bot.reads_files


async def test_the_person_is_told_which_files_the_model_was_not_given(tmp_path):
    files = [
        attached(tmp_path, "win.log", "ERROR disk full".encode("utf-16"), "text/plain"),
        attached(tmp_path, "r.pdf", b"%PDF-1.4", "application/pdf"),
        attached(tmp_path, "unix.log", b"ERROR disk full", "text/plain"),
    ]
    async with endpoint(completion("Which disk?")) as server, remote("openai", server.url) as bot:
        turn = await take(bot, "see", attachments=files)
    assert "not given `win.log`, `r.pdf`. " in turn.messages[0] and "UTF-8" in turn.messages[0]
    assert turn.question == "Which disk?"


@pytest.mark.parametrize(
    ("status", "message"), [(400, "invalid content"), (500, "image input is not supported")]
)
async def test_a_model_that_refuses_images_still_answers_and_the_person_is_told(tmp_path, status, message):
    def answer(body):
        plain = isinstance(body["messages"][-1]["content"], str)
        return completion("What does it say?") if plain else refusal(status, message)

    async with endpoint(answer) as server, remote("openai", server.url) as bot:
        turn = await take(bot, "see", attachments=[attached(tmp_path, "a.png", b"x", "image/png")])
    assert "did not take your image" in turn.messages[0] and turn.question == "What does it say?"
    assert [body["stream"] for body in server.bodies] == [True, True]


async def test_a_failure_that_may_have_had_an_effect_is_not_tried_without_images(tmp_path):
    async with endpoint(lambda _: refusal(500, "oops")) as server, remote("openai", server.url) as bot:
        with pytest.raises(BotError, match="500"):
            await take(bot, "see", attachments=[attached(tmp_path, "a.png", b"x", "image/png")])
    assert len(server.bodies) == 1
