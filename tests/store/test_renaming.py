"""`floorkeeper db rename-bot`, and the doctor's advice to run it."""

import json

import pytest
from sqlalchemy import insert

from orchestrator.store import tables
from orchestrator.store.archive import opened
from orchestrator.store.database import sole_use
from orchestrator.turns.prediction import Situation
from tests.harness import Channel, make_bot, running_hub
from tests.store.commands import contents, db


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return (
        f"sqlite:///{tmp_path}/hub.db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres_url")
    )


def context(bot):
    return Situation("the grey one", floor=bot, question="Which laptop?").context


async def ask(turn):
    turn.memory["seen"] = True
    return "Which laptop?"


async def test_everything_follows_the_key_and_merges_with_what_the_new_one_has(tmp_path, url):
    (tmp_path / "floorkeeper.toml").write_text('[bots.support]\ndescription = "Fixes laptops."\n')
    async with running_hub(
        tmp_path,
        bots=[make_bot(key, "Fixes laptops.", handler=ask) for key in ("olddesk", "support")],
        database_url=url,
    ) as hub:
        channel = Channel(hub)
        for text in ("@support hello", "@olddesk my laptop", "the grey one"):
            await channel.say("ada", text)
    before = await contents(url)
    [key] = [row["key"] for row in before["messages"] if row["text"] == "the grey one"]
    async with opened(url) as store, store.transaction() as connection:
        row = dict.fromkeys(["platform", "workspace", "author", "by"], "test")
        row |= {"message": key, "context": context("olddesk"), "bot": "olddesk", "at": 1e9}
        await connection.execute(insert(tables.corrections).values(row))
    before = await contents(url)

    def rename(*keys):
        return db(tmp_path, "rename-bot", *keys, FLOORKEEPER_DATABASE_URL=url)

    assert "First change the key" in rename("olddesk", "typo")
    if url.startswith("sqlite"):
        with sole_use(url, ""):
            assert "A hub is running" in rename("olddesk", "support")
    assert "Renamed olddesk to support" in rename("olddesk", "support")
    after = await contents(url)
    assert [(row["bot"], row["context"]) for row in after["corrections"]] == [("support", context("support"))]
    assert sum(row["total"] for row in after["tallies"]) == sum(row["total"] for row in before["tallies"])
    keys = [
        {name: value for name, value in row.items() if name != "author_name"}
        for rows in after.values()
        for row in rows
    ]
    assert '"olddesk"' not in json.dumps(keys).replace("\\", "")
    assert "Nothing is stored" in rename("olddesk", "support")
