"""A workflow behind n8n's Chat Trigger, in any of its response modes."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, ValidationError

from bots.bot import Failure
from bots.content import Attachment
from bots.growing import Habits, Streaming
from bots.remote.base import RemoteBot
from bots.remote.bodies import Form
from bots.remote.context import as_text, metadata, missed
from bots.remote.n8n_answers import Answer, Execution
from bots.remote.narration import SILENT, Narration, add_unseen
from bots.remote.prompt_files import inline_texts
from bots.remote.replies import Refused
from bots.turn import Turn

if TYPE_CHECKING:
    from bots.remote.n8n_socket import Socket

_UNPUBLISHED = "Use the Chat Trigger's Chat URL, make its chat public, and activate or publish the workflow"
_NO_BUTTONS = "*(Its buttons cannot be shown here.)*"
_NO_FILES = (413, 415, 422)


class _Message(BaseModel):
    """n8n 2 wraps some of Respond to Chat's messages so."""

    type: str
    text: str
    buttons: list[Any] = Field(default_factory=list)


class N8nBot(RemoteBot):
    class Settings(RemoteBot.Settings):
        stream: Streaming = "auto"
        """With "auto", streamed answers grow in the channel once one has shown how the workflow marks its
        reasoning. True does not wait to know that, and false shows only progress."""
        uploads: bool = True
        """Upload people's files, as n8n's own chat does."""
        inline_bytes: int = Field(default=16_000, ge=0)
        """How much of a request's text files is also put in `chatInput`. A longer one loses its middle."""

    settings: Settings
    deadline_seconds = 90

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(name, settings, environ)
        self.reads_files = settings.uploads or settings.inline_bytes > 0
        self._habits = Habits(settings.stream)

    async def handle(self, turn: Turn) -> None:
        narration = Narration(turn, self._habits)
        files = [file for file in turn.attachments if file.path and self.settings.uploads]
        waiting = turn.state.pop("waiting", None)
        if not waiting or not await self._reply(turn, narration, waiting):
            try:
                await self._start(turn, narration, files)
            except Refused as refusal:  # some versions cannot take files and stream
                if not files or refusal.code not in _NO_FILES:
                    raise
                await self._start(turn, narration, ())
                add_unseen(turn)
        if turn.declined and not narration.declined:
            turn.say(SILENT)
        turn.state["started"] = True

    async def check(self) -> None:
        """The trigger answers this itself, unless its workflow is set to load sessions."""
        body = {"action": "loadPreviousSession", "sessionId": "floorkeeper-doctor"}
        async with self._connect() as link:
            try:
                await link.post(self.settings.url, body)
            except Refused as refusal:
                if refusal.code != 404:
                    raise
                raise Failure(refusal.kind, _UNPUBLISHED) from None

    def _key_headers(self, key: str) -> dict[str, str]:
        """The trigger takes only `user:password`. Any other key is for a proxy in front of it."""
        if ":" not in key:
            return super()._key_headers(key)
        return {"Authorization": f"Basic {base64.b64encode(key.encode()).decode()}"}

    async def _message(self, turn: Turn, files: Sequence[Attachment]) -> dict[str, str]:
        texts = await inline_texts(turn.attachments, self.settings.inline_bytes)
        earlier = missed(turn, self.name, remembers="started" in turn.state)
        lines = [as_text(turn, carried=[*files, *texts]), *texts.values(), earlier]
        text = "\n".join(filter(None, lines)) or as_text(turn)  # the AI Agent node refuses an empty one
        return {"action": "sendMessage", "sessionId": turn.conversation, "chatInput": text}

    async def _start(self, turn: Turn, narration: Narration, files: Sequence[Attachment]) -> None:
        message, about = await self._message(turn, files), metadata(turn)
        body: object = {**message, "metadata": about}
        if files:
            body = Form({**message, "metadata": json.dumps(about)}, [("files", file) for file in files])
        answer = Answer(turn, narration, self.settings.max_reply_bytes)
        async with self._link.raw(self.settings.url, body) as response:
            await answer.read(*response)
        if answer.execution:
            async with self._socket(turn, answer.execution) as socket:
                await _listen(turn, narration, socket, answer.execution)

    async def _reply(self, turn: Turn, narration: Narration, waiting: dict[str, Any]) -> bool:
        """False if the execution no longer waits. n8n repeats its question to each new connection."""
        execution = Execution.model_validate(waiting["execution"])
        async with self._socket(turn, execution) as socket:
            text, waits = await socket.receive() or ("", False)
            if not waits or _digest(text) != waiting["question"]:
                return False
            await socket.send(await self._message(turn, ()))
            await _listen(turn, narration, socket, execution)
        return True

    def _socket(self, turn: Turn, execution: Execution) -> "AbstractAsyncContextManager[Socket]":
        from bots.remote.n8n_socket import connected

        settings = self.settings
        return connected(
            settings.url, execution, turn.conversation, self._link.headers, settings.max_reply_bytes
        )


async def _listen(turn: Turn, narration: Narration, socket: "Socket", execution: Execution) -> None:
    while received := await socket.receive():
        text, waits = received
        narration.current.replace(_shown(text))
        if waits:
            narration.end()
            turn.question = turn.question or "".join(turn.messages[-1:])
            turn.state["waiting"] = {
                "execution": execution.model_dump(by_alias=True),
                "question": _digest(text),
            }
            return
        narration.next()
    if not socket.succeeded:
        raise Failure("its workflow ended in an error", "See its executions in n8n")
    narration.end()


def _shown(text: str) -> str:
    try:
        message = _Message.model_validate_json(text)
    except ValidationError:
        return text
    # Each is a signed link, which anyone in the channel could follow, or the platform to make a preview.
    return f"{message.text}\n\n{_NO_BUTTONS}" if message.buttons else message.text


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
