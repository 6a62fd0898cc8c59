import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from bots.loading import ENTRY_POINTS
from orchestrator.config.environment import Environment
from orchestrator.config.loading import load_config
from orchestrator.config.rulesets import load_rules
from orchestrator.config.settings import ConfigFile
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.store import Store
from orchestrator.store.tables import metadata
from orchestrator.turns.roster import Profile

ROOT = Path(__file__).parent.parent
BOT = "[bots.desk]\ndescription = 'Helps.'\n"


def load(tmp_path, text):
    (path := tmp_path / "config.toml").write_text(text)
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[hub]\nfalback = 'x'", "at hub: unknown key 'falback'. Did you mean 'fallback'"),
        (BOT + "[hub]\nfallback = 'dsk'", "no bot 'dsk'. Did you mean 'desk'"),
        (BOT + "examples = 'one'", "bots.desk.examples: this should be a list"),
        (BOT + "kind = 'rasa'", "bots.desk.url: this key is required"),
        (BOT + "kind = 'rasa'\nulr = 'http://localhost'", "Did you mean 'url'"),
        (BOT + "url = 'http://localhost'", "a url needs a kind"),
        (BOT + "kind = 'python'\npath = 'nowhere:Bot'", "No module named 'nowhere'"),
        (BOT + "kind = 'floor'", "accounts"),
        (BOT + "[bots.other]\ndescription = 'x'\naliases = ['DESK']", "desk is also called 'DESK'"),
        ("[bots.hub]\ndescription = 'x'", "none of: hub"),
        ("[bots.desk]", "add a description"),
        ("[probes]\nlevels = { green = 2 }", "one level must start at 1"),
        ("[probes.replies]\ngren = ['Yes.']", "Did you mean 'green'"),
        ("[probes.kinds.joke]", "needs a few examples"),
        ("[second_opinion]\nurl = 'localhost:1'\nmodel = 'm'", "url: this should start with http://"),
        ("[hub]\ntimezone = 'Mars/Olympus'", "hub.timezone"),
        ("x = " + "[" * 5000, "too deeply|not valid TOML"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(OperatorError, match=message):
        load(tmp_path, text)


def test_settings_alone_keep_the_bundled_bots(tmp_path):
    config = load(tmp_path, "[hub]\nfloor_seconds = 60")
    assert (len(config.members), config.hub.fallback) == (6, "travel_bot")


def test_a_python_bot_can_be_an_installed_entry_point(tmp_path, monkeypatch):
    (package := tmp_path / "cabs-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: cabs\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[{ENTRY_POINTS}]\ncabs = bots.travel.taxi:TaxiBot\n")
    monkeypatch.syspath_prepend(tmp_path)
    [profile] = load(tmp_path, "[bots.ride]\nkind = 'python'\npath = 'cabs'\ndisplay_name = 'Ride'").profiles
    assert (profile.key, profile.name, "taxi" in profile.description) == ("ride", "Ride", True)


def blocks(page):
    return re.findall(r"```toml\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_docs_toml_is_valid(tmp_path):
    pages = [path.relative_to(ROOT) for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))]
    configs = [text for page in pages if page.stem != "turn-taking" for text in blocks(page)]
    configs = [text for text in configs if not text.startswith("[project")]
    assert len(configs) > 10
    for text in configs:
        ConfigFile.model_validate(tomllib.loads(text))
    (tmp_path / "rules.toml").write_text(*blocks("docs/reference/turn-taking.md"))
    load_rules(
        "rules.toml", tmp_path, [Profile("hotel_bot", ""), Profile("taxi_bot", "", roles=("transport",))]
    )


def test_the_example_environment_lists_every_variable():
    listed = re.findall(r"^(\w+)=$", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert set(listed) == {name.upper() for name in Environment.model_fields}


async def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    url = f"sqlite:///{tmp_path / 'hub.db'}"
    await (await Store.open(url)).close()
    with (engine := create_engine(url)).connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), metadata)
    engine.dispose()
    # Triggers keep the tallies, and only reporting's own queries know that table.
    assert [(change[0], change[1].name) for change in differences] == [("remove_table", "tallies")]


async def test_a_database_from_a_newer_version_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path / 'hub.db'}"
    await (await Store.open(url)).close()
    with closing(sqlite3.connect(tmp_path / "hub.db")) as connection, connection:
        connection.execute("update alembic_version set version_num = '9999'")
    with pytest.raises(OperatorError, match="newer Floorkeeper"):
        await Store.open(url)


def test_a_bot_loads_from_the_operators_own_folder_named_bots(tmp_path):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots" / "porter.py").write_text(
        "from bots import Bot\nclass Porter(Bot):\n    description = 'Opens doors.'\n"
        "    async def handle(self, turn): ..."
    )
    (path := tmp_path / "hub.toml").write_text("[bots.porter]\nkind = 'python'\npath = 'bots.porter:Porter'")
    assert load_config(path).members["porter"].profile.description == "Opens doors."
