"""A worker that cannot reach Discord, and a database that cannot be written."""

import asyncio
import socket

import pytest

from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.database import check_database
from orchestrator.setup.findings import Findings
from orchestrator.store.archive import opened
from orchestrator.store.database import open_database
from orchestrator.workers.worker import Worker
from tests.harness import running_hub, until
from tests.office import leave
from tests.workers.site import site_with


async def test_a_worker_that_cannot_reach_discord_gives_the_shard_to_one_that_can(tmp_path, postgres_url):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}/api/v10"
        async with site_with(tmp_path, postgres_url, workers=0) as site:
            cut_off = await site.start(DISCORD_API_URL=nowhere)
            lines = ("Cannot serve discord just now", "now serves slack")
            await until(lambda: all(line in cut_off.log.read_text() for line in lines), 60)
            other = await site.start()
            await site.ready()
            assert await site.serving(site.sides[0], "hello") is other
            assert cut_off.child.returncode is None


async def test_a_read_only_standby_is_refused_and_can_still_be_read(tmp_path, postgres, postgres_url):
    await (await open_database(postgres_url)).dispose()
    with postgres.database() as empty, postgres.standing_by():
        # Each stops at another step: making the schema, noting a new channel, and joining.
        for url, channels in [(empty, []), (postgres_url, ["general"]), (postgres_url, [])]:
            with pytest.raises(OperatorError, match=r"read-only standby.*Point the URL at the primary"):
                async with running_hub(tmp_path, bots=[leave()], channels=channels, database_url=url) as hub:
                    await Worker.join(hub, None)
        with pytest.raises(OperatorError, match="Point the URL at the primary"):
            await asyncio.to_thread(check_database, postgres_url, Findings())
        async with opened(postgres_url) as store:
            assert await store.unfinished() == []
