"""`floorkeeper web`."""

from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption

commands = typer.Typer()


@commands.command()
def web(
    config: ConfigOption = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65_535, help="In place of FLOORKEEPER_WEB_PORT. 0 is any free one."),
    ] = None,
) -> None:
    """Serve the dashboard from the database, beside a running hub or without one."""
    import asyncio

    from orchestrator.cli.log_format import log_as_a_service
    from orchestrator.config import load_config
    from orchestrator.environment import read_environment
    from orchestrator.web.standalone import serve_database

    log_as_a_service()
    env = read_environment()
    if port is not None:
        env.floorkeeper_web_port = port
    asyncio.run(serve_database(load_config(config), env))
