"""No import brings back what was erased."""

import asyncio
import time

import pytest

from bots.content import Content
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import erasure, writes
from orchestrator.store.archive import opened
from orchestrator.turns.messages import Author, Message, Place
from tests.import_export.test_platform_exports import START, said, slack_export, ts
from tests.store.commands import db

URL = "sqlite:///floorkeeper.db"
HISTORY = [
    said(1, "UA", "<@UH> my zebra is down"),
    said(2, "UH", "Restart the zebra."),
    said(3, "UB", "<@UH> my printer is down"),
    said(4, "UH", "Restart the printer."),
]
BOBS = ["@it my printer is down", "Restart the printer."]


def in_store(change):
    async def run():
        async with opened(URL) as store:
            await change(store)

    asyncio.run(run())


def forget_ada(store):
    return erasure.record(store, "person", "slack/T1/UA", START + 100)


def delete_adas(store):
    blank = Message(Place("slack", "T1", "C1"), ts(1), Author("", ""), Content(""), float(ts(1)))
    return store.commit([writes.message(blank), writes.deletion(blank, START + 100)])


def texts(operator):
    return [entry.text for log in operator.exported() for entry in log.messages]


@pytest.mark.parametrize("erase", [forget_ada, delete_adas])
def test_a_slack_export_comes_without_the_erased_message_and_its_answer(operator, erase):
    in_store(erase)
    later = said(200, "UA", "back again")
    assert "forgotten, with the answers to them: 2" in operator.run(
        "import", slack_export(operator, [*HISTORY, later])
    )
    assert texts(operator) == [*BOBS, "back again"]


@pytest.mark.parametrize("erase", [forget_ada, delete_adas])
def test_so_does_the_hubs_own_export(operator, erase, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("FLOORKEEPER_DATABASE_URL", "sqlite:///earlier.db")
        operator.run("import", slack_export(operator, [*HISTORY[:2], said(200, "UB", "still here")]))
        operator.run("export", "--out", "log.jsonl")
    in_store(erase)
    operator.run("import", "log.jsonl")
    assert texts(operator) == ["still here"]


def test_nothing_past_retention_is_stored(operator):
    with (operator.folder / "bots.toml").open("a") as config:
        config.write("[hub]\nretention_days = 30\n")
    recent = said(int(time.time()) - START, "UB", "today's")
    assert "retention_days: 4" in operator.run("import", slack_export(operator, [*HISTORY, recent]))
    assert texts(operator) == ["today's"]


def test_an_erased_channel_stays_erased(operator):
    operator.run("import", export := slack_export(operator, HISTORY))
    assert "no messages of a channel 'büro'" in db(
        operator.folder, "erase", "--channel", "büro", FLOORKEEPER_DATABASE_URL=URL
    )
    assert "Erased 4" in db(operator.folder, "erase", "--channel", "C1", FLOORKEEPER_DATABASE_URL=URL)
    operator.run("import", export)
    assert not any(b"zebra" in path.read_bytes() for path in operator.folder.glob("floorkeeper.db*"))


@pytest.mark.parametrize("given", ["dump", "dump/C1.json"])
def test_a_dump_of_slackdumps_is_refused_by_name(operator, given):
    operator.write("dump/channels.json", [{"id": "C1"}])
    operator.write("dump/C1.json", {"name": "general", "messages": HISTORY, "channel_id": "C1"})
    with pytest.raises(OperatorError, match="slackdump export"):
        operator.run("import", given)
