"""`floorkeeper serve-bot`."""

from typing import Annotated

import typer


def serve_bot(
    path: Annotated[str, typer.Argument(metavar="MODULE:CLASS", help="The bot, such as my_bot:MyBot.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8400,
) -> None:
    """Serve a Python bot to a hub over HTTP. Both need the same FLOORKEEPER_BOT_SECRET."""
    from pathlib import Path

    from bots import BotError
    from bots.loading import BotNotLoaded, load_bot
    from bots.remote.server import serve_until_stopped
    from orchestrator.config.environment import variables
    from orchestrator.runtime.errors import OperatorError

    try:
        serve_until_stopped(load_bot(path, Path()), variables(), host, port, typer.echo)
    except (BotNotLoaded, BotError) as error:
        raise OperatorError(f"{str(error).rstrip('.')}.") from error
