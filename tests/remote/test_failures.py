"""What a failing bot leaves in chat, log and database, and what `doctor` makes of an endpoint."""

import asyncio
import re

import pytest
from aiohttp import web
from typer.testing import CliRunner

from bots import BotError
from orchestrator.cli import app
from tests.harness import channel_with
from tests.office import helpdesk
from tests.remote.processes import bot_processes
from tests.remote.servers import SECRET, completion, endpoint, remote, take

PLANTED = "zanzibar"
CARD = {"/.well-known/agent-card.json": {"name": "Agent", "url": "/"}}
MODELS = [{"id": "maker/small"}, {"id": "maker/large"}]
EXITING = """
import asyncio, builtins
from bots import Bot

class Exiting(Bot):
    name = description = "exiting"

    async def handle(self, turn):
        async def child():
            if turn.text != "hello":
                raise getattr(builtins, turn.text)(2)

        await asyncio.gather(child())
        return "Still here."
"""
EXITS = ["SystemExit", "KeyboardInterrupt", "BaseException"]


def refusal(_):
    return web.json_response({"detail": f"no /x?code={PLANTED}"}, status=422, reason=PLANTED)


def stored(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*.*") if file.suffix != ".toml")


@pytest.mark.parametrize(
    ("kind", "answer", "told"),
    [
        *((kind, refusal, "HTTP status 422") for kind in ("openai", "rasa", "a2a", "http")),
        ("openai", {"error": {"message": PLANTED, "code": PLANTED}}, "the model failed"),
        ("a2a", {"error": {"code": -32603, "message": PLANTED}}, "error -32603"),
        ("a2a", {"result": {"id": "t", "status": {"state": PLANTED}}}, "unknown state"),
        ("http", {"error": PLANTED}, "it reported an error"),
        ("http", {"hand_off": {"bot": f"to {PLANTED}"}}, "hand-off"),
    ],
)
async def test_only_the_kind_of_failure_is_kept(tmp_path, monkeypatch, caplog, kind, answer, told):
    monkeypatch.setenv("FLOORKEEPER_BOT_SECRET", SECRET)
    async with endpoint(answer, pages=CARD) as server:
        config = (
            f'[bots.far]\nkind = "{kind}"\nurl = "{server.url}/?code={PLANTED}"\n'
            'description = "Books rooms."\nexamples = ["book a room"]\n' + 'model = "m"' * (kind == "openai")
        )
        async with channel_with(tmp_path, config=config) as channel:
            await channel.say("ada", "far: book a room")
    kept = stored(tmp_path)
    assert told.encode() in kept and PLANTED.encode() not in kept
    assert PLANTED not in caplog.text + str(channel.texts)


async def test_a_python_bots_own_error_goes_only_to_the_log(tmp_path, caplog):
    def fail(_):
        raise BotError(PLANTED)

    async with channel_with(tmp_path, helpdesk(fail)) as channel:
        await channel.say("ada", "helpdesk: go")
    kept = stored(tmp_path)
    assert b"it reported an error" in kept and PLANTED.encode() not in kept and PLANTED in caplog.text


async def test_an_exit_in_a_child_task_fails_one_turn(tmp_path):
    (tmp_path / "exiting.py").write_text(EXITING)
    config = '[bots.exiting]\nkind = "python"\npath = "exiting:Exiting"'
    async with channel_with(tmp_path, config=config) as channel:
        for error in EXITS:
            assert await channel.who("ada", f"exiting: {error}") == ["hub"]
            assert await channel.who("bob", "exiting: hello") == ["exiting"]


async def test_an_exit_in_a_child_task_fails_one_turn_of_a_served_bot(tmp_path):
    (tmp_path / "exiting.py").write_text(EXITING)
    async with bot_processes(tmp_path, "exiting:Exiting") as (process,), remote("http", process.url) as bot:
        for error in EXITS:
            with pytest.raises(BotError, match="it reported an error"):
                await take(bot, error)
            assert (await take(bot, "hello")).messages == ["Still here."]


@pytest.mark.parametrize(
    ("path", "model", "pages"),
    [
        ("/v1", "maker/small", {"/v1/models": MODELS}),
        ("/v1", "maker/small:nitro", {"/v1/models": {"data": MODELS}}),
        ("/openai/deployments/ours?api-version=2024-10-21", "ours", {"/openai/models": {"data": MODELS}}),
        ("/openai/deployments/ours/chat/completions?api-version=2024-10-21", "ours", {}),
    ],
)
async def test_a_working_endpoint_passes_its_check_and_answers(path, model, pages):
    async with (
        endpoint(completion("Yes."), pages=pages) as server,
        remote("openai", server.url + path, {"KEY": "k3y"}, model=model, api_key_env="KEY") as bot,
    ):
        await bot.check()
        assert (await take(bot, "well?")).messages == ["Yes."]
    (request,) = server.requests
    assert server.bodies[0]["model"] == model
    if model == "ours":
        assert request.path_qs == "/openai/deployments/ours/chat/completions?api-version=2024-10-21"
        assert request.headers["api-key"] == "k3y"


async def test_doctor_quotes_a_server_without_secrets_and_only_warns_of_an_unlisted_model(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOORKEEPER_BOT_SECRET", SECRET)
    async with endpoint(refusal, pages={"/v1/models": MODELS}) as server:
        about = 'description = "Books rooms."\nexamples = ["book a room"]\n'
        (tmp_path / "bots.toml").write_text(
            f'[bots.far]\nkind = "http"\nurl = "{server.url}/?code={PLANTED}"\n{about}'
            f'[bots.alias]\nkind = "openai"\nurl = "{server.url}/v1"\nmodel = "ours"\n{about}'
        )
        result = await asyncio.to_thread(
            CliRunner().invoke, app, ["doctor", "--config", "bots.toml", "--json"]
        )
    assert PLANTED not in result.output and "no /x?[secret]" in result.output
    assert re.search(r'"bot alias",\s*"status": "warning"', result.output)
