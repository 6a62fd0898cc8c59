"""Runs the code in the pages for bot authors, from an empty folder."""

import json
import re
import runpy
import subprocess
import sys
import threading
import tomllib
from http.server import HTTPServer
from pathlib import Path

import pytest

from bots import Bot, Turn
from bots.remote import connector, protocol
from orchestrator.config.settings import ConfigFile
from tests.remote.processes import bot_processes, floorkeeper
from tests.remote.servers import SECRET, endpoint, remote, take

DOCS = Path(__file__).parent.parent / "docs"
TUTORIAL, PROTOCOL, CONNECTORS = (
    (DOCS / f"{page}.md").read_text(encoding="utf-8")
    for page in ("tutorial/write-a-bot", "reference/http-protocol", "how-to/connectors")
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


@pytest.fixture
def folder(tmp_path):
    """Holds each block that has a file's name above it."""
    for name, text in re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)^```", TUTORIAL + PROTOCOL, re.M | re.S):
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


async def holds(folder, config):
    (session,) = [block for block in blocks(TUTORIAL, "console") if config in block]
    lines = [line.split(": ", 1) for line in session.splitlines()[1:]]
    typed = "".join(json.dumps({"speaker": who, "text": text}) + "\n" for who, text in lines[::2])
    process = await floorkeeper(folder, "chat", "--json", "--config", config, environ={})
    out, errors = await process.communicate(typed.encode())
    replies = [reply for line in out.splitlines() for reply in json.loads(line)["replies"]]
    assert [[reply["bot"], reply["text"]] for reply in replies] == lines[1::2], errors.decode()


async def test_the_chats_go_as_shown_one_after_another(folder):
    assert len((folder / "greeter.py").read_text().splitlines()) < 30
    await holds(folder, "hello.toml")
    await holds(folder, "office.toml")
    async with bot_processes(folder, "lunch:Lunch", environ={}) as (process,):
        config = folder / "remote.toml"
        config.write_text(config.read_text().replace("http://127.0.0.1:8400", process.url))
        await holds(folder, "remote.toml")


def test_the_tutorials_own_tests_pass(folder):
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True)
    assert "2 passed" in done.stdout and done.returncode == 0, done.stdout


def test_the_reference_names_every_member():
    members = {*vars(Bot), *Bot.__annotations__, *protocol.Told.model_fields} - {"max_messages"}
    members |= {name for name, member in vars(Turn).items() if callable(member)}
    assert not [name for name in members if name[0] != "_" and not re.search(rf"`{name}[`(]", TUTORIAL)]


def test_the_example_configs_are_valid():
    for block in blocks(CONNECTORS + PROTOCOL, "toml"):
        for table in ConfigFile.model_validate(tomllib.loads(block)).bots.values():
            connector(table.kind).Settings(**table.connection)


async def test_the_protocols_examples_are_what_crosses_the_wire():
    request, reply = map(json.loads, blocks(PROTOCOL, "json"))
    assert protocol.Request.model_validate(request).turn.model_fields_set == set(protocol.Told.model_fields)
    async with endpoint(reply) as server, remote("http", server.url) as bot:
        turn = await take(bot, "a salad")
    assert (turn.question, turn.replies[1].choices[1].value) == ("Which size?", "l")


async def test_the_bot_with_no_library_works(folder, monkeypatch):
    monkeypatch.setenv(protocol.SECRET_VARIABLE, SECRET)
    with HTTPServer(("127.0.0.1", 0), runpy.run_path(folder / "plain_bot.py")["Handler"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        async with remote("http", f"http://127.0.0.1:{server.server_port}") as bot:
            await bot.describe()
            turn = await take(bot, "and this", state=(await take(bot, "count this")).state)
        server.shutdown()
    assert (bot.description, turn.messages) == ("Counts messages.", ["That makes 2."])
