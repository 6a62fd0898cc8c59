"""A network that drops packets and closes nothing holds up no read, and a slow query is not taken for one."""

import asyncio

import pytest
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from orchestrator.store import watchdog
from orchestrator.store.store import Store
from tests.harness import until
from tests.store.relay import relay_to

SESSION = select(func.pg_backend_pid())
HELD_UP = select(func.pg_advisory_xact_lock(7))


@pytest.fixture
async def relay(postgres_url):
    async with relay_to(postgres_url) as relay:
        yield relay


@pytest.fixture
async def far(relay):
    """A store beyond the relay, with a connection in its pool."""
    store = await Store.open(relay.url)
    yield store
    await store.close()


@pytest.fixture
async def near(postgres_url, far):
    store = await Store.open(postgres_url)
    yield store
    await store.close()


@pytest.fixture
def hurry(monkeypatch):
    """Sets the seconds between looks at a connection, and those for making one and for a ping."""

    def hurry(looking=60, connecting=60, answering=60):
        monkeypatch.setattr("orchestrator.store.watchdog._ANSWER_SECONDS", answering)
        monkeypatch.setattr("orchestrator.store.watchdog._QUIET_SECONDS", looking)
        monkeypatch.setattr("orchestrator.store.postgres._CONNECT_SECONDS", connecting)

    return hurry


async def held_up(store, postgres):
    """A read that has reached the server, and waits there for the caller's lock."""
    reading = asyncio.ensure_future(store.rows(HELD_UP))
    await until(lambda: postgres.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1")
    return reading


async def test_a_pooled_connection_is_kept_until_the_network_forgets_it(far, relay, hurry):
    hurry()
    first = await far.rows(SESSION)
    assert await far.rows(SESSION) == first
    relay.forget()
    hurry(answering=0.1)
    assert await far.rows(SESSION) != first


async def test_reads_fail_while_the_network_is_cut_and_work_afterwards(far, relay, hurry):
    relay.cut()
    hurry(connecting=0.1, answering=0.1)
    with pytest.raises(OperationalError, match="did not answer"):
        await far.rows(SESSION)
    relay.mend()
    hurry()
    assert await far.rows(SESSION)


@pytest.mark.parametrize(("fault", "connecting"), [("cut", 0.1), ("forget", 60)])
async def test_a_read_whose_answer_is_lost_fails(
    far, near, relay, postgres, hurry, monkeypatch, fault, connecting
):
    broken, is_lost = asyncio.Event(), watchdog._is_lost

    async def look_once_broken(*arguments):
        await broken.wait()  # a look that the fault caught half-way would wait out its whole time limit
        return await is_lost(*arguments)

    monkeypatch.setattr(watchdog, "_is_lost", look_once_broken)
    async with near.transaction() as connection:
        await connection.execute(HELD_UP)
        hurry(looking=0.1)
        reading = await held_up(far, postgres)
        getattr(relay, fault)()
        hurry(looking=0.1, connecting=connecting)
        broken.set()
    with pytest.raises(OperationalError):
        await reading


async def test_a_long_query_and_a_transaction_that_pauses_are_left_alone(far, relay, postgres, hurry):
    hurry(looking=0.1)
    async with far.transaction() as connection:
        await connection.execute(HELD_UP)
        reading = await held_up(far, postgres)
        before = relay.accepted
        await until(lambda: reading.done() or relay.accepted > before + 12)  # each look is a connection
    assert await reading


async def test_closing_does_not_wait_for_a_silent_server(relay):
    store = await Store.open(relay.url)
    await store.connection.run([])
    relay.cut()
    await store.close()
