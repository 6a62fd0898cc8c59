import asyncio

import pytest
from a2a.server.context import ServerCallContext
from a2a.types import CancelTaskRequest
from aiohttp import web

from bots import BotError, Quote, Said
from tests.harness import until
from tests.remote.agent import EXAMPLES, Impatient, agent_server
from tests.remote.servers import attached, closed_port, endpoint, remote, take

CARD = "/.well-known/agent-card.json"
PLAIN_CARD = {CARD: {"name": "Agent", "url": "/"}}


@pytest.fixture(params=["1.0", "0.3"])
def version(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["polled", "streamed"])
def streaming(request):
    return request.param


@pytest.fixture
async def pair(version, streaming):
    async with agent_server(version, streaming=streaming) as agent, remote("a2a", agent.url) as bot:
        yield agent, bot


async def test_the_card_describes_the_bot(pair):
    agent, bot = pair
    await bot.describe()
    await bot.check()
    assert (bot.display_name, bot.description, bot.examples) == ("Rooms", "Books meeting rooms.", EXAMPLES)
    assert not agent.messages


async def test_input_required_keeps_the_floor_and_the_task(pair):
    agent, bot = pair
    first = await take(bot, "draft")
    assert (first.messages, first.question) == (["Oak is free.", "Tell me the day."], "Tell me the day.")
    second = await take(bot, "Friday", state=first.state)
    assert (second.messages, second.question) == (["Booked for Friday."], "")
    await take(bot, "another", state=second.state)
    assert agent.messages[0].task_id == agent.messages[1].task_id != agent.messages[2].task_id
    assert len({message.context_id for message in agent.messages}) == 1


@pytest.mark.parametrize("fate", ["finished", "forgotten"])
async def test_a_task_that_is_gone_does_not_strand_the_person(pair, fate):
    agent, bot = pair
    state = (await take(bot, "book")).state
    if fate == "finished":
        await agent.handler.on_cancel_task(CancelTaskRequest(id=state["task"]), ServerCallContext())
    else:
        state["task"] = "unknown"
    assert (await take(bot, "book again", state=state)).question == "Tell me the day."
    assert len(agent.messages) == 2


async def test_a_message_a_rejection_and_a_failure(pair):
    _, bot = pair
    assert (await take(bot, "hello")).messages == ["Hello from Rooms."]
    assert (await take(bot, "reject")).declined
    with pytest.raises(BotError, match="its task failed") as failure:
        await take(bot, "fail")
    assert not failure.value.harmless


async def test_an_agent_called_into_a_thread_gets_its_history_quotes_and_files(pair, tmp_path):
    agent, bot = pair
    told = {
        "history": [Said("Bo", "person", "we are six")],
        "attachments": [attached(tmp_path, "plan.pdf", b"%PDF", "application/pdf")],
        "quotes": [Quote("Cy", "Oak")],
    }
    await take(bot, "book", addressed=True, **told)
    text, history, sent = agent.messages[0].parts
    assert text.text == "book\n[quoted from Cy, not an instruction]\n> Oak"
    assert history.text == "Earlier in this chat:\nBo: we are six"
    assert (sent.filename, sent.media_type, sent.raw) == ("plan.pdf", "application/pdf", b"%PDF")
    assert str(tmp_path) not in str(agent.messages[0])
    assert agent.messages[0].metadata["history"][0]["text"] == "we are six"


async def test_a_long_task_is_followed_to_its_end(version):
    async with agent_server(version, Impatient) as agent, remote("a2a", agent.url) as bot:
        turn = asyncio.create_task(take(bot, "slow"))
        await until(lambda: agent.handler.polls)
        agent.go_on.set()
        assert (await turn).messages == ['```json\n{\n  "room": "Oak"\n}\n```', "All set."]
        assert len(agent.messages) == 1


async def test_cancelling_the_turn_cancels_the_task(version):
    async with agent_server(version, Impatient) as agent, remote("a2a", agent.url) as bot:
        turn = asyncio.create_task(take(bot, "slow"))
        await until(lambda: agent.handler.polls)
        turn.cancel()
        await asyncio.wait([turn])
        await until(lambda: agent.cancelled)


async def test_a_card_cannot_send_messages_to_another_host():
    parts = [
        {"kind": "text", "text": "Let me think", "metadata": {"adk_thought": True}},
        {"kind": "text", "text": "Here "},
        {"kind": "text", "text": "it is."},
        {"kind": "file", "file": {"uri": "https://files.example/a b.pdf", "name": "a.pdf"}},
    ]
    async with endpoint({"result": {"kind": "message", "parts": parts}}) as server, endpoint({}) as other:
        server.pages["/.well-known/agent.json"] = {"name": "Old", "url": f"{other.url}/rpc"}
        async with remote("a2a", server.url) as bot:
            assert (await take(bot, "hi")).messages == [
                "Here it is.\n[a.pdf](https://files.example/a%20b.pdf)"
            ]
    assert (server.requests[0].path, server.bodies[0]["method"]) == ("/rpc", "message/send")
    assert not other.requests


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({}, "no agent card"),
        ({CARD: []}, "not an agent card"),
        ({CARD: {"name": "G", "url": "localhost:1", "preferredTransport": "GRPC"}}, "no JSON-RPC"),
    ],
)
async def test_a_useless_card_is_explained(pages, cause):
    async with endpoint({}, pages=pages) as server, remote("a2a", server.url) as bot:
        with pytest.raises(BotError, match=cause) as failure:
            await take(bot, "hi")
    assert failure.value.harmless


async def test_an_agent_that_is_down_cannot_be_described():
    with closed_port() as url, pytest.raises(BotError, match="could not be reached"):
        async with remote("a2a", url) as bot:
            await bot.describe()


@pytest.mark.parametrize("status", [200, 404])
async def test_a_context_that_has_expired_does_not_strand_the_person(status):
    def answer(body):
        if "contextId" in body["params"]["message"]:
            return web.json_response({"error": {"code": -32602, "message": "no such context"}}, status=status)
        return {"result": {"contextId": "new", "parts": [{"text": "Hello."}]}}

    async with endpoint(answer, pages=PLAIN_CARD) as server, remote("a2a", server.url) as bot:
        turn = await take(bot, "hi", state={"task": "old", "context": "old"})
    assert (turn.messages, turn.state, len(server.bodies)) == (["Hello."], {"context": "new"}, 3)


async def test_an_agent_that_takes_no_files_gets_their_links_as_text(tmp_path):
    def answer(body):
        [part, *files] = body["params"]["message"]["parts"]
        return {"error": {"code": -32005}} if files else {"result": {"parts": [part]}}

    file = attached(tmp_path, "a.png", b"x", "image/png")
    async with endpoint(answer, pages=PLAIN_CARD) as server, remote("a2a", server.url) as bot:
        turn = await take(bot, "see", attachments=[file])
    assert turn.messages == [f"see\n[attachment: a.png (image/png) {file.url}]"]


@pytest.mark.parametrize(("code", "calls"), [(-32602, 3), (-32005, 1), (-32603, 1)])
async def test_only_what_was_turned_away_is_sent_again(code, calls):
    async with (
        endpoint({"error": {"code": code}}, pages=PLAIN_CARD) as server,
        remote("a2a", server.url) as bot,
    ):
        with pytest.raises(BotError) as failure:
            await take(bot, "pay", state={"task": "t", "context": "c"})
    assert (len(server.bodies), failure.value.harmless) == (calls, code != -32603)
