"""What the dashboard shows: a running hub, or the database of one."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from orchestrator.config import Config
from orchestrator.hub.channels import Channels
from orchestrator.hub.hub import live_decider
from orchestrator.hub.services import Services
from orchestrator.runtime.clock import Clock
from orchestrator.store.store import Store


@dataclass(frozen=True, slots=True)
class Source:
    services: Callable[[], Services]
    """A reload replaces them."""
    database_url: str
    live: bool
    """The hub is in this process, so its connections and breakers are known."""


@contextlib.asynccontextmanager
async def from_database(config: Config, database_url: str) -> AsyncIterator[Source]:
    """There is no `Hub` here, so nothing can start a turn or take up a running hub's unfinished work."""
    decider = await asyncio.to_thread(live_decider, config, {})
    store = await Store.open(database_url)
    try:
        services = Services(config, decider, store, Channels(config, [], store, {}, Clock()), {}, {})
        yield Source(lambda: services, database_url, live=False)
    finally:
        await store.close()
