"""A scratch hub to chat with. It has its own bots and database, and starts when first used.

It knows what one of the live hub's workspaces has been taught. What it is taught itself stays with it.
"""

import asyncio
import secrets
from contextlib import AsyncExitStack
from typing import Annotated

from aiohttp import web
from pydantic import Field, NonNegativeInt, StringConstraints

from bots.files import MAX_FILES
from orchestrator.config.loading import load_config
from orchestrator.config.settings import Name
from orchestrator.hub.hub import Hub
from orchestrator.platforms.terminal.channel import PLACE, person
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.runtime.temporary_files import temporary_folder
from orchestrator.store.dashboard import live
from orchestrator.web.endpoints import Json, Nothing, Position, Word, endpoint
from orchestrator.web.entries import content, entries
from orchestrator.web.markdown import tree
from orchestrator.web.pages.messages import Named, why
from orchestrator.web.scratch import ScratchChannel
from orchestrator.web.source import Source

_AT_ONCE = 200


class _Reading(Section):
    speaker: Name = "nobody"
    """Whose private replies to show."""
    since: Position = 1


class _Line(Section):
    speaker: Name
    text: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    files: list[Word] = Field(default=[], max_length=MAX_FILES)
    """The links that their uploads returned."""
    workspace: Word | None = None
    """Whose lessons to use. By default, those of the one that was taught last."""


class _OnPost(Section):
    speaker: Name
    post: Word


class _Press(_OnPost):
    index: NonNegativeInt


class _Download(_OnPost):
    index: int = Field(ge=0, strict=False)


class _Upload(Section):
    name: Annotated[str, StringConstraints(min_length=1, max_length=255)]
    type: Word = ""


class Playground:
    """No request waits for a bot. The result of an act holds what its speaker alone is told."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack = AsyncExitStack()
        self._changing = asyncio.Lock()
        self._channel: ScratchChannel | None = None
        self._session = ""

    def routes(self) -> list[web.RouteDef]:
        return [
            endpoint("GET", "playground", _Reading, self._messages),
            endpoint("GET", "playground/why", Named, self._why),
            endpoint("GET", "playground/workspaces", Nothing, self._workspaces),
            endpoint("POST", "playground", _Line, self._say),
            endpoint("POST", "playground/press", _Press, self._press),
            endpoint("POST", "playground/stop", _OnPost, self._stop),
            endpoint("POST", "playground/reset", Nothing, self._reset),
            web.post("/api/playground/file", self._upload),
            web.get("/api/playground/file", self._download),
        ]

    async def close(self) -> None:
        self._channel, self._session = None, ""
        await self._stack.aclose()

    async def _messages(self, asked: _Reading) -> Json:
        """`session` changes with each start, after which the messages are numbered anew."""
        channel, session = self._channel, self._session
        if channel is None:
            return {"messages": [], "more": False, "session": session}
        rows = await live.logged_since(channel.hub.store, asked.since, _AT_ONCE)
        found = await entries(channel.hub, rows, limit=None)
        for entry in found:
            if not entry["deleted"] and (kept := channel.kept(entry["id"], person(asked.speaker).id)):
                entry |= content(kept, markdown=True) | {"downloads": True}
        return {"messages": found, "more": len(rows) == _AT_ONCE, "session": session}

    async def _why(self, asked: Named) -> Json:
        return await why((await self._opened()).hub, asked)

    async def _workspaces(self, _: Nothing) -> Json:
        return {"workspaces": await self._source.hub.lessons.workspaces()}

    async def _say(self, line: _Line) -> Json:
        if not line.text and not line.files:
            raise OperatorError("Type a message, or attach a file.")
        channel = await self._opened()
        _check_command(channel.hub, line.text)
        await self._borrow_lessons(channel.hub, line.workspace)
        sent = await channel.send(line.speaker, line.text, [channel.uploaded(each) for each in line.files])
        return _told(sent.answer.text if sent.answer else None)

    async def _press(self, press: _Press) -> Json:
        inbox = (await self._opened()).hub.inbox
        return _told(await inbox.press(PLACE, press.post, person(press.speaker), press.index))

    async def _stop(self, asked: _OnPost) -> Json:
        inbox = (await self._opened()).hub.inbox
        return _told(await inbox.stop(PLACE, asked.post, person(asked.speaker)))

    async def _reset(self, _: Nothing) -> Json:
        async with self._changing:
            await self.close()
        return {}

    async def _upload(self, request: web.Request) -> web.Response:
        asked, channel = _Upload.model_validate(dict(request.query)), await self._opened()
        try:
            link = await channel.upload(asked.name, asked.type, request.content.iter_any())
        except OSError as error:
            raise OperatorError(f"The file could not be kept: {error.strerror}.") from error
        return web.json_response({"link": link})

    async def _download(self, request: web.Request) -> web.FileResponse:
        """As bare bytes, so that no browser runs what a bot wrote."""
        asked = _Download.model_validate(dict(request.query))
        channel = await self._opened()
        kept, logged = (
            channel.kept(asked.post, person(asked.speaker).id),
            await channel.hub.store.message(PLACE, asked.post),
        )
        if not kept or not logged or logged.deleted or asked.index >= len(kept.attachments):
            raise OperatorError("That file is no longer in the playground.")
        headers = {"Content-Type": "application/octet-stream", "Content-Disposition": "attachment"}
        return web.FileResponse(kept.attachments[asked.index].path, headers=headers)

    async def _borrow_lessons(self, scratch: Hub, workspace: str | None) -> None:
        lessons = self._source.hub.lessons
        if workspace is None:
            workspace = next(iter(await lessons.workspaces()), None)
        scratch.lessons.book.borrowed = None if workspace is None else (lessons.book, workspace)
        scratch.lessons.examples.borrowed = lessons.examples
        await scratch.lessons.refresh()

    async def _opened(self) -> ScratchChannel:
        async with self._changing:
            if self._channel is None:
                self._channel, self._session = await self._start(), secrets.token_hex(8)
            return self._channel

    async def _start(self) -> ScratchChannel:
        config = await asyncio.to_thread(load_config, self._source.hub.config.path)
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(temporary_folder())
            url = f"sqlite:///{folder}/scratch.db"
            hub = await stack.enter_async_context(self._source.open_hub(config, None, url, [PLACE.channel]))
            self._stack = stack.pop_all()
        return ScratchChannel(hub, folder)


def _told(words: str | None) -> Json:
    return {"answer": words or "", "markdown": tree(words or "")}


def _check_command(hub: Hub, text: str) -> None:
    """Training and rolling back would change the live hub's model, and an export would leave a file."""
    first, name, *_ = [*text.lower().split(maxsplit=2), "help", ""]
    if first != "/floor" or hub.inbox.commands is None:
        return
    allowed = [
        spec.name for spec in hub.inbox.commands.specs if spec.level != "operator" and spec.name != "export"
    ]
    if name not in allowed:
        raise OperatorError(f"The playground has these commands: {', '.join(allowed)}.")
