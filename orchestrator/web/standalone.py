"""The dashboard on its own, served from the database."""

from orchestrator.config import Config
from orchestrator.environment import Environment
from orchestrator.signals import stop_requested
from orchestrator.web.server import listening
from orchestrator.web.source import from_database


async def serve_database(config: Config, env: Environment) -> None:
    stopping = stop_requested()
    async with from_database(config, env.database_url()) as source, listening(source, env):
        await stopping.wait()
