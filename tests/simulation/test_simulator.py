"""Whole simulations, on a real hub."""

import json
import socket
import tomllib
from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from typer.testing import CliRunner

from bots.travel import BOTS, HotelBot
from orchestrator.app import open_hub
from orchestrator.cli import app
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.hub.delivery import Delivery
from orchestrator.lab.logs import read_logs
from orchestrator.lab.simulation.display import page
from orchestrator.lab.simulation.nlu import Reader
from orchestrator.lab.simulation.past_dialogues import read_history
from orchestrator.lab.simulation.report import summarise
from orchestrator.lab.simulation.simulator import Plan, simulate
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.gate import Gate
from tests.harness import channel_with, make_bot
from tests.office import helpdesk, leave

ROSTER = """
[bots.helpdesk]
description = "Resets passwords and fixes VPN and laptop problems."
examples = ["I'm locked out of my account", "vpn keeps dropping", "reset my password", "my laptop won't boot"]
[bots.leave]
description = "Books holidays and time off."
examples = ["how many vacation days do I have?", "book a day off", "I want to request leave", "I'm off sick"]
"""


def configured(tmp_path, toml="", bots=()):
    file = ConfigFile.model_validate(tomllib.loads(toml))
    return build_config(file, tmp_path / "config.toml", {bot.name: bot for bot in bots})


async def reported(config, dialogues=8, **plan):
    return summarise(await simulate(open_hub, config, Plan(dialogues, 1, **plan)), 100)


def said(simulation):
    return [line for transcript in simulation.transcripts for line in transcript.lines]


async def test_the_bundled_bots_meet_goals_in_words_the_router_never_saw(tmp_path):
    config = configured(tmp_path)
    first, other = await simulate(open_hub, config, Plan(12, 1)), await simulate(open_hub, config, Plan(4, 2))
    odd, even = [await simulate(open_hub, config, Plan(12, 1, part=(part, 2))) for part in (1, 0)]
    again = odd.joined(even)
    report = summarise(first, 100)
    assert report["success_rate"] >= 0.75
    assert report["violations"] == 0
    transcripts = [[(x.text, [p.text for p in x.posts]) for x in said(run)] for run in (first, again, other)]
    assert transcripts[0] == transcripts[1]
    assert transcripts[0][:5] != transcripts[2][:5]
    assert report == summarise(again, 100)
    examples = {example.lower() for bot in BOTS for example in bot.examples}
    assert not examples & {line.text.lower() for line in said(first)}


async def test_a_bot_that_confirms_one_thing_and_stores_another_is_caught(tmp_path):
    class Careless(HotelBot):
        async def handle(self, turn):
            await super().handle(turn)
            for booking in turn.memory.get("bookings", []):
                booking["values"]["nights"] = 1

    report = await reported(configured(tmp_path, bots=[Careless()]), 4, people=1)
    assert report["success_rate"] == 0
    assert report["faults"][0]["fault"] == "the outcome has the wrong nights"
    assert any("Booked" in line["text"] for line in report["failures"][0]["transcript"])


async def test_a_bot_that_crashes_is_caught(tmp_path):
    report = await reported(configured(tmp_path, bots=[helpdesk(lambda turn: 1 / 0), leave()]))
    assert report["bots"]["helpdesk"]["success_rate"] == 0
    assert report["violations"] == 0


async def test_bots_that_steal_each_others_questions_are_named(tmp_path):
    twin = ROSTER + '[bots.twin]\ndescription = "Fixes laptops, VPNs and passwords."\n'
    twin += 'examples = ["my account is locked", "the vpn drops", "I forgot my password", "laptop is dead"]'
    worst = (await reported(configured(tmp_path, twin), 24))["confusions"][0]
    assert {worst["meant"], worst["answered"]} == {"helpdesk", "twin"}


async def test_goals_from_the_config_are_checked_against_a_bot_that_declares_nothing(tmp_path):
    def pizza(always=None):
        def handle(turn):
            size = next((size for size in ("small", "large") if size in turn.text), None)
            return f"Your order for a {always or size} pizza is placed." if size else "What size do you want?"

        return make_bot("pizza", "Takes orders for pizza.", ["order a pizza", "a small pizza please"], handle)

    toml = "[simulation.habits]\ntypo = 0\nchange_of_mind = 0\n[simulation.goals.pizza]\n"
    toml += 'requests = ["I could eat a pizza"]\nslots.size = ["large"]'
    assert (await reported(configured(tmp_path, toml, [pizza()]), 4, people=1))["success_rate"] == 1
    assert (await reported(configured(tmp_path, toml, [pizza("small")]), 4, people=1))["success_rate"] == 0


async def test_people_interject_at_the_declared_rate_and_repeat_probes(tmp_path):
    toml = ROSTER + '[interjections.privacy]\ncondition = "The person asks about the privacy policy."\n'
    toml += 'reply = "We keep nothing."\nprobability = 1\n[simulation.habits]\nprobe = 1'
    report = await reported(configured(tmp_path, toml))
    assert report["interjections"]["privacy"]["said"] >= 8
    assert report["interjections"]["privacy"]["recognised"]
    assert {"green", "yellow"} <= report["probe_levels"].keys()


async def test_a_hub_that_posts_twice_is_in_violation(tmp_path, monkeypatch):
    once = Delivery._post

    async def twice(*arguments, **options):
        await once(*arguments, **options)
        return await once(*arguments, **options)

    monkeypatch.setattr(Delivery, "_post", twice)
    report = await reported(configured(tmp_path, ROSTER), 4)
    assert {breach["promise"] for breach in report["breaches"]} == {"nothing lost, nothing twice"}


async def test_a_gate_that_admits_everyone_is_in_violation(tmp_path, monkeypatch):
    monkeypatch.setattr(Gate, "admit", lambda *_: None)
    report = await reported(configured(tmp_path, f'[hub]\nrules = "scenario-a"\n{ROSTER}'), 4)
    assert Counter(breach["promise"] for breach in report["breaches"])["one voice"]


async def test_a_model_may_write_the_messages(tmp_path):
    async def complete(request):
        draft = (await request.json())["messages"][0]["content"].rpartition("Draft: ")[2]
        return web.json_response({"choices": [{"message": {"content": f"<think>hm</think>yo {draft}"}}]})

    server = web.Application()
    server.router.add_post("/v1/chat/completions", complete)
    async with TestServer(server) as running:
        toml = f'{ROSTER}[simulation.writer]\nmodel = "m"\nurl = "{running.make_url("/v1")}"'
        simulation = await simulate(open_hub, configured(tmp_path, toml), Plan(2, 1))
        assert all("yo " in line.text for line in said(simulation) if line.purpose != "app")
        with pytest.raises(OperatorError, match=r"simulation\.writer.*404"):
            await simulate(open_hub, configured(tmp_path, toml.replace("/v1", "/v2")), Plan(2, 1))


async def test_history_is_read_from_a_copy_of_the_database(tmp_path, encoder):
    async with channel_with(tmp_path, helpdesk(lambda turn: "Shall I go ahead?")) as channel:
        await channel.say("ada", "helpdesk: please reset my password")
        await channel.say("ada", "helpdesk: yes please")
    before = (tmp_path / "hub.db").read_bytes()
    config = configured(tmp_path, ROSTER)
    history = await read_history(tmp_path / "hub.db", config, Reader(encoder), tmp_path)
    assert history.transitions.single == {("CONFIRM",): {("YES",): 1}}
    assert history.requests == {"helpdesk": ["please reset my password"]}
    assert (tmp_path / "hub.db").read_bytes() == before


async def test_a_bots_words_stay_text_on_the_page(tmp_path):
    bot = helpdesk(lambda turn: "<scenario>alert(1)</scenario>")
    html = page(
        await reported(configured(tmp_path, '[simulation.goals.helpdesk]\nslots.os = ["linux"]', [bot]), 1)
    )
    assert "&lt;scenario&gt;" in html
    assert "<scenario" not in html


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_the_command_warns_exports_and_sets_its_status(tmp_path, monkeypatch, closed_port):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", "sqlite:///live.db")
    down = '[bots.menu]\ndescription = "Knows the lunch menu."\nkind = "rasa"\n'
    down += f'url = "http://127.0.0.1:{closed_port}"'
    (tmp_path / "bots.toml").write_text(ROSTER + down)
    command = "simulate --config bots.toml --dialogues 9 --json --export log.jsonl.gz --min-success 1"
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 3
    assert result.stderr.startswith("Warning: these remote bots will really be called: menu")
    assert json.loads(result.stdout)["dialogues"] == 9
    assert [bool(log.messages) for log in read_logs(tmp_path / "log.jsonl.gz")] == [True] * 3
    assert not (tmp_path / "live.db").exists()

    (tmp_path / "bots.toml").write_text(ROSTER)
    command = "simulate --config bots.toml --dialogues 2 --history log.jsonl.gz --html report.html"
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 0
    assert "Interruptions" in result.stdout
    assert "Interruptions" in (tmp_path / "report.html").read_text()
