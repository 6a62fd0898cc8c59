"""Group commits, on both databases."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from itertools import groupby

from sqlalchemy import select

from bots import Attachment
from bots.content import Content, Quote
from orchestrator.store import erasure, tables, writes
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.records import Namespace
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import Author, Message, Place

HERE = Place("test", "acme", "general")


def said(number, **fields):
    return Message(
        HERE, f"m{number}", Author("ada", "Ada"), Content(f"it's ${number}; -- ?"), 1e9 + number / 7, **fields
    )


async def test_any_number_of_messages_comes_back_whole_and_only_the_first_copy_is_new(store):
    sent = [said(number) for number in range(299)]
    content = Content("all", (Attachment("ü.png", "image/png", "x"),), (Quote("Bob", "hm"),), private=True)
    sent.append(replace(said(299, people=("bob",), to_hub=True), content=content))
    await store.commit([writes.message(sent[5])])
    new = await asyncio.gather(*(store.try_commit([writes.message(each)]) for each in (*sent, sent[7])))
    assert [number for number, keys in enumerate(new) if not keys] == [5, 300]
    everything, last_two = await asyncio.gather(store.latest(HERE, 1000), store.latest(HERE, 2))
    assert [each.message for each in everything] == sent
    assert last_two == everything[-2:]


async def test_within_a_group_the_last_change_wins_and_counts_add_up(store):
    namespace, message = Namespace("memory", "test/acme/ada", "desk"), said(0)
    changes = [
        [
            writes.message(message, waiting=True),
            writes.data(namespace, "a", "1"),
            writes.data(namespace, "b", "1"),
        ],
        [writes.progress(message, None), writes.data(namespace, "a", "2"), writes.call("desk", 1)],
        [writes.progress(message, "working"), writes.data(namespace, "b", None), writes.call("desk", 1)],
    ]
    await asyncio.gather(*map(store.try_commit, changes))
    assert (await store.message(HERE, "m0")).progress == "working"
    assert await store.load.data(namespace.owner) == {namespace: {"a": "2"}}
    assert await store.usage(1) == {"desk": 2}


async def test_a_bad_row_fails_its_own_commit_and_no_other(store):
    bad = [writes.message(said(1)), writes.message(replace(said(2), at=None))]
    jobs = ([writes.message(said(0))], bad, [writes.message(said(3))])
    outcomes = await asyncio.gather(*map(store.try_commit, jobs), return_exceptions=True)
    assert [isinstance(outcome, Exception) for outcome in outcomes] == [False, True, False]
    assert "it's" not in str(outcomes[1])
    assert sorted(row.id for row in await store.rows(select(tables.messages))) == ["m0", "m3"]


async def test_a_commit_that_waited_out_an_outage_does_not_undo_a_later_one(store, monkeypatch):
    namespace, run, failed = (
        Namespace("memory", "test/acme/ada", "desk"),
        store.connection.run,
        asyncio.Event(),
    )

    async def fail_once(*_, **__):
        monkeypatch.setattr(store.connection, "run", run)
        failed.set()
        raise StoreUnavailable("the disk is full")

    monkeypatch.setattr(store.connection, "run", fail_once)
    earlier = asyncio.create_task(store.commit([writes.data(namespace, "a", "old"), writes.call("desk", 1)]))
    await failed.wait()
    await store.try_commit([writes.data(namespace, "a", "new")])
    await earlier
    assert (await store.load.data(namespace.owner), await store.usage(1)) == (
        {namespace: {"a": "new"}},
        {"desk": 1},
    )


async def test_on_a_slow_disk_transactions_and_steady_commits_take_turns(tmp_path):
    store, order = await Store.open(f"sqlite:///{tmp_path}/hub.db"), []
    await store.commit([writes.message(said(0))])
    slow_down = partial(store.connection._connection.set_trace_callback, lambda _: time.sleep(0.01))
    await asyncio.wrap_future(store.connection._thread.submit(slow_down))

    async def chatter():
        while order.count("transaction") < 10:
            await store.commit([writes.call("desk", 1)])
            order.append("commit")

    async def change(number):
        await erasure.record(store, "person", f"test/acme/{number}", 1)
        order.append("transaction")

    try:
        async with asyncio.TaskGroup() as tasks:
            for work in (chatter(), *map(change, range(10))):
                tasks.create_task(work)
    finally:
        await store.close()
    assert max(len(list(run)) for kind, run in groupby(order) if kind == "transaction") <= 2


async def test_a_sweep_drops_ended_conversations_with_their_data_and_keeps_memory(store):
    live, old = Conversation("live", 200), Conversation("old", 100)
    kept = [Namespace("state", "live", "desk"), Namespace("memory", "test/acme/ada", "desk")]
    await store.commit(
        [
            *(writes.conversation(each.id, each) for each in (live, old)),
            *(writes.data(namespace, "a", "1") for namespace in (*kept, Namespace("shared", "old", ""))),
            *(writes.data(namespace, "removed", None) for namespace in kept),
        ]
    )
    await erasure.drop_old(store, tables.conversations.c.at, 150)
    await erasure.drop_unused_data(store, await erasure.unused_data(store))
    assert [row.key for row in await store.rows(select(tables.conversations))] == ["live"]
    assert sorted(row[:3] for row in await store.rows(select(tables.bot_data))) == sorted(kept)
