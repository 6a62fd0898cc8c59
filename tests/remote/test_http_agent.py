"""Files, streams, stop, approvals and private replies through the HTTP protocol."""

import asyncio
import json
import os
import tracemalloc

import aiohttp
import pytest
from aiohttp import web

from bots import Approval, Attachment, BotError, File, Quote
from bots.remote import protocol
from orchestrator.turns.messages import Author
from tests.harness import GENERAL, channel_with, until
from tests.remote.servers import SECRET, attached, endpoint, remote, streamed, take, turn_of
from tests.remote.test_http import served, signed

LINES = "application/x-ndjson"


async def answered(answer, **fields):
    async with endpoint(answer) as server, remote("http", server.url) as bot:
        return await take(bot, "hello", **fields)


@pytest.mark.parametrize("size", [0, 7_000_000])
async def test_files_and_quotes_cross_in_both_directions(tmp_path, size):
    async def handler(turn):
        data = await turn.attachments[0].read()
        turn.say(files=[File("back.bin", data[::-1])])
        await asyncio.sleep(0)
        turn.say(turn.quotes[0].text, files=[File("a.txt", b"a"), File("b.txt", b"b")])

    file = attached(tmp_path, "a.bin", data := os.urandom(size))
    async with served(handler) as (code, bot):
        turn = await take(bot, "", attachments=[file], quotes=[Quote("Bo", "see")], folder=tmp_path / "out")
        await until(lambda: not code.turns[0].folder.exists())
    files = {file.name: await file.read() for reply in turn.replies for file in reply.attachments}
    assert files == {"back.bin": data[::-1], "a.txt": b"a", "b.txt": b"b"} and turn.messages == ["", "see"]
    assert len(list(turn.folder.iterdir())) == 3


async def test_the_hubs_memory_does_not_grow_with_a_file(tmp_path):
    async def echo_the_size(request):
        size = sum([len(chunk) async for chunk in request.content.iter_any()])
        await (response := web.StreamResponse(headers={"Content-Type": LINES})).prepare(request)
        for _ in range(100):
            await response.write(b'{"file_data": {"id": "1", "data": "%s"}}\n' % (b"A" * 280_000))
        await response.write(b'{"messages": [{"text": "%d", "files": [{"name": "a", "id": "1"}]}]}' % size)
        return response

    file = attached(tmp_path, "a.bin", bytes(21_000_000))
    await (runner := web.ServerRunner(web.Server(echo_the_size))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with remote("http", f"http://127.0.0.1:{runner.addresses[0][1]}", reads_files=True) as bot:
        tracemalloc.start()
        try:
            turn = await take(bot, "see", attachments=[file])
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            await runner.cleanup()
    assert int(turn.messages[0]) > 28_000_000 and turn.replies[0].attachments[0].size == 21_000_000
    assert peak < 6_000_000


@pytest.mark.parametrize("description", [lambda: {"description": "Old."}, lambda: web.Response(status=500)])
async def test_a_bot_that_has_not_asked_for_bytes_gets_none(tmp_path, description):
    def answer(body):
        return description() if body["type"] == "describe" else {"messages": ["ok"]}

    file = attached(tmp_path, "a.txt", b"abc", "text/plain")
    async with endpoint(answer) as server, remote("http", server.url) as bot:
        assert (await take(bot, "see", attachments=[file])).messages == ["ok"]
    told = {"name": "a.txt", "type": "text/plain", "url": file.url, "size": 3}
    assert server.bodies[-1]["turn"]["attachments"] == [told]


async def test_a_served_bot_streams_and_shows_progress():
    steps = asyncio.Queue()

    async def handler(turn):
        while step := await steps.get():
            step(turn)

    async def shows(step, text, progress):
        steps.put_nowait(step)
        await until(lambda: turn.draft and (turn.draft.text, turn.draft.progress) == (text, progress))

    async with served(handler) as (_, bot):
        running = asyncio.create_task(bot.handle(turn := turn_of("go")))
        await shows(lambda turn: turn.progress("Testing…"), "", "Testing…")
        await shows(lambda turn: turn.stream("All"), "All", "Testing…")
        await shows(lambda turn: turn.stream(" pass"), "All pass", "Testing…")
        await shows(lambda turn: turn.stream("Two fail", replace=True), "Two fail", "Testing…")
        await shows(lambda turn: (turn.say("Sorry."), turn.stream("Bye")), "Bye", "")
        steps.put_nowait(None)
        await running
    assert (turn.messages, turn.draft) == (["Two fail", "Sorry.", "Bye"], None)


@pytest.mark.parametrize("stopped", [True, False])
async def test_a_served_bot_learns_whether_it_was_stopped(stopped):
    ended = []

    async def handler(turn):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.02)
            ended.append(turn.stopped)

    async with served(handler) as (code, bot):
        running = asyncio.create_task(bot.handle(turn := turn_of("go")))
        await until(lambda: code.turns)
        turn.stopped = stopped
        running.cancel()
        await until(lambda: ended and running.done())
    assert ended == [stopped] and running.cancelled()


async def test_a_served_bot_asks_for_approval_and_hears_the_verdict():
    async def approved(self, turn):
        return f"Deployed {turn.approval.data} for {turn.approval.by}."

    async def denied(self, turn):
        return "Dropped."

    def handler(turn):
        turn.request_approval("Deploy v12", data="v12")

    async with served(handler, approved=approved, denied=denied) as (_, bot):
        assert (await take(bot, "deploy")).replies[0].approval == Approval("Deploy v12", "v12")
        await bot.approved(yes := turn_of("deploy", approval=Approval("Deploy v12", "v12", "U2")))
        await bot.denied(no := turn_of("deploy", approval=Approval("Deploy v12", "v12")))
    assert (yes.messages, no.messages) == (["Deployed v12 for U2."], ["Dropped."])


async def test_a_served_bots_private_reply_stays_private_even_with_an_older_hub():
    def handler(turn):
        turn.say("Your pay is 9.", private=True)
        return "I have told you."

    async with served(handler) as (_, bot), aiohttp.ClientSession() as session:
        assert [reply.private for reply in (await take(bot, "pay?")).replies] == [True, False]
        request = json.loads(protocol.request("turn", "desk", turn_of("pay?")).whole)
        del request["turn"]["private"]
        body = json.dumps(request).encode()
        async with session.post(bot.settings.url, data=body, headers=signed(SECRET, body)) as response:
            assert "Upgrade the hub" in (text := await response.text()) and "9" not in text


@pytest.mark.parametrize("field", ["ephemeral", "private"])
@pytest.mark.parametrize("value", [True, "false", 0, [], False, None])
async def test_only_false_and_null_make_a_reply_public(field, value):
    private = value is not False and value is not None
    whole = await answered({"messages": ["a", {"text": "b", field: False}], field: value})
    one = await answered({"messages": ["a", {"text": "b", field: value}, "c"]})
    assert [reply.private for reply in whole.replies] == [private, private]
    assert [reply.private for reply in one.replies] == [False, private, False]


async def test_a_plain_bot_streams_and_sends_a_small_file():
    lines = [
        *({"progress": f"Step {number}"} for number in range(20)),
        {"delta": "Here ", "ephemeral": True},
        {"delta": "it is."},
        {"messages": [{"files": [{"name": "a.txt", "data": "YWJj"}]}]},
    ]
    turn = await answered(streamed(lines, LINES))
    assert [(reply.text, reply.private) for reply in turn.replies] == [("Here it is.", True), ("", True)]
    assert await turn.replies[1].attachments[0].read() == b"abc"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"files": [{"name": "a", "data": "no!"}]}, "not in base64"),
        ({"files": [{"name": "a", "id": "7"}]}, "had not sent"),
        ({"approval": {"action": " "}}, "approval.action"),
        ({"txet": "hi"}, "needs text"),
    ],
)
async def test_a_bad_message_fails_with_its_cause(message, cause):
    with pytest.raises(BotError, match=cause):
        await answered({"messages": [message]})


async def test_an_unknown_field_is_logged_once(caplog):
    answer = {"messages": [{"text": "a", "blocks": []}], "hidden": True, "Ada said\nthis": 1}
    async with endpoint(answer) as server, remote("http", server.url) as bot:
        for _ in range(2):
            await take(bot, "hello")
    assert [caplog.text.count(word) for word in ("blocks", "hidden", "odd name", "Ada")] == [1, 1, 1, 0]


async def test_a_served_bot_behind_a_hub(tmp_path, monkeypatch):
    async def handler(turn):
        if turn.approval:
            turn.say(files=[File("back.txt", await turn.attachments[0].read())])
            turn.say("The key is 7.", private=True)
        else:
            turn.request_approval("Read the log")

    monkeypatch.setenv(protocol.SECRET_VARIABLE, SECRET)
    async with served(handler) as (_, bot):
        config = f"""
            [bots.desk]
            kind = "http"
            url = "{bot.settings.url}"
            description = "Helps."
            examples = ["help me"]
            approvers = ["olga"]
        """
        async with channel_with(tmp_path, config=config) as channel:
            channel.files["link"] = b"abc"
            await channel.say("ada", "desk: see", attachments=(Attachment("a.txt", "text/plain", "link"),))
            await channel.hub.inbox.press(GENERAL, channel.last_post_id, Author("olga", "olga"), 0)
            await channel.hub.settle()
    last = channel.shown[-1].content
    assert (channel.files["back.txt"], last.text, last.private) == (b"abc", "The key is 7.", True)
