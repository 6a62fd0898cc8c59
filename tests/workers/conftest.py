"""Workers inside the test's own process: real hubs and workers, with a session each."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from orchestrator.runtime.tasks import Tasks
from orchestrator.workers.worker import Worker
from tests.harness import channel_with


class LocalWorker(Worker):
    def __init__(self, hub, connection):
        super().__init__(hub, connection)
        self.hub = hub
        self.tasks, self.stopping = Tasks(), asyncio.Event()
        self.working = set()

    def start(self, partition, work=None):
        async def idle(over):
            self.working.add(partition)
            await over.wait()
            self.working.discard(partition)

        return self.tasks.spawn(self.serve(partition, work or idle, self.stopping))

    async def beats(self, count):
        """Until the worker has looked that often at who holds what."""
        with self.notifications.subscribe("beat") as beat:
            for _ in range(count):
                await beat.wait()
                beat.clear()


@pytest.fixture
async def join(tmp_path, postgres_url, monkeypatch):
    """Starts a worker. It beats quickly, and keeps its session however slow the machine is."""
    for name, seconds in {
        "store.postgres_connection.SILENCE_SECONDS": 600,
        "store.postgres_connection._GIVE_UP_SECONDS": 600,
        "workers.worker._BEAT_SECONDS": 0.02,
        "workers.worker._UNEVEN_SECONDS": 0,
        "workers.job_queue.RETRY_SECONDS": 0.02,
    }.items():
        monkeypatch.setattr(f"orchestrator.{name}", seconds)
    async with AsyncExitStack() as stack:

        async def join(*bots, **options):
            opening = channel_with(tmp_path, *bots, database_url=postgres_url, **options)
            channel = await stack.enter_async_context(opening)
            worker = await LocalWorker.join(channel.hub, None)
            worker.channel = channel
            stack.push_async_callback(worker.tasks.cancel)
            worker.tasks.spawn(worker.attend())
            return worker

        yield join
