"""Streams, files, stop and ADK's confirmations through the `a2a` connector."""

import asyncio

import pytest
from aiohttp import web

from bots import BotError
from tests.harness import until
from tests.remote.agent import agent_server
from tests.remote.servers import attached, endpoint, remote, streamed, take, turn_of

CARD = "/.well-known/agent-card.json"
STREAMING = {CARD: {"name": "Agent", "url": "/", "capabilities": {"streaming": True}}}
CONFIRM = "adk_request_confirmation"

either_version = pytest.mark.parametrize("version", ["1.0", "0.3"])


def status(state, *parts):
    message = {"role": "agent", "parts": list(parts)}
    return {"result": {"taskId": "t", "contextId": "c", "status": {"state": state, "message": message}}}


def artifact(*parts, **fields):
    return {"result": {"taskId": "t", "artifact": {"artifactId": "a", "parts": list(parts)}, **fields}}


def confirmation(call, **args):
    asked = {"originalFunctionCall": {"name": "deploy", "args": args}, "toolConfirmation": {"hint": "Sure?"}}
    return {"data": {"id": call, "name": CONFIRM, "args": asked}, "metadata": {"adk_type": "function_call"}}


@either_version
async def test_a_status_is_progress_and_an_artifact_grows(version):
    async with agent_server(version, streaming=True) as agent, remote("a2a", agent.url) as bot:
        await take(bot, "hello")
        running = asyncio.create_task(bot.handle(turn := turn_of("write")))
        await until(lambda: turn.draft)
        assert (turn.draft.text, turn.draft.progress) == ("", "Reading the calendar…")
        agent.go_on.set()
        await until(lambda: turn.draft and turn.draft.text == "Oak is fr")
        agent.finish.set()
        await running
    assert (turn.messages, turn.draft) == (["Oak is free."], None)


@either_version
@pytest.mark.parametrize("streaming", [True, False])
async def test_a_stop_cancels_the_task(version, streaming):
    async with agent_server(version, streaming=streaming) as agent, remote("a2a", agent.url) as bot:
        running = asyncio.create_task(bot.handle(turn := turn_of("write")))
        await until(lambda: turn.draft)
        running.cancel()
        await asyncio.wait([running])
        await until(lambda: agent.cancelled)


@either_version
async def test_a_file_goes_in_as_bytes_and_one_comes_back(version, tmp_path):
    async with agent_server(version, streaming=True) as agent, remote("a2a", agent.url) as bot:
        turn = await take(bot, "mirror", attachments=[attached(tmp_path, "a.txt", b"abc" * 500_000)])
    ((file,),) = [reply.attachments for reply in turn.replies]
    assert (turn.messages, file.name, file.type) == ([""], "a.txt", "text/plain")
    assert await file.read() == b"cba" * 500_000


async def test_only_the_agents_own_links_are_fetched():
    pages = STREAMING | {"/own.csv": web.Response(body=b"1,2")}
    events = []
    async with endpoint(streamed(events), pages=pages) as server, endpoint({}) as other:
        links = [f"{server.url}/own.csv", f"{server.url}/gone.csv", f"{other.url}/theirs.csv"]
        events += [
            artifact(*({"url": link} for link in links), {"raw": "YQ==", "filename": "b.bin"}),
            artifact({"raw": "Yg=="}, append=True),
            status("completed"),
        ]
        async with remote("a2a", server.url) as bot:
            turn = await take(bot, "report")
    files = {file.name: await file.read() for file in turn.replies[0].attachments}
    assert files == {"own.csv": b"1,2", "b.bin": b"ab"} and turn.messages == ["\n".join(links[1:])]
    assert not other.fetched


async def test_reasoning_in_a_run_of_statuses_is_no_progress():
    pieces = [{"text": text} for text in ("<thi", "nk>private", "private", "</think>", "Looking")]
    events = [
        status("working", piece)
        for piece in [{"text": "private", "metadata": {"adk_thought": True}}, *pieces]
    ]
    async with (
        endpoint(streamed([*events, status("completed", {"text": "Fine."})]), pages=STREAMING) as server,
        remote("a2a", server.url) as bot,
    ):
        turn, shown = turn_of("hi"), set()
        turn.on_draft = lambda: shown.add(turn.draft and turn.draft.progress)
        await bot.handle(turn)
    assert shown == {"Working…", "Looking"} and turn.messages == ["Fine."]


async def test_a_task_whose_stream_ends_early_is_asked_about():
    def answer(body):
        if body["method"] == "message/stream":
            return streamed([status("working")])
        return {"result": {"id": "t", "status": status("completed", {"text": "Booked."})["result"]["status"]}}

    async with endpoint(answer, pages=STREAMING) as server, remote("a2a", server.url) as bot:
        assert (await take(bot, "book")).messages == ["Booked."]
    assert [body["method"] for body in server.bodies] == ["message/stream", "tasks/get"]


async def test_a_card_that_promises_streams_in_vain_loses_no_task():
    def answer(body):
        refused = body["method"] == "message/stream"
        return {"error": {"code": -32004}} if refused else {"result": {"parts": [{"text": "Booked."}]}}

    async with endpoint(answer, pages=STREAMING) as server, remote("a2a", server.url) as bot:
        assert (await take(bot, "Friday", state={"task": "t"})).messages == ["Booked."]
    assert server.bodies[1]["params"]["message"]["taskId"] == "t"


@pytest.mark.parametrize(("verdict", "confirmed"), [("approved", True), ("denied", False)])
async def test_adks_confirmation_is_an_approval(verdict, confirmed):
    asking = status("input-required", confirmation("f1", service="api"), confirmation("f2", service="web"))
    answers = iter([streamed([asking]), streamed([status("completed", {"text": "Settled."})])])
    async with endpoint(lambda _: next(answers), pages=STREAMING) as server, remote("a2a", server.url) as bot:
        asked = await take(bot, "deploy")
        (approval,) = [reply.approval for reply in asked.replies]
        await getattr(bot, verdict)(turn := turn_of("deploy", approval=approval))
    assert approval.action == 'deploy {"service": "api"}\nSure?\n\ndeploy {"service": "web"}\nSure?'
    assert "task" not in asked.state and turn.messages == ["Settled."]
    sent = server.bodies[1]["params"]["message"]
    assert (sent["taskId"], sent["contextId"]) == ("t", "c")
    assert [part["data"] for part in sent["parts"]] == [
        {"id": call, "name": CONFIRM, "response": {"confirmed": confirmed}} for call in ("f1", "f2")
    ]


async def test_an_approval_never_goes_to_another_task():
    answers = iter(
        [streamed([status("input-required", confirmation("f1"))]), *[{"error": {"code": -32001}}] * 2]
    )
    async with endpoint(lambda _: next(answers), pages=STREAMING) as server, remote("a2a", server.url) as bot:
        approval = (await take(bot, "deploy")).replies[0].approval
        with pytest.raises(BotError, match="no longer has the task") as failure:
            await bot.approved(turn_of("deploy", approval=approval))
        await bot.denied(turn := turn_of("deploy", approval=approval))
    assert failure.value.harmless and turn.declined and len(server.bodies) == 3


async def test_an_answer_that_is_only_in_the_history_is_found_after_a_file(tmp_path):
    def answer(body):
        asked = body["params"].get("historyLength")
        history = [{"role": "agent", "parts": [{"text": "Read."}]}] if asked else []
        return {"result": {"id": "t", "status": {"state": "completed"}, "history": history}}

    async with endpoint(answer, pages=STREAMING) as server, remote("a2a", server.url) as bot:
        assert (await take(bot, "see", attachments=[attached(tmp_path, "a", b"a")])).messages == ["Read."]
