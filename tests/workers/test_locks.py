"""Workers agree on how Discord is divided, in whatever order they arrive."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from orchestrator.runtime.errors import OperatorError
from orchestrator.store.prepared import Query
from orchestrator.store.store import connection_to
from orchestrator.workers.locks import Locks


@asynccontextmanager
async def sessions(url, count):
    async with AsyncExitStack() as stack:
        connections = [connection_to(url) for _ in range(count)]
        for connection in connections:
            stack.push_async_callback(connection.close)
        yield connections


async def test_a_refused_worker_that_is_still_connected_turns_nobody_away(postgres_url):
    async with sessions(postgres_url, 3) as connections:
        first, odd, second = map(Locks, connections)
        await first.agree_on(2)
        with pytest.raises(OperatorError, match="runs with DISCORD_SHARDS=2, and this one with 3"):
            await odd.agree_on(3)
        await second.agree_on(2)


async def test_of_workers_that_start_at_once_all_with_one_number_get_in_and_no_others(postgres_url):
    numbers = [2, 3, 2, 3]
    async with sessions(postgres_url, len(numbers)) as connections:
        for _ in range(50):
            joining = [
                Locks(connection).agree_on(shards)
                for connection, shards in zip(connections, numbers, strict=True)
            ]
            refusals = await asyncio.gather(*joining, return_exceptions=True)
            admitted = [shards for shards, refusal in zip(numbers, refusals, strict=True) if not refusal]
            assert admitted in ([2, 2], [3, 3])
            for connection in connections:
                await connection.run([Query("SELECT pg_advisory_unlock_all()")])
