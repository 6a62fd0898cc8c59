"""Loads a bot from an import path such as `my_bot:MyBot`, or from an installed entry point."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Awaitable, Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import bots
from bots.bot import Bot
from bots.turn import Turn

ENTRY_POINTS = "floorkeeper.bots"


class BotNotLoaded(Exception):
    pass


def load_bot(path: str, folder: Path) -> Bot:
    """The path names a `Bot` subclass or instance. Modules in `folder` are found without installing."""
    installed = () if ":" in path else entry_points(group=ENTRY_POINTS, name=path)
    bot = _load(next((entry.value for entry in installed), path), folder)
    if not isinstance(bot, Bot):
        raise BotNotLoaded(f"{path!r} is not a subclass of bots.Bot. The path is module:Class")
    return bot


def load_handler(path: str, folder: Path) -> Callable[[Turn], Awaitable[str | None]]:
    handler: Callable[[Turn], Awaitable[str | None]] = _load(path, folder)
    if not inspect.iscoroutinefunction(handler):
        raise BotNotLoaded(f"{path!r} is not an async function. The path is module:function")
    return handler


def _load(path: str, folder: Path) -> Any:
    if (home := str(folder.resolve())) not in sys.path:
        sys.path.append(home)
        bots.__path__.append(str(Path(home, "bots")))  # the operator's folder of bots may have our name
    try:
        found = pkgutil.resolve_name(path)
        return found() if isinstance(found, type) and issubclass(found, Bot) else found
    except (Exception, SystemExit) as error:  # importing runs the author's code
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(home) and frame.filename != __file__]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise BotNotLoaded(
            f"{path!r} could not be loaded: {type(error).__name__}: {error}{where}. "
            "The path is module:name, and the module is installed or lies beside the config"
        ) from error
