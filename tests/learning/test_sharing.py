import asyncio
import io
import json
import shutil
import time
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import delete, event, update
from typer.testing import CliRunner

from orchestrator.cli import app
from orchestrator.predict.learned.versions import KEPT, Index, current_model, promote, rollback
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import models, tables
from orchestrator.store.store import Store
from orchestrator.workers.models import share_models
from tests.learning.workplace import BOTS, config_of, history, write


class Machine:
    def __init__(self, store, folder):
        self.store, self.config = store, config_of(folder=folder)
        self.folder = self.config.models_folder

    def train(self, *contents):
        for content in contents:
            (draft := self.folder / ".draft").mkdir(parents=True)
            (draft / "model.json").write_text("{}")
            (draft / "trained.npz").write_text(content)
            promote(self.config.models_folder, draft)
        return self

    def roll_back(self):
        rollback(self.config.models_folder)
        return self

    @property
    def path(self):
        return current_model(self.config.models_folder)

    async def share(self):
        """What the model in use holds afterwards."""
        await share_models(self.store, self.config)
        return self.path and (self.path / "trained.npz").read_text()


@pytest.fixture
def machines(store, tmp_path):
    return [Machine(store, tmp_path / name) for name in "abc"]


async def change(store, statement):
    async with store.transaction() as connection:
        await connection.execute(statement)


async def test_training_and_rollback_on_any_machine_reach_the_others(machines):
    a, b, late = machines
    assert [await a.share(), await b.share()] == [None, None]
    await a.train("one").share()
    assert await b.share() == "one"
    await b.train("two").share()
    assert [await a.share(), await late.share()] == ["two", "two"]
    assert {machine.path.name for machine in machines} == {"2"}

    assert [await late.roll_back().share(), await a.share(), await b.share()] == ["one"] * 3
    assert [await a.roll_back().share(), await b.share(), await late.share()] == [None] * 3
    assert [await b.train("three").share(), await a.share()] == ["three"] * 2


async def test_the_first_models_are_published_and_a_stale_folder_never_replaces_them(machines):
    empty, first, stale = machines
    first.train("old", "moved from SQLite")
    assert json.loads((first.folder / "versions.json").read_text()) == [0, 1, 2]
    before = stale.train("x", "y", "stale but newer").path
    assert await empty.share() is None
    assert await first.share() == "moved from SQLite"
    assert first.path.name == "2"
    assert [await stale.share(), await empty.share(), await first.share()] == ["moved from SQLite"] * 3
    assert (before / "trained.npz").read_text() == "stale but newer"
    assert [await stale.roll_back().share(), await first.share()] == ["old"] * 2


async def test_a_folder_restored_from_a_backup_does_not_undo_a_rollback_to_the_cold_start(machines):
    a, restored, _ = machines
    await a.train("one").share()
    shutil.copytree(a.folder, restored.folder)
    await a.roll_back().share()
    assert [await restored.share(), await a.share()] == [None, None]


@pytest.mark.parametrize("order", [1, -1])
async def test_the_later_of_two_trainings_wins_under_a_new_path(machines, monkeypatch, order):
    a, b, _ = machines
    await a.share(), await b.share()
    lost, now = a.train("earlier").path, time.time()
    monkeypatch.setattr(time, "time", lambda: now + 1)
    b.train("later")
    for machine in (a, b)[::order]:
        await machine.share()
    assert [await a.share(), await b.share()] == ["later", "later"]
    assert a.path != lost  # or the hub would not load it


async def test_a_change_follows_one_from_a_machine_whose_clock_is_ahead(machines, monkeypatch):
    ahead, b, _ = machines
    await ahead.share()
    with monkeypatch.context() as clock:
        clock.setattr(time, "time", lambda: 1e10)
        ahead.train("one", "two")
    await ahead.share(), await b.share()
    assert [await b.roll_back().share(), await ahead.share()] == ["one", "one"]


async def test_workers_may_race_and_share_a_folder(machines):
    for machine, content in zip(machines, "abc", strict=True):
        machine.train(content)
    assert len(set(await asyncio.gather(*(machine.share() for machine in machines * 2)))) == 1
    for number in range(KEPT + 2):
        racing = asyncio.gather(*(share_models(each.store, each.config) for each in machines * 2))
        await asyncio.to_thread(machines[number % 3].train, str(number))
        await racing
        await machines[number % 3].share()
        assert [await machine.share() for machine in machines] == [str(number)] * 3
    assert [len(list(machine.folder.glob("[0-9]*"))) for machine in machines] == [KEPT] * 3


@pytest.mark.parametrize("step", ["rename", "replace"])
async def test_an_adoption_that_breaks_off_leaves_the_old_model_in_use(machines, monkeypatch, step):
    def fail(*_):
        raise OSError(28, "No space left on device")

    a, b, _ = machines
    await a.train("one").share(), await b.share(), await a.train("two").share()
    with monkeypatch.context() as disk:
        disk.setattr(Path, step, fail)
        with pytest.raises(OperatorError, match="No space left"):
            await b.share()
    assert (b.path / "trained.npz").read_text() == "one"
    assert [await b.share(), b.path.name] == ["two", "2"]


async def test_what_is_deleted_from_a_folder_or_the_database_comes_back(machines, store):
    a, b, _ = machines
    await a.train("one").share()
    for delete_some in (lambda: shutil.rmtree(a.path), (a.folder / "versions.json").unlink):
        delete_some()
        assert await a.share() == "one"
    await change(store, delete(tables.models))
    assert [await b.share(), await a.share(), await b.share()] == [None, "one", "one"]


async def test_an_idle_call_asks_only_for_the_time_of_the_last_change(machines, store):
    await machines[0].train("one").share()
    async with store.transaction() as connection:
        engine = connection.sync_engine
    asked = []
    event.listen(engine._proxied, "before_cursor_execute", lambda *call: asked.append(call[2].split()))
    await machines[0].share()
    assert asked == [["SELECT", "models.at", "FROM", "models"]]


def zipped(*names, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name in names:
            archive.writestr(name, "data")
    return buffer.getvalue()


async def test_a_damaged_archive_is_refused_and_writes_nothing(machines, store, tmp_path):
    a, b, _ = machines
    await a.train("one").share()
    for archive in (
        b"not an archive",
        zipped("1/model.json").replace(b"data", b"date"),
        zipped("1/model.json", "1/../../outside"),
        zipped("1/model.json", str(tmp_path / "outside")),
        zipped("0/model.json"),
        zipped("1/trained.npz"),
        zipped("1/model.json", compression=zipfile.ZIP_DEFLATED),
        zipped(*(f"{number}/model.json" for number in range(1, 300))),
    ):
        await change(store, update(tables.models).values(archive=archive))
        with pytest.raises(OperatorError, match="DELETE FROM models"):
            await b.share()
    assert not b.folder.parent.exists()


async def test_models_past_the_limit_are_neither_sent_nor_taken(machines, store, monkeypatch):
    a, b, _ = machines
    await a.train("x" * 2000).share()
    published = await models.changed_at(store)
    monkeypatch.setattr("orchestrator.workers.models.MAX_BYTES", 1000)
    with pytest.raises(OperatorError, match="too much to share"):
        await a.train("more").share()
    assert await models.changed_at(store) == published
    with pytest.raises(OperatorError, match="too large"):
        await b.share()


def test_train_and_rollback_reach_the_workers_from_machines_that_run_none(
    postgres_url, tmp_path, monkeypatch
):
    def floorkeeper_on(machine, *arguments):
        (tmp_path / machine).mkdir()
        (config := tmp_path / machine / "bots.toml").write_text(BOTS)
        return CliRunner().invoke(app, [*arguments, "--config", str(config)], catch_exceptions=False).stdout

    async def workers_model():
        worker = Machine(await Store.open(postgres_url), tmp_path / "worker")
        await share_models(worker.store, worker.config)
        await worker.store.close()
        return worker.path

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", postgres_url)
    assert "Model 1 is now in use" in floorkeeper_on(
        "a", "train", str(write(tmp_path / "log.jsonl", history(400)))
    )
    arrived = asyncio.run(workers_model()) / "trained.npz"
    assert arrived.read_bytes() == (tmp_path / "a/models/1/trained.npz").read_bytes()
    assert "cold start" in floorkeeper_on("b", "train", "--rollback")
    assert asyncio.run(workers_model()) is None


def test_a_time_in_the_future_holds_no_later_model_back():
    next_year = time.time() + 365 * 86_400
    for seen_at in (1.0, next_year):
        trained = Index((0, 1), seen_at).changed_to((0, 1, 2))
        assert trained.is_ahead_of(next_year) and trained.at <= time.time()
