"""The bot that streams and handles files. The hub's process imports it, as it does `instant`."""

import asyncio
from pathlib import Path

from bots import Bot, File, Turn

PIECES, STREAM_SECONDS = 250, 5


class Agent(Bot):
    name = "agent"
    description = "Writes long reports, and returns the files that it is given."

    async def handle(self, turn: Turn) -> None:
        if turn.attachments:
            turn.say(files=[File(file.name, Path(file.path)) for file in turn.attachments])
            return
        for number in range(PIECES):
            turn.stream(f"word{number} ")
            await asyncio.sleep(STREAM_SECONDS / PIECES)
