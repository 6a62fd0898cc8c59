"""Loads a bot from an import path such as `my_bot:MyBot`."""

import pkgutil
import sys
import traceback
from pathlib import Path

from bots.bot import Bot


class BotNotLoaded(Exception):
    pass


def load_bot(path: str, folder: Path) -> Bot:
    """The path names a `Bot` subclass or instance. Modules in `folder` are found without installing."""
    if (home := str(folder.resolve())) not in sys.path:
        sys.path.append(home)
    try:
        found = pkgutil.resolve_name(path)
        bot = found() if isinstance(found, type) and issubclass(found, Bot) else found
    except Exception as error:  # importing runs the author's code
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if home in frame.filename]
        own = [frame for frame in frames if frame.filename != __file__]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise BotNotLoaded(
            f"{path!r} could not be loaded: {type(error).__name__}: {error}{where}. "
            "The path is module:Class, and the module is installed or lies beside the config"
        ) from error
    if not isinstance(bot, Bot):
        raise BotNotLoaded(f"{path!r} is not a subclass of bots.Bot. The path is module:Class")
    return bot
