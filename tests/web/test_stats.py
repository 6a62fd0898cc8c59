import time
from dataclasses import replace
from importlib.resources import files

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, inspect

from bots.content import Content
from orchestrator.store import writes
from orchestrator.store.records import Reply, TurnRecord
from orchestrator.store.reporting import DAY, HOUR, stats
from orchestrator.store.store import Store
from orchestrator.turns.messages import Author, Message
from tests.harness import GENERAL


def decided(at, place=GENERAL, role="person"):
    message = Message(place, f"{at}{place.workspace}{role}", Author("ana", "Ana", role), Content("hello"), at)
    return message, [writes.message(message), writes.unanswered(message, "silence", "", at)]


async def counted(store, since):
    return (await stats(store, "test", "acme", since)).by_bot("decision").total()


async def test_stats_cover_people_in_one_workspace_from_the_hour_asked(store):
    start = 20_000 * DAY
    others = [decided(start, replace(GENERAL, workspace="other")), decided(start, role="app")]
    for _, rows in [*(decided(start + hour * HOUR + 60) for hour in range(0, 72, 2)), *others]:
        await store.commit(rows)
    for hour in (0, 1, 22, 23, 24, 25, 70, 71):
        assert await counted(store, start + hour * HOUR) == len([h for h in range(0, 72, 2) if h >= hour])
    assert await counted(store, start + 120) == 36
    assert "No messages" in (await stats(store, "test", "acme", time.time())).describe(str)


async def test_a_turn_and_a_refusal_count_once_however_often_they_are_written(store):
    message, rows = decided(now := time.time())
    turn, reply = (
        TurnRecord(message, "leave", "obligation", now),
        Reply("r", message, "", GENERAL, "leave", Content(), now),
    )
    await store.commit([*rows, writes.turn(turn), writes.reply(reply)])
    for outcome in ("late", "answered"):
        ended = replace(turn, outcome=outcome, ended_at=now + 20)
        await store.commit([writes.turn(ended), writes.reply_status(reply, "refused")])
    words = (await stats(store, "test", "acme", now)).describe(str)
    assert "Turns: 1 late." in words and "not posted: 1 refused." in words and "≤ 30 s" in words


async def test_an_upgrade_counts_the_log_that_is_there(tmp_path):
    engine = create_engine(url := f"sqlite:///{tmp_path}/old.db")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("migrations")))
        command.upgrade(config, "0001")
        for statement, row in [*decided(1e9)[1], *decided(1e9 + 1)[1]]:
            known = [column["name"] for column in inspect(connection).get_columns(statement.value.table.name)]
            for sql, values in statement.value.queries([{name: row[name] for name in known if name in row}]):
                connection.exec_driver_sql(sql, tuple(values))
    engine.dispose()
    store = await Store.open(url)
    assert await counted(store, 0) == 2
    await store.close()
