import asyncio
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bots.content import Content
from orchestrator.cli import app
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Author, Message, Place
from tests.loopback.discord_server import DiscordServer
from tests.loopback.slack_server import CHANNEL, SlackServer

BOTS = """
from bots import Bot, BotError

class Well(Bot):
    description = "Resets passwords."
    examples = ["I forgot my password"]

    async def handle(self, turn):
        return "Done."

class Ill(Well):
    description = "Books leave."
    examples = ["I have forgotten my password"]

    async def check(self):
        print("checking")
        raise BotError("The calendar is down. Start it.")

    async def close(self):
        open("closed", "w").close()
"""
WELL = '[bots.it]\nkind = "python"\npath = "patients:Well"\n'


class Report:
    def __init__(self, result):
        self.output = result.output
        report = json.loads(result.stdout)
        self.checks = report["checks"]
        self.faults, self.warnings, self.passed = (
            "\n".join(
                f"{each['check']}: {each['message']}" for each in self.checks if each["status"] == status
            )
            for status in ("fault", "warning", "ok")
        )
        assert result.exit_code == bool(self.faults) == (not report["ok"])


def doctor(config=WELL, **environ):
    Path("patients.py").write_text(BOTS)
    Path("bots.toml").write_text(config)
    words = ["doctor", "--json", "--config", "bots.toml"]
    return Report(CliRunner().invoke(app, words, env=environ, catch_exceptions=False))


async def beside(server_environ, **changes):
    return await asyncio.to_thread(doctor, **server_environ | changes)


def test_a_new_set_up_has_no_fault_and_gets_no_database(folder):
    CliRunner().invoke(app, ["init"])
    result = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
    assert result.exit_code == 0
    for words in ("floorkeeper.toml has 6 bots", "`chat` works", "bot hotel_bot: Ready", "No two bots"):
        assert words in result.stdout
    assert not list(folder.glob("*.db*"))


def test_one_fault_hides_no_other(folder):
    ill = '[bots.hr]\nkind = "python"\npath = "patients:Ill"\n[bots.idle]\ndescription = "Tells jokes."\n'
    (folder / "models").mkdir()
    (folder / "models/versions.json").write_text("{")
    report = doctor(f'[hub]\nrules = "gone.toml"\n{WELL}{ill}', FLOORKEEPER_CHANNELS="#general,123")
    failed = [each["check"] for each in report.checks if each["status"] == "fault"]
    assert failed == ["rules", "model", "bot hr", "bot idle", "channels", "discord"]
    assert "The calendar is down. Start it." in report.faults
    assert "it and hr overlap: 'I forgot my password'" in report.warnings
    assert (folder / "closed").exists()


def test_examples_in_a_language_that_the_encoder_does_not_know(folder):
    assert "reads only English" in doctor(WELL).passed
    german = 'examples = ["ich komme nicht mehr in mein Konto", "der Drucker druckt nicht"]'
    warnings = doctor(WELL + german).warnings
    assert "The examples of it are not in English" in warnings
    assert "paraphrase-multilingual-MiniLM-L12-v2" in warnings


def test_a_bad_config_and_a_bad_encoder(folder):
    report = doctor("[hub]\nretension_days = 3")
    assert "Did you mean 'retention_days'" in report.faults
    assert "database" in report.passed
    (folder / "empty").mkdir()
    assert "encoder: The encoder folder has no" in doctor(f'[predictor]\nencoder = "empty"\n{WELL}').faults


def test_a_database_that_is_not_ours_is_left_untouched(folder):
    path = folder / "floorkeeper.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE orders (id)")
    before = path.read_bytes()
    assert "another program" in doctor("bad").faults
    assert path.read_bytes() == before
    path.write_text("not a database, but long enough to have a header")
    assert "could not be read" in doctor("bad").faults
    assert "is missing" in doctor("bad", FLOORKEEPER_DATABASE_URL="sqlite:///gone/log.db").faults


async def test_discord():
    async with DiscordServer() as discord:
        general, bare = discord.channel("general"), discord.channel("bare", deny=["manage_webhooks"])
        report = await beside(discord.environ, FLOORKEEPER_CHANNELS=f"{general.id},{bare.id},404")
        assert f"needs in channel {general.id}" in report.passed
        lacking, unknown = report.faults.splitlines()
        assert "lacks: Manage Webhooks" in lacking
        assert "channel 404" in unknown
        assert "Reset Token" in (wrong := await beside(discord.environ, DISCORD_TOKEN="wrong.s3cret")).faults
        assert "s3cret" not in wrong.output + report.output
        no_gateway = discord.gateway_url.replace("/gateway", "/nothing")
        assert "DISCORD_GATEWAY_URL" in (await beside(discord.environ, DISCORD_GATEWAY_URL=no_gateway)).faults
        discord.message_content_intent = False
        assert "Message Content Intent" in (await beside(discord.environ)).faults
        assert not discord.posts


async def test_slack_with_channels_from_the_environment_and_from_commands():
    store = await Store.open("sqlite:///floorkeeper.db")
    await store.commit([writes.controls(Place("slack", "T", "C0AWAY"), Controls(by_command=True))])
    await store.close()
    async with SlackServer() as slack:
        report = await beside(slack.environ(), FLOORKEEPER_CHANNELS=CHANNEL)
        assert f"in channel {CHANNEL}" in report.passed
        assert "holds 0 messages" in report.passed
        [fault] = report.faults.splitlines()
        assert "C0AWAY" in fault
        assert "/invite" in fault
        assert not slack.posts
        assert not slack.connections


@pytest.mark.parametrize(
    ("scopes", "changes", "fault", "warning"),
    [
        (("chat:write",), {}, "lacks chat:write.customize, channels:history", ""),
        (("chat:write", "chat:write.customize", "channels:history"), {}, "", "users:read"),
        (None, {"SLACK_BOT_TOKEN": "xoxb-s3cret"}, "refused SLACK_BOT_TOKEN", ""),
        (None, {"SLACK_APP_TOKEN": "xapp-s3cret"}, "refused SLACK_APP_TOKEN", ""),
    ],
)
async def test_slacks_scopes_and_tokens(scopes, changes, fault, warning):
    async with SlackServer(scopes=scopes) as slack:
        report = await beside(slack.environ(), **changes)
    assert fault in report.faults
    assert bool(fault) == bool(report.faults)
    assert warning in report.warnings
    assert "s3cret" not in report.output


def test_it_refuses_the_dashboard_settings_that_run_refuses(folder):
    assert "16 or more" in doctor("bad", FLOORKEEPER_WEB_TOKEN="short").faults
    (folder / "floorkeeper.db.web-token").write_text("short\n")
    assert "16 or more" in doctor("bad").faults


async def test_it_names_open_files_renamed_bots_and_times_in_the_future(folder):
    store, place = await Store.open("sqlite:///floorkeeper.db"), Place("slack", "T", "C1")
    early = Message(place, "1", Author("ada", "Ada"), Content("hello"), time.time() + 7200)
    await store.commit([writes.controls(place, Controls(pin="olddesk")), writes.message(early)])
    await store.close()
    (folder / "floorkeeper.db").chmod(0o644)
    warnings = (await beside({})).warnings
    for words in ("chmod 600", "db rename-bot olddesk", "2.0 hours"):
        assert words in warnings
