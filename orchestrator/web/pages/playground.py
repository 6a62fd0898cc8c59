"""A scratch hub to chat with. It has its own bots and database, and starts when first used.

It knows what one of the live hub's workspaces has been taught. What it is taught itself stays with it.
"""

import asyncio
from contextlib import AsyncExitStack
from typing import Annotated

from aiohttp import web
from pydantic import NonNegativeInt, StringConstraints

from orchestrator.config.loading import load_config
from orchestrator.config.settings import Name
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.platforms.terminal.channel import PLACE, NotSent, Terminal
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.runtime.temporary_files import temporary_folder
from orchestrator.store.dashboard import live as queries
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import Author
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.source import Source


class _Line(Section):
    speaker: Name
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    workspace: str | None = None
    """Whose lessons to use. By default, those of the one that was taught last."""


class _Press(Section):
    speaker: Name
    post: Name
    index: NonNegativeInt


class Playground:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack = AsyncExitStack()
        self._turn = asyncio.Lock()
        self._open: tuple[Hub, Terminal] | None = None
        self._answers: list[str] = []

    def routes(self) -> list[web.RouteDef]:
        return [
            endpoint("GET", "playground", Nothing, self._messages),
            endpoint("POST", "playground", _Line, self._say),
            endpoint("POST", "playground/press", _Press, self._press),
            endpoint("POST", "playground/reset", Nothing, self._reset),
        ]

    async def close(self) -> None:
        self._open = None
        await self._stack.aclose()

    async def _messages(self, _: Nothing) -> Json:
        if self._open is None:
            return {"messages": []}
        store = self._open[0].store
        rows = await queries.page(store, PLACE.platform, PLACE.channel, None)
        return {"messages": await entries(store, rows)}

    async def _say(self, line: _Line) -> Json:
        """The result holds the private answer to a `/floor` command."""
        async with self._turn:
            hub, terminal = self._open = self._open or await self._start()
            _check_command(hub, line.text)
            await self._borrow_lessons(hub, line.workspace)
            self._answers.clear()
            try:
                await terminal.say(line.speaker, line.text)
            except NotSent as error:
                raise OperatorError(str(error)) from error
            return {"answer": "\n".join(self._answers)}

    async def _press(self, press: _Press) -> Json:
        """The result says why not, if the button is someone else's or no longer works."""
        async with self._turn:
            hub, _ = self._open = self._open or await self._start()
            person = Author(normal(press.speaker), press.speaker)
            refusal = await hub.inbox.press(PLACE, press.post, person, press.index)
            await hub.settle()
            return {"answer": refusal or ""}

    async def _reset(self, _: Nothing) -> Json:
        async with self._turn:
            await self.close()
        return {}

    async def _borrow_lessons(self, scratch: Hub, workspace: str | None) -> None:
        live = self._source.hub.lessons
        if workspace is None:
            workspace = next(iter(await live.workspaces()), None)
        scratch.lessons.book.borrowed = None if workspace is None else (live.book, workspace)

    async def _start(self) -> tuple[Hub, Terminal]:
        config = await asyncio.to_thread(load_config, self._source.hub.config.path)
        async with AsyncExitStack() as stack:
            url = f"sqlite:///{stack.enter_context(temporary_folder())}/scratch.db"
            hub = await stack.enter_async_context(self._source.open_hub(config, None, url, [PLACE.channel]))
            self._stack = stack.pop_all()
        return hub, Terminal(hub, self._show)

    def _show(self, post: Post) -> None:
        if not post.id:  # every other post is in the scratch log
            self._answers.append(post.text)


def _check_command(hub: Hub, text: str) -> None:
    """Training and rolling back would change the live hub's model, and an export would leave a file."""
    first, name, *_ = [*text.lower().split(maxsplit=2), "help"]
    if first != "/floor" or hub.inbox.commands is None:
        return
    allowed = [
        spec.name for spec in hub.inbox.commands.specs if spec.level != "operator" and spec.name != "export"
    ]
    if name not in allowed:
        raise OperatorError(f"The playground has these commands: {', '.join(allowed)}.")
