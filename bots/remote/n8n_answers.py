"""What an n8n workflow answers over HTTP: an item, text, a file, or a stream that is labelled as JSON."""

import contextlib
import json
import mimetypes
from collections.abc import AsyncGenerator, AsyncIterable
from typing import Any

from pydantic import BaseModel, Field, RootModel

from bots.bot import Failure
from bots.files import File
from bots.remote import framing
from bots.remote.inbox import Inbox
from bots.remote.narration import Narration
from bots.remote.replies import JSON_LINES, decoded, parse
from bots.turn import Turn

_ADVICE = "Use the Chat Trigger's Chat URL"
UNSHOWN = "(It answered, but with no field called `output`, `text` or `message`.)"

_JSON = ("application/json", JSON_LINES, "application/octet-stream")
_TEXT = ("text/plain", "text/html", "text/markdown")
_CHUNKS = ("begin", "item", "end", "error", "keepalive")


class Execution(BaseModel):
    """One whose messages come over a WebSocket."""

    id: str = Field(alias="executionId")
    token: str = Field(default="", alias="resumeToken")


class _Item(BaseModel):
    output: Any = None
    text: str | None = None
    message: str | None = None

    @property
    def words(self) -> str | None:
        """Other fields are the workflow's own data, which nobody chose to show."""
        if isinstance(self.output, dict | list):  # from an output parser
            return f"```json\n{json.dumps(self.output, indent=2, ensure_ascii=False)}\n```"
        return next((str(each) for each in (self.output, self.text, self.message) if each is not None), None)


class _Source(BaseModel):
    node: str = Field(default="", alias="nodeName")
    item: int = Field(default=0, alias="itemIndex")


class _Chunk(BaseModel):
    type: str
    content: str | None = None
    metadata: _Source = _Source()


class Answer:
    def __init__(self, turn: Turn, narration: Narration, max_bytes: int) -> None:
        self._turn, self._narration, self._max_bytes = turn, narration, max_bytes
        self._texts: dict[tuple[str, int], str] = {}
        """What each node has streamed and is not yet said. The first one shows."""
        self._ended: set[tuple[str, int]] = set()
        self._failed = False
        self.execution: Execution | None = None

    async def read(self, kind: str, name: str, chunks: AsyncIterable[bytes]) -> None:
        if name or kind not in (*_JSON, *_TEXT):
            await self._file(kind, name, chunks)
            return
        whole, streams = bytearray(), False
        async for line in framing.lines(chunks, self._max_bytes):
            if streams := streams or (not whole.strip() and _starts_a_stream(line)):
                if line.strip():
                    self._take(parse(_Chunk, decoded(line, _ADVICE), "a piece of a stream"))
            else:
                whole += line + b"\n"
                framing.check(len(whole) - 1, self._max_bytes)
        if self._failed:
            raise Failure("its workflow ended in an error", "See its executions in n8n")
        self._ended.update(self._texts)
        self._say_ended()
        if whole.strip():
            self._whole(whole.decode(errors="replace") if kind in _TEXT else decoded(bytes(whole), _ADVICE))
        self._narration.end()

    async def _file(self, kind: str, name: str, chunks: AsyncIterable[bytes]) -> None:
        async def pieces() -> AsyncGenerator[bytes]:
            async for chunk in chunks:
                yield chunk

        with Inbox(self._turn) as inbox:
            name = name or f"file{mimetypes.guess_extension(kind) or ''}"
            self._turn.say(files=[File(name, await inbox.receive(pieces()), kind)])

    def _whole(self, document: Any) -> None:
        match document:
            case str(text):
                if text.lstrip()[:15].lower().startswith(("<!doctype html", "<html")):
                    raise Failure("it answered with a web page", "Use the Chat Trigger's Chat URL")
                texts = [text]
            case {"executionStarted": True}:
                self.execution, texts = parse(Execution, document, "an execution"), []
            case _:
                listed = document if isinstance(document, list) else [document]
                items = parse(RootModel[list[_Item]], listed, "a workflow's item").root
                texts = [words for item in items if (words := item.words) is not None]
                texts = texts or [UNSHOWN] * any(listed)
        for text in texts:
            self._narration.current.replace(text)
            self._narration.next()

    def _take(self, chunk: _Chunk) -> None:
        source = chunk.metadata.node, chunk.metadata.item
        match chunk.type:
            case "begin":
                self._turn.progress(source[0] and f"{source[0]}…")
            case "item":
                self._failed = False  # a node may be set to go on after an error
                known = self._texts.get(source, "")
                self._texts[source] = known + (
                    chunk.content or "" if known else _unwrapped(chunk.content or "")
                )
                framing.check(sum(map(len, self._texts.values())) + len(self._texts), self._max_bytes)
            case "end" if source in self._texts:
                self._ended.add(source)
            case "error":
                self._failed = True
        self._say_ended()

    def _say_ended(self) -> None:
        for source, text in list(self._texts.items()):
            self._narration.current.model = source[0]  # one node's habits say nothing of another's
            self._narration.current.replace(text)
            if source not in self._ended:
                return
            self._ended.remove(source)
            del self._texts[source]
            self._narration.next()


def _starts_a_stream(line: bytes) -> bool:
    with contextlib.suppress(Failure):
        match decoded(line, _ADVICE):
            case {"type": str(kind), **rest}:
                return kind in _CHUNKS and ("metadata" in rest or not rest)
    return False


def _unwrapped(content: str) -> str:
    """Respond to Webhook streams a whole item as one piece."""
    with contextlib.suppress(ValueError, RecursionError):
        if (words := _Item.model_validate_json(content).words) is not None:
            return words
    return content
