"""JSON Lines, in and out."""

import asyncio
import stat

import pytest

from orchestrator.lab.logs import Log, read_logs
from orchestrator.runtime.errors import OperatorError
from tests.import_export.lessons import GUESS, lessons
from tests.import_export.test_labels import TRUSTING, correct, office


def chat(log_id, *texts, **fields):
    roles = ({"speaker": "ada", "role": "user"}, {"speaker": "it", "role": "bot"})
    return {
        "id": log_id,
        "messages": [roles[n % 2] | {"text": text} | fields for n, text in enumerate(texts)],
    }


@pytest.fixture
def each_backend(monkeypatch, database_url):
    monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", database_url)


def test_logs_come_out_as_they_went_in(operator, each_backend):
    timed = chat("b", "hi", "Hello.", "bye", at=0.0)
    timed["messages"][2] |= {"confirmed": False, "reply_to": 1}
    logs = [chat("a", *map(str, range(1200))), timed]
    path = operator.write("in.jsonl", *logs)
    assert "Imported 1,203 new" in operator.run("import", path)
    assert "Imported 0 new" in operator.run("import", path)
    operator.run("export", "--out", "out.jsonl.gz")
    out = operator.folder / "out.jsonl.gz"
    assert list(read_logs(out)) == [Log.model_validate(log) for log in logs]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert "Imported 0 new" in operator.run("import", out)


def test_export_creates_no_database(operator, each_backend):
    for _ in range(2):
        with pytest.raises(OperatorError, match="There is no database"):
            operator.run("export")


def test_files_may_use_the_same_ids(operator):
    operator.run(
        "import", operator.write("a.jsonl", chat(1, "one")), operator.write("b.jsonl", chat(1, "two"))
    )
    assert sorted(lessons(operator.exported())) == [("one", None), ("two", None)]


def test_the_fuller_export_of_a_conversation_wins(operator, each_backend):
    at = 1_700_000_000
    early, late, corrected = (chat("c", *"abcd"[:size], at=at) for size in (2, 4, 3))
    for log, expected in [(early, early), (late, late), (early, late), (corrected, corrected)]:
        operator.run("import", operator.write("c.jsonl", log))
        assert operator.exported() == [Log.model_validate(expected)]


async def test_a_hubs_labels_survive_export_and_import(operator, monkeypatch):
    with (operator.folder / "bots.toml").open("a") as config:
        config.write(TRUSTING)
    async with office(operator.folder) as channel:
        await channel.say("ada", "vpn is down")
        await channel.say("bob", "@hr a day off")
        await channel.say("bob", "vpn jokes")
        await correct(channel, None)

    def transfer():
        monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", "sqlite:///hub.db")
        operator.run("export", "--out", "log.jsonl")
        logs = operator.exported()
        assert [label for _, label in lessons(logs)] == [GUESS, "hr", None]
        assert "Imported 0 new" in operator.run("import", "log.jsonl")
        assert operator.exported() == logs
        with pytest.raises(OperatorError, match="is the database"):
            operator.run("export", "--out", "hub.db")
        monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", "sqlite:///other.db")
        operator.run("import", "log.jsonl")
        assert operator.exported() == logs

    await asyncio.to_thread(transfer)


def test_history_past_the_retention_period_gets_a_warning(operator):
    with (operator.folder / "bots.toml").open("a") as config:
        config.write("[hub]\nretention_days = 30\n")
    assert "retention_days" in operator.run(
        "import", operator.write("a.jsonl", chat(1, "hi", at=1_500_000_000))
    )


def test_an_exports_details_survive_import(operator, each_backend):
    details = {"to_hub": True, "outcomes": [["it", "failed"]], "notices": [{"text": "It failed.", "at": 2}]}
    log = chat("a", "hi", floorkeeper=details)
    operator.run("import", operator.write("in.jsonl", log))
    [out] = operator.exported()
    assert out == Log.model_validate(log)
    assert out.messages[0].details.outcomes == (("it", "failed"),)
