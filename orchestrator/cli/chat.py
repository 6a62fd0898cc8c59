"""`floorkeeper chat`."""

import contextlib
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from orchestrator.cli.options import (
    ConfigOption,
)
from orchestrator.runtime.errors import OperatorError

if TYPE_CHECKING:
    from orchestrator.hub.hub import Hub

T = TypeVar("T")


def chat(
    config: ConfigOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='Read {"speaker", "text"} lines, with any "files", and print JSON.')
    ] = False,
    speaker: Annotated[str, typer.Option("--as", metavar="NAME", help="Whom to speak as.")] = "you",
    why: Annotated[bool, typer.Option("--why", help="Show why each turn went as it did.")] = False,
) -> None:
    """Talk to the bots in the terminal, with no tokens."""
    if not as_json:
        from orchestrator.platforms.terminal.screen import Screen

        _with_hub(config, lambda hub: Screen(hub, speaker, why=why).run())
        return
    from orchestrator.platforms.terminal.lines import serve_json

    out = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # a bot's stray print must not spoil the JSON
        faults = _with_hub(config, lambda hub: serve_json(hub, out))
    if faults:
        raise OperatorError(faults[0] + (f" ({len(faults) - 1} more were not sent.)" if faults[1:] else ""))


def _with_hub(path: Path | None, use: Callable[["Hub"], Awaitable[T]]) -> T:
    import asyncio

    from orchestrator.app import running_hub
    from orchestrator.config.environment import CHAT_DATABASE, read_environment
    from orchestrator.config.loading import load_config
    from orchestrator.platforms.terminal.channel import PLACE
    from orchestrator.setup.files import secure_files

    config, env = load_config(path), read_environment()
    secure_files(config, env)
    url, guest = env.database_url(CHAT_DATABASE), env.floorkeeper_database_url is not None

    async def serve() -> T:
        async with running_hub(config, url, [PLACE.channel], guest=guest) as hub:
            return await use(hub)

    return asyncio.run(serve())
