"""The `n8n` connector against servers that answer as n8n does. A script runs it against n8n itself."""

import contextlib
import json
from types import SimpleNamespace

import pytest
from aiohttp import WSMsgType, test_utils, web

from bots.bot import Failure
from bots.content import Quote
from bots.remote.n8n_answers import UNSHOWN
from bots.remote.narration import SILENT
from tests.remote.servers import attached, endpoint, remote, streamed, take, turn_of


def piece(kind, content=None, node="AI Agent"):
    return {"type": kind, "content": content, "metadata": {"nodeName": node, "itemIndex": 0}}


def spoke(*texts):
    return [piece("begin"), *(piece("item", text) for text in texts), piece("end")]


def stream(*pieces):
    return streamed(pieces, "application/json")


def page(text):
    return lambda _: web.Response(text=text, content_type="text/html")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"output": "<think>Hm.</think>Hello.", "secret": 1}, ["Hello."]),
        ([{"text": "One."}, {"message": "Two."}], ["One.", "Two."]),
        ({"output": {"a": 1}}, ['```json\n{\n  "a": 1\n}\n```']),
        ({"rows": ["private"]}, [UNSHOWN]),
        ({"output": "NO_REPLY"}, []),
        (page("Plain\n\nwords."), ["Plain\n\nwords."]),
        (stream(), [SILENT]),
        (
            stream({"type": "keepalive"}, *spoke("One", "."), *spoke(), *spoke('{"output": "Two."}')),
            ["One.", "Two."],
        ),
        (stream(piece("error", "x", "Tool"), *spoke("It went on.")), ["It went on."]),
    ],
)
async def test_what_is_said(answer, said):
    async with endpoint(answer) as server, remote("n8n", server.url) as bot:
        assert (await take(bot, "hello")).messages == said


@pytest.mark.parametrize("answer", [stream(*spoke("So"), piece("error", "zanzibar")), page("<html>zanzibar")])
async def test_a_failure_holds_nothing_that_it_sent(answer):
    async with endpoint(answer) as server, remote("n8n", server.url) as bot:
        with pytest.raises(Failure) as failure:
            await take(bot, "hello")
    assert "zanzibar" not in str(failure.value) and not failure.value.harmless


@pytest.mark.parametrize("opening", [["<thi", "nk>"], []])
async def test_an_answer_grows_without_its_reasoning(opening):
    answer, drafts = stream(*spoke(*opening, "zanzibar</th", "ink>", "It is ", "fixed.")), []
    async with endpoint(answer) as server, remote("n8n", server.url) as bot:
        for turn in (turn_of("one"), turn_of("two")):
            turn.on_draft = lambda turn=turn: drafts.append(turn.draft)
            await bot.handle(turn)
    assert {draft.text for draft in drafts if draft} == {"", "It is", "It is fixed."}
    assert drafts[0].progress == "AI Agent…" and "zanzibar" not in repr(drafts)


async def test_it_sends_the_session_quotes_and_a_password():
    async with (
        endpoint({"output": "Ok."}) as server,
        remote("n8n", server.url, {"KEY": "hub:pw"}, api_key_env="KEY") as bot,
    ):
        await bot.check()
        await take(bot, "see?", quotes=[Quote("Bo", "oops")])
    checked, sent = server.bodies
    assert checked["action"] == "loadPreviousSession" and "chatInput" not in checked
    assert sent["sessionId"] == "c1" and sent["chatInput"].endswith("> oops")
    assert server.requests[1].headers["Authorization"] == "Basic aHViOnB3"


@contextlib.asynccontextmanager
async def n8n(chat, socket=None):
    app = web.Application()
    app.router.add_post("/n8n/webhook/1/chat", chat)
    app.router.add_get("/n8n/chat", socket or chat)
    async with (
        test_utils.TestServer(app) as server,
        remote("n8n", str(server.make_url("/n8n/webhook/1/chat"))) as bot,
    ):
        yield bot


async def test_a_file_goes_in_and_comes_out(tmp_path):
    async def chat(request):
        form = await request.post()
        assert form["chatInput"].endswith("> a,b") and json.loads(form["metadata"])["person"]["name"] == "Ada"
        headers = {"Content-Disposition": 'attachment; filename="out.txt"'}
        return web.Response(body=form["files"].file.read(), content_type="text/plain", headers=headers)

    async with n8n(chat) as bot:
        turn = await take(bot, "", attachments=[attached(tmp_path, "in.csv", b"a,b", "text/csv")])
    assert [(file.name, await file.read()) for file in turn.replies[0].attachments] == [("out.txt", b"a,b")]


async def test_only_files_have_a_type_since_n8n_goes_by_that(tmp_path):
    async def chat(request):
        typed = [part.name async for part in await request.multipart() if "Content-Type" in part.headers]
        return web.json_response({"output": " ".join(typed)})

    async with n8n(chat) as bot:
        turn = await take(bot, "see", attachments=[attached(tmp_path, "a.png", b"\0", "image/png")])
    assert turn.messages == ["files"]


async def test_a_version_that_refuses_uploads_still_answers(tmp_path):
    async def chat(request):
        return web.json_response(
            {"output": "Ok."}, status=422 if "multipart" in request.content_type else 200
        )

    async with n8n(chat) as bot:
        turn = await take(bot, "see", attachments=[attached(tmp_path, "a.png", b"\0", "image/png")])
    assert turn.messages[0] == "Ok." and "did not take your file" in turn.messages[1]


async def started(_):
    return web.json_response({"executionStarted": True, "executionId": "7", "resumeToken": "t"})


async def test_respond_to_chat_asks_and_takes_the_reply_on_a_new_connection():
    execution = SimpleNamespace(greeted=False, over=False)

    async def socket(request):
        assert (request.query["executionId"], request.query["token"]) == ("7", "t")
        await (ws := web.WebSocketResponse()).prepare(request)
        await ws.send_str("n8n|heartbeat")
        if execution.over:
            execution.over = execution.greeted = False
            return ws
        buttons = {
            "type": "with-buttons",
            "text": "One moment.",
            "buttons": [{"link": "https://example.com/yes"}],
        }
        for text in [json.dumps(buttons), "n8n|continue"] * (not execution.greeted) + ["Name the day."]:
            await ws.send_str(text)
        execution.greeted = True
        async for frame in ws:
            if frame.data != "n8n|heartbeat-ack":
                execution.over = True
                await ws.send_str(f"Booked: {frame.json()['chatInput']}")
                await ws.send_str("n8n|continue")
                await ws.send_frame(b"", WSMsgType.CLOSE)  # with no code
        return ws

    async with n8n(started, socket) as bot:
        first = await take(bot, "book")
        second = await take(bot, "Friday", state=dict(first.state))
        late = await take(bot, "Monday", state=dict(first.state))
    assert first.question == "Name the day." and "example.com" not in first.messages[0]
    assert second.messages == ["Booked: Friday"] and "waiting" not in second.state
    assert late.messages == first.messages


@pytest.mark.parametrize("fault", ["dropped", "refused", "redirected"])
async def test_a_socket_that_ends_badly_is_a_failure(fault):
    calls = []

    async def socket(request):
        calls.append(request)
        if fault == "redirected":
            raise web.HTTPFound("/n8n/chat")
        await (ws := web.WebSocketResponse()).prepare(request)
        await ws.send_str("n8n|heartbeat" if fault == "dropped" else "zanzibar")
        if fault == "dropped":
            await ws.receive()
            request.transport.abort()
        return ws

    async with n8n(started, socket) as bot:
        with pytest.raises(Failure):
            await bot.handle(turn := turn_of("book"))
    assert len(calls) == 1 and not turn.messages
