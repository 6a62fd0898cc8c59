"""`floorkeeper web`."""

from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption


def web(
    config: ConfigOption = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65_535, help="In place of FLOORKEEPER_WEB_PORT. 0 is any free one."),
    ] = None,
) -> None:
    """Serve the dashboard from the database, beside a running hub or without one."""
    import asyncio

    from orchestrator.app import open_hub
    from orchestrator.config.environment import read_environment
    from orchestrator.config.loading import load_config
    from orchestrator.runtime.log_format import log_as_a_service
    from orchestrator.runtime.signals import stop_requested
    from orchestrator.web.server import listening
    from orchestrator.web.source import Source

    log_as_a_service()
    env = read_environment()
    if port is not None:
        env.floorkeeper_web_port = port
    settings = load_config(config)

    async def serve() -> None:
        stopping = stop_requested()
        async with (
            open_hub(settings, None, env.database_url(), [], serves=False) as hub,
            listening(Source(hub, open_hub, live=False), env),
        ):
            await stopping.wait()

    asyncio.run(serve())
