"""However often a connection fails or the hub restarts, the platform sees few attempts."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest

from orchestrator.runtime import backoff
from orchestrator.store import logins
from orchestrator.store.store import Store


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when the code under test sleeps."""
    clock = SimpleNamespace(now=1e9)

    async def sleep(seconds):
        clock.now += seconds + 1e-6

    for module in (backoff, logins):
        monkeypatch.setattr(module, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
        monkeypatch.setattr(
            module, "time", SimpleNamespace(time=lambda: clock.now, monotonic=lambda: clock.now)
        )
    return clock


async def test_waits_double_up_to_a_limit_and_end_once_a_connection_has_lasted(clock):
    pace, times = backoff.Backoff(), [clock.now]
    for _ in range(12):
        await pace.wait()
        times.append(clock.now)
    waits = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert waits[:2] == [0, 0] and waits[2:8] == sorted(waits[2:8])
    assert waits[2] <= 0.501 and all(22 <= wait <= 30.001 for wait in waits[-4:])
    clock.now = lasted = clock.now + 60
    await pace.wait()
    assert clock.now == lasted


async def test_a_crash_loop_stays_under_discords_logins_for_a_day(clock, tmp_path):
    store, times = await Store.open(f"sqlite:///{tmp_path / 'hub.db'}"), []
    while len(times) < 1000:
        await logins.Logins(store).take(0)
        times.append(clock.now)
    await store.close()
    assert times[30] - times[0] < 10
    assert all(later - earlier > logins.DAY for earlier, later in zip(times, times[900:], strict=False))


async def test_two_shards_log_in_five_seconds_apart_whichever_process_has_them(clock, database_url):
    stores, start = [await Store.open(database_url) for _ in range(2)], clock.now
    for shard, store in enumerate(stores):
        await logins.Logins(store).take(shard)
        await store.close()
    assert clock.now - start == pytest.approx(5, abs=0.01)
