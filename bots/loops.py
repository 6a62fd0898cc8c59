"""Runs an event loop that a bot's code cannot stop."""

import asyncio
import logging
from typing import Any

log = logging.getLogger(__name__)


def run_until(done: asyncio.Future[Any]) -> None:
    """asyncio lets these two out of any task and through the loop. Whoever awaits that task gets them too."""
    loop = done.get_loop()
    done.add_done_callback(lambda _: loop.stop())
    while not done.done():
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt) as error:
            log.warning("A bot's task or callback raised %s. The bot carries on.", type(error).__name__)
