"""The dashboard on its own, served from the database."""

import asyncio
import signal

from orchestrator.config import Config
from orchestrator.environment import Environment
from orchestrator.web.server import listening
from orchestrator.web.source import from_database


async def serve_database(config: Config, env: Environment) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with from_database(config, env.database_url()) as source, listening(source, env):
        await stopping.wait()
