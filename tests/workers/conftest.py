"""Workers inside the test's own process: real hubs and crews, with a session each."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from orchestrator.runtime.tasks import Tasks
from orchestrator.workers.crew import Crew
from tests.harness import channel_with


class Worker:
    def __init__(self, channel, crew):
        self.channel, self.hub, self.crew = channel, channel.hub, crew
        self.tasks, self.stopping = Tasks(), asyncio.Event()
        self.working = set()

    def serve(self, partition, work=None):
        async def idle(over):
            self.working.add(partition)
            await over.wait()
            self.working.discard(partition)

        return self.tasks.spawn(self.crew.serve(partition, work or idle, self.stopping))

    async def beats(self, count):
        """Until the crew has looked that often at who holds what."""
        with self.crew.news.of("beat") as beat:
            for _ in range(count):
                await beat.wait()
                beat.clear()


@pytest.fixture
async def join(tmp_path, postgres_url, monkeypatch):
    """Starts a worker. It beats quickly, and keeps its session however slow the machine is."""
    for name, seconds in {
        "store.postgres_link.SILENCE_SECONDS": 600,
        "store.postgres_link._GIVE_UP_SECONDS": 600,
        "workers.crew._BEAT_SECONDS": 0.02,
        "workers.crew._UNEVEN_SECONDS": 0,
        "workers.errands.RETRY_SECONDS": 0.02,
    }.items():
        monkeypatch.setattr(f"orchestrator.{name}", seconds)
    async with AsyncExitStack() as stack:

        async def join(*bots, **options):
            opening = channel_with(tmp_path, *bots, database_url=postgres_url, **options)
            channel = await stack.enter_async_context(opening)
            worker = Worker(channel, await Crew.join(channel.hub, None))
            stack.push_async_callback(worker.tasks.cancel)
            worker.tasks.spawn(worker.crew.attend())
            return worker

        yield join
