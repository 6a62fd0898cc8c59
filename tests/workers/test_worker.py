"""When a worker gives a partition up, and when it does not."""

import asyncio

import pytest

from orchestrator.hub.ports import Partition
from orchestrator.runtime.errors import Unreachable
from orchestrator.store import writes
from orchestrator.store.prepared import Query
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Place
from orchestrator.workers.forwarding import JobForwarder
from orchestrator.workers.notifications import pause
from tests.harness import make_bot, until
from tests.office import leave

EAST, WEST = Partition("test", "east"), Partition("test", "west")


async def test_a_worker_that_failed_at_a_partition_takes_it_again_only_if_nobody_else_does(join, monkeypatch):
    failing, other = await join(leave()), await join(leave())
    attempts, fail = [], asyncio.Event()

    async def work(over):
        attempts.append(over)
        if len(attempts) == 1:
            await fail.wait()
            raise Unreachable("No route to the platform.")
        await over.wait()

    failing.start(EAST, work)
    await until(lambda: attempts)
    monkeypatch.setattr("orchestrator.workers.worker._DEFER_SECONDS", 600)
    fail.set()
    await until(lambda: not failing.held)
    await failing.beats(5)
    assert len(attempts) == 1

    other.start(EAST)
    await until(lambda: other.working and not other.peers.rivals(EAST))
    monkeypatch.setattr("orchestrator.workers.worker._DEFER_SECONDS", 0)
    other.stopping.set()
    await until(lambda: len(attempts) == 2)


async def test_a_hand_over_is_put_off_while_a_late_bot_is_at_work_in_the_partition(join):
    places = {
        partition: Place("test", partition.workspace, partition.workspace) for partition in (EAST, WEST)
    }
    found = set()

    async def dig(turn):
        await until(lambda: turn.text in found, 600)
        return f"Found it in the {turn.text}."

    slow = make_bot("slow", "Digs through archives.", handler=dig, deadline_seconds=0.05)
    quick = make_bot("quick", "Answers at once.", deadline_seconds=90)
    options = {"channels": ["east", "west"], "config": "[hub]\nlate_seconds = 600"}
    busy, idle = await join(slow, quick, **options), await join(slow, quick, **options)
    for partition in places:
        busy.start(partition)
    await until(lambda: busy.working == {EAST, WEST})
    for place in places.values():
        assert await busy.channel.who("ada", f"slow: {place.channel}", place=place) == ["hub"]

    for partition in places:
        idle.start(partition)
    await until(lambda: all(map(busy.peers.rivals, places)))
    await busy.beats(5)
    for place in places.values():
        assert await busy.channel.who("ben", "quick: still there?", place=place) == ["quick"]

    found.add("west")
    await until(lambda: idle.working)
    assert (busy.working, idle.working) == ({EAST}, {WEST})
    assert "Found it in the west." in busy.channel.texts


async def test_a_worker_that_is_leaving_a_partition_leaves_its_jobs_for_the_next_holder(join):
    workers = old, new = await join(leave()), await join(leave())
    left, closed = asyncio.Event(), asyncio.Event()

    async def slow_to_close(over):
        old.working.add(EAST)
        await over.wait()
        left.set()
        await closed.wait()

    for number, worker in enumerate(workers):
        worker.answers["who"] = lambda _, number=number: asyncio.sleep(0, {"worker": number})
    old.start(EAST, slow_to_close)
    await until(lambda: old.working)
    new.start(EAST)
    assert await new.jobs.ask(EAST, "who", {}, 60) == {"worker": 0}
    old.stopping.set()
    await left.wait()
    asking = asyncio.ensure_future(new.jobs.ask(EAST, "who", {}, 60))
    await old.beats(5)
    closed.set()
    assert await asking == {"worker": 1}


async def test_a_channel_that_one_worker_enables_is_soon_read_by_the_others(join, monkeypatch):
    monkeypatch.setattr("orchestrator.workers.worker._SETTINGS_SECONDS", 600)  # so polling can't do it
    first, second, place = await join(leave()), await join(leave()), Place("test", "east", "closed")
    for worker in (first, second):
        worker.hub.inbox.allow("test", "east")
    await second.beats(5)
    await first.hub.channels.change(place, enabled=True)
    await until(lambda: second.hub.inbox.listens(place))


async def test_an_event_that_outruns_the_notification_of_its_channels_enabling_is_kept(join, monkeypatch):
    monkeypatch.setattr("orchestrator.workers.worker._SETTINGS_SECONDS", 600)
    worker, place = await join(leave()), Place("test", "east", "closed")
    worker.hub.inbox.allow("test", "east")
    store, forwarder = worker.hub.store, JobForwarder(worker, worker.hub.clock, EAST)
    await forwarder.forward({}, 1, lambda: worker.hub.inbox.listens(place))
    await store.commit([writes.controls(place, Controls(enabled=True, by_command=True))])  # unannounced
    await forwarder.forward({}, 2, lambda: worker.hub.inbox.listens(place))
    assert [at for (at,) in await store.connection.run([Query("SELECT at FROM jobs")])] == [2]


@pytest.mark.parametrize("steps", range(4))
async def test_a_notification_that_comes_with_a_cancellation_does_not_undo_it(steps):
    waiting = asyncio.ensure_future(pause(notification := asyncio.Event(), 60))
    for _ in range(3):
        await asyncio.sleep(0)
    notification.set()
    for _ in range(steps):
        await asyncio.sleep(0)
    in_time = waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled() == in_time
