"""The hub's end of Floorkeeper's own protocol."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path

from bots.bot import Failure
from bots.files import File
from bots.growing import grow
from bots.remote import protocol
from bots.remote.base import RemoteBot
from bots.remote.bodies import JsonBody
from bots.remote.inbox import Inbox
from bots.remote.replies import Refused, parse
from bots.remote.settings import Variable
from bots.turn import Turn

log = logging.getLogger(__name__)

_DESCRIBE_SECONDS = 10
_STOP_SECONDS = 2
_MAX_UNKNOWN_FIELDS = 50
_FIELD_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)


class HttpBot(RemoteBot):
    class Settings(RemoteBot.Settings):
        secret_env: Variable = protocol.SECRET_VARIABLE
        """The variable that holds the secret with which requests are signed."""
        reads_files: bool | None = None
        """Whether it gets the bytes of people's files. By default, it is asked whenever there are some."""

    settings: Settings
    deadline_seconds = 30
    describes_itself = True

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(name, settings, environ)
        self.reads_files = settings.reads_files is not False
        self._unknown_fields: set[str] = set()

    async def describe(self) -> None:
        for field, value in await self._description():
            if field != "reads_files":  # it may learn to while the hub runs
                setattr(self, field, value)

    async def check(self) -> None:
        await self._description()

    async def handle(self, turn: Turn) -> None:
        await self._take("turn", turn)

    async def approved(self, turn: Turn) -> None:
        await self._take("approved", turn)

    async def denied(self, turn: Turn) -> None:
        await self._take("denied", turn)

    async def hear(self, turn: Turn) -> None:
        await self._link.post(*await self._signed("hear", turn))

    async def _take(self, kind: str, turn: Turn) -> None:
        """The exchange has a task of its own, so that the bot hears of a stop before the hub hangs up."""
        request = await self._signed(kind, turn, with_files=await self._wants_files(turn))
        exchange = asyncio.create_task(self._exchange(request, turn))
        try:
            await asyncio.shield(exchange)
        except asyncio.CancelledError:
            if turn.stopped:
                with contextlib.suppress(Failure, TimeoutError, RuntimeError):  # the last: the pool is closed
                    async with asyncio.timeout(_STOP_SECONDS):
                        await self._link.post(*await self._signed("stop", turn))
            raise
        finally:
            exchange.cancel()

    async def _exchange(self, request: tuple[str, JsonBody, dict[str, str]], turn: Turn) -> None:
        documents = self._link.documents(*request, more_bytes=protocol.MAX_FILE_DATA_BYTES)
        with Inbox(turn) as inbox:
            reader = _Reader(turn, inbox)
            async with contextlib.aclosing(documents):
                async for document in documents:
                    if not turn.stopped:
                        reply = parse(
                            protocol.Reply, document, "as docs/reference/http-protocol.md describes"
                        )
                        self._log_once(reply.unknown_fields)
                        await reader.read(reply)

    async def _wants_files(self, turn: Turn) -> bool:
        """A bot that has not said so may have a small limit on requests."""
        if self.settings.reads_files is not None or not any(file.path for file in turn.attachments):
            return bool(self.settings.reads_files)
        try:
            return (await self._description()).reads_files
        except Failure as error:
            if error.harmless and not isinstance(error, Refused):
                raise
            return False  # it need not answer `describe`

    def _log_once(self, fields: set[str]) -> None:
        for field in sorted(fields - self._unknown_fields)[: _MAX_UNKNOWN_FIELDS - len(self._unknown_fields)]:
            self._unknown_fields.add(field)
            shown = field if _FIELD_NAME.fullmatch(field) else "with an odd name"
            log.warning("%s sent the field %s, which the protocol lacks. It is ignored.", self.name, shown)

    async def _description(self) -> protocol.Description:
        try:
            async with self._connect() as link, asyncio.timeout(_DESCRIBE_SECONDS):
                answer = await link.post(*await self._signed("describe"))
        except TimeoutError:
            raise Failure(f"it did not describe itself within {_DESCRIBE_SECONDS} s", harmless=True) from None
        return parse(protocol.Description, answer or {}, "a description")

    async def _signed(
        self, kind: str, turn: Turn | None = None, *, with_files: bool = False
    ) -> tuple[str, JsonBody, dict[str, str]]:
        body = protocol.request(kind, self.name, turn, with_files=with_files)
        return self.settings.url, body, await protocol.signed(self._secret(self.settings.secret_env), body)


class _Reader:
    """Does to a turn what the lines of its answer say."""

    def __init__(self, turn: Turn, inbox: Inbox) -> None:
        self._turn = turn
        self._inbox = inbox
        self._paths: dict[str, Path] = {}

    async def read(self, reply: protocol.Reply) -> None:
        turn = self._turn
        if reply.error is not None:
            raise Failure(
                "it reported an error", "See its log", harmless=bool(reply.harmless) and turn.declined
            )
        turn.private = turn.private or reply.is_private
        if piece := reply.file_data:
            self._paths[piece.id] = await self._inbox.decode(piece.data, self._paths.get(piece.id))
        # Nothing is awaited after the files, so that a line's messages and data are stored together.
        messages = [(each, [await self._file(file) for file in each.files]) for each in reply.messages or ()]
        for shelf in protocol.SHELVES:
            if (data := getattr(reply, shelf)) is not None:
                setattr(turn, shelf, data)
        if reply.draft is not None:
            grow(turn, reply.draft, replace=True)
        if reply.delta:
            grow(turn, reply.delta)
        for message, files in messages:
            self._say(message, files)
        if reply.progress is not None:
            turn.progress(reply.progress)
        if reply.question is not None:
            turn.question = reply.question
        if reply.hand_off:
            turn.hand_off(reply.hand_off.bot, reply.hand_off.text)
        turn.acts += reply.acts or ()

    def _say(self, message: protocol.Message, files: list[File]) -> None:
        turn, private = self._turn, self._turn.private
        turn.end_stream()
        turn.private = private or message.is_private
        turn.say(message.text, choices=message.choices, files=files)
        if message.approval:
            turn.request_approval(message.approval.action, data=message.approval.data)
        turn.private = private

    async def _file(self, file: protocol.SentFile) -> File:
        if file.id is not None and file.id not in self._paths:
            raise Failure("it named a file that it had not sent", "Send its file_data first")
        path = await self._inbox.decode(file.data, None if file.id is None else self._paths[file.id])
        return File(file.name, path, file.type)
