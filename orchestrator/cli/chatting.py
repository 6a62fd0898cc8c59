"""`floorkeeper chat`."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TextIO, TypeVar

from orchestrator.app import running_hub
from orchestrator.config.config import load_config
from orchestrator.config.environment import CHAT_DATABASE, read_environment
from orchestrator.hub.hub import Hub
from orchestrator.platforms.terminal.channel import PLACE
from orchestrator.platforms.terminal.lines import serve_json
from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.files import secure_files

T = TypeVar("T")


def chat(path: Path | None, speaker: str, *, why: bool) -> None:
    from orchestrator.platforms.terminal.screen import Screen

    _with_hub(path, lambda hub: Screen(hub, speaker, why=why).run())


def chat_json(path: Path | None, out: TextIO) -> None:
    if faults := _with_hub(path, lambda hub: serve_json(hub, out)):
        raise OperatorError(faults[0] + (f" ({len(faults) - 1} more were not sent.)" if faults[1:] else ""))


def _with_hub(path: Path | None, use: Callable[[Hub], Awaitable[T]]) -> T:
    config, env = load_config(path), read_environment()
    secure_files(config, env)
    url, guest = env.database_url(CHAT_DATABASE), env.floorkeeper_database_url is not None

    async def serve() -> T:
        async with running_hub(config, url, [PLACE.channel], guest=guest) as hub:
            return await use(hub)

    return asyncio.run(serve())
