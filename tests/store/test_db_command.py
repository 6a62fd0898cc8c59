import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from bots.content import Content
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import postgres_copy, schema, snapshot, writes
from orchestrator.store.archive import opened
from orchestrator.store.dialects import BATCH
from orchestrator.turns.messages import Author, Message
from tests.harness import GENERAL
from tests.store.commands import contents, db


def decided(number):
    message = Message(GENERAL, str(number), Author("ada", "Ada"), Content(f"line {number}"), 1e9 + number)
    return [writes.message(message), writes.unanswered(message, "silence", "", message.at)]


@pytest.fixture
async def live(tmp_path):
    """A store that stays open, so that its rows are still in the write-ahead file."""
    async with opened(f"sqlite:///{tmp_path}/hub.db") as store:
        await store.commit([write for number in range(600) for write in decided(number)])
        yield store


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


async def test_a_backup_beside_a_busy_writer_is_of_one_moment(live, tmp_path):
    backing_up, number = asyncio.create_task(asyncio.to_thread(db, tmp_path, "backup", "it's {}.db")), 600
    while not backing_up.done():
        await live.commit(decided(number := number + 1))
        await asyncio.sleep(0.002)
    assert "Backed up" in backing_up.result()
    out = tmp_path / "it's {}.db"
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    saved = await contents(f"sqlite:///{out}")
    total = sum(row["total"] for row in saved["tallies"] if row["span"] > 86_400)
    assert len(saved["messages"]) == len(saved["decisions"]) == total >= 600


async def test_a_backup_replaces_nothing_unasked_and_leaves_nothing_when_it_fails(live, tmp_path):
    source, out, broken = tmp_path / "hub.db", tmp_path / "old.db", tmp_path / "broken.db"
    out.write_text("last week's")
    broken.write_text("not a database, but long enough to have a header")
    (tmp_path / "link.db").symlink_to(source)
    before = set(tmp_path.iterdir())
    assert "--force" in db(tmp_path, "backup", "old.db")
    for name in ("hub.db", "hub.db-wal", "link.db", "."):
        with pytest.raises(OperatorError, match="is the database"):
            snapshot.back_up(source, tmp_path / name, replace=True)
    for path, to, cause in [
        (source, tmp_path / "absent/new.db", "Check its folder"),
        (out, source, "in use"),
        (broken, out, "not a database"),
    ]:
        with pytest.raises(OperatorError, match=cause):
            snapshot.back_up(path, to, replace=True)
    assert set(tmp_path.iterdir()) == before and out.read_text() == "last week's"
    assert "Backed up" in db(tmp_path, "backup", "old.db", "--force")
    assert await contents(f"sqlite:///{out}") == await contents(f"sqlite:///{source}")


def test_there_must_be_a_file_to_read(tmp_path):
    assert "no database at hub.db" in db(tmp_path, "backup", "new.db")
    assert "FLOORKEEPER_COPY_URL" in db(tmp_path, "copy")
    server = "postgresql://keeper:s3cret@127.0.0.1/log"
    assert "pg_dump" in db(tmp_path, "backup", "new.db", FLOORKEEPER_DATABASE_URL=server)
    assert not list(tmp_path.iterdir())


async def test_a_migrated_database_can_be_copied_to_once(live, tmp_path, postgres_url):
    said = db(tmp_path, "migrate", FLOORKEEPER_DATABASE_URL=postgres_url)
    assert f"revision {schema.revisions()[-1]}" in said
    (tmp_path / ".env").write_text(f"FLOORKEEPER_COPY_URL={postgres_url}\n")
    said = db(tmp_path, "copy")
    assert "600  messages" in said and "NOT copied" in said
    assert "is not empty" in db(tmp_path, "copy", postgres_url)
    source = await contents(f"sqlite:///{tmp_path}/hub.db")
    assert await contents(postgres_url, like=source) == source


async def test_a_copy_is_of_the_moment_it_began(live, tmp_path, postgres_url):
    source = await contents(f"sqlite:///{tmp_path}/hub.db")
    await postgres_copy.copy(
        tmp_path / "hub.db", postgres_url, lambda *_: change(tmp_path / "hub.db", "DELETE FROM tallies")
    )
    assert await contents(postgres_url, like=source) == source


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("at = 'noon'", "in messages"), ("people = '{'", "json"), ("key = hex(randomblob(4000))", "too long")],
)
async def test_a_failed_copy_leaves_the_target_empty(live, tmp_path, postgres_url, damage, cause):
    change(tmp_path / "hub.db", f"UPDATE messages SET {damage} WHERE seq = 550")
    with pytest.raises(OperatorError, match=cause) as raised:
        await postgres_copy.copy(tmp_path / "hub.db", postgres_url, lambda *_: None)
    assert "line 549" not in str(raised.value)
    assert await contents(postgres_url) == {}


async def test_a_server_that_goes_away_ends_the_copy_with_the_cause(live, tmp_path, postgres, postgres_url):
    def restart(done, _):
        if done == BATCH:
            postgres.stop()
            postgres.start()

    with pytest.raises(OperatorError, match="server is running"):
        await postgres_copy.copy(tmp_path / "hub.db", postgres_url, restart)
    assert await contents(postgres_url) == {}
