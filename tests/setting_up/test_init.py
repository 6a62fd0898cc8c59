import json
import re
import stat
import subprocess
import sys
import textwrap

from dotenv import dotenv_values
from typer.testing import CliRunner

from orchestrator.cli import app
from orchestrator.config.environment import Environment, read_environment
from orchestrator.config.loading import load_config


def init(*words):
    return CliRunner().invoke(app, ["init", *words], catch_exceptions=False).stdout


def test_the_first_files_work_as_they_are(folder):
    init()
    config = load_config(folder / "floorkeeper.toml")
    assert config.hub.retention_days == 90
    assert "hotel_bot" in config.members
    assert stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600
    assert len(read_environment().floorkeeper_web_token.get_secret_value()) >= 32
    assert {name.lower() for name in dotenv_values(".env")} <= set(Environment.model_fields)


def test_nothing_is_overwritten_and_the_token_is_new_and_not_shown(folder):
    shown, token = init(), dotenv_values(".env")["FLOORKEEPER_WEB_TOKEN"]
    assert token not in shown
    (folder / "floorkeeper.toml").write_text("# mine")
    assert init().count("Kept") == 2
    assert (folder / "floorkeeper.toml").read_text() == "# mine"
    assert token in (folder / ".env").read_text()
    (folder / ".env").unlink()
    assert "Wrote other.toml" in init("--config", "other.toml")
    assert token not in (folder / ".env").read_text()


def test_every_commented_setting_is_valid_and_the_sample_bot_answers(folder):
    init()
    path = folder / "floorkeeper.toml"
    heading, table, settings = path.read_text().partition("[hub]")
    code = "\n".join(re.findall(r"^##( {5}.*)", settings, re.MULTILINE))
    (folder / "my_bots.py").write_text(textwrap.dedent(code))
    path.write_text(heading + table + re.sub(r"^# ", "", settings, flags=re.MULTILINE))
    chat = subprocess.run(
        [sys.executable, "-m", "orchestrator.cli", "chat", "--json", "--config", path],
        input='{"speaker": "ada", "text": "helpdesk: no vpn"}\n',
        capture_output=True,
        text=True,
    )
    assert chat.returncode == 0, chat.stderr
    assert json.loads(chat.stdout)["replies"][0]["text"] == "I have opened a ticket for: no vpn"
