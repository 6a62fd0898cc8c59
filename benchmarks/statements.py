"""CPU time of the statements that every message needs: as the store runs them, and through SQLAlchemy.

python -m benchmarks.statements [--database URL]

The database must be an empty one. By default it is a temporary SQLite file.
"""

import argparse
import asyncio
import itertools
import tempfile
import time

from sqlalchemy import bindparam, select

from bots.content import Content
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.store.tables import conversations, messages
from orchestrator.turns.messages import Author, Message, Place

REPEATS = 300
PLACE, ADA = Place("test", "team", "general"), Author("ada", "Ada")
IDS = map(str, itertools.count())


def new_messages(count):
    return [writes.message(Message(PLACE, next(IDS), ADA, Content("a cheap hotel"), 0)) for _ in range(count)]


async def microseconds(work):
    await work()
    started = time.process_time()
    for _ in range(REPEATS):
        await work()
    return (time.process_time() - started) / REPEATS * 1e6


async def measure(url):
    store = await Store.open(url)
    insert = writes.Statement.MESSAGE.value.statement(tuple(new_messages(1)[0].row))
    stored = select(messages.c.key).where(messages.c.key.in_(bindparam("keys", expanding=True)))

    async def through_sqlalchemy(count):
        rows = [write.row for write in new_messages(count)]
        async with store.transaction() as connection:
            await connection.execute(stored, {"keys": [row["key"] for row in rows]})
            await connection.execute(insert, rows)

    absent = select(conversations.c.state).where(conversations.c.key == "absent")
    cases = {
        "Store 1 message": (lambda: store.commit(new_messages(1)), lambda: through_sqlalchemy(1)),
        "Store 20 messages": (lambda: store.commit(new_messages(20)), lambda: through_sqlalchemy(20)),
        "Look a conversation up": (lambda: store.load.conversation("absent"), lambda: store.rows(absent)),
    }
    try:
        for name, (prepared, plain) in cases.items():
            ours, theirs = await microseconds(prepared), await microseconds(plain)
            print(f"{name}: {ours:.0f} µs prepared, {theirs:.0f} µs through SQLAlchemy")
    finally:
        await store.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", metavar="URL")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(parser.parse_args().database or f"sqlite:///{folder}/hub.db"))
