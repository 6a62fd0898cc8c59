"""The channel behind both the interactive chat and its JSON form."""

import asyncio
import sys
import threading
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence

from orchestrator.admin.commands import run_command
from orchestrator.hub.hub import Hub
from orchestrator.platforms.base import Post
from orchestrator.store.writer import StoreUnavailable
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import MAX_CHARACTERS, Author, Message, Place, well_formed

PLACE = Place("terminal", "local", "terminal")


class NotSent(Exception):
    """The line never reached the hub. The message says why."""


class Terminal:
    name = PLACE.platform

    def __init__(self, hub: Hub, show: Callable[[Post], object]) -> None:
        self._hub = hub
        self._show = show
        hub.attach(self)

    def split(self, post: Post) -> Sequence[str]:
        return [post.text]

    async def post(self, post: Post) -> str:
        self._show(post)
        return post.id

    async def find(self, post: Post) -> Sequence[str]:
        return []  # the screen it may have been on is gone

    async def thread_history(self, place: Place) -> Sequence[Message]:
        return []

    async def say(self, speaker: str, text: str) -> str:
        """Send a message or a `/floor` command, wait for its answers, and return the reason for them."""
        if len(text) > MAX_CHARACTERS:
            raise NotSent(f"A message may hold at most {MAX_CHARACTERS:,} characters. Send it in parts.")
        speaker = well_formed(speaker).strip()
        author, services = Author(normal(speaker), speaker), self._hub.services
        word, *rest = text.split(maxsplit=1) or [""]
        if word.lower() == "/floor":
            answer = await run_command(services, PLACE, author, "".join(rest), operator=True)
            self._show(Post("", PLACE, None, answer, time.time()))
            return "the message is a command"
        message = Message(PLACE, uuid.uuid4().hex, author, text, time.time())
        try:
            await self._hub.receive(message)
        except StoreUnavailable as error:
            raise NotSent(
                f"The database cannot be written ({error}). Free it, then send this again."
            ) from error
        await self._hub.settle()
        return str(await services.store.explain(PLACE, message.id))


async def piped_lines() -> AsyncIterator[str]:
    """Standard input, read on a daemon thread so that a waiting read cannot hold up the exit."""
    loop, wanted = asyncio.get_running_loop(), threading.Semaphore(0)
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as stream:
            while wanted.acquire():
                loop.call_soon_threadsafe(lines.put_nowait, line := stream.readline())
                if not line:
                    return

    threading.Thread(target=read, name="standard input", daemon=True).start()
    while True:
        wanted.release()
        if not (line := await lines.get()):
            return
        if line.strip():
            yield line.rstrip("\n")
