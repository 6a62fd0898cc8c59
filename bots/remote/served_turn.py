"""One turn of a bot under `serve-bot`, and the lines that tell the hub how it goes."""

import asyncio
import logging
import secrets
import shutil
import tempfile
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

from bots.bot import Bot, BotError
from bots.content import Attachment, Content
from bots.remote import protocol
from bots.remote.bodies import base64_of
from bots.remote.inbox import Inbox
from bots.turn import Turn

log = logging.getLogger(__name__)

_DRAFT_SECONDS = 0.05


class ServedTurn:
    def __init__(self, bot: Bot, kind: str, told: protocol.Told) -> None:
        self._handler = {"turn": bot.handle, "approved": bot.approved, "denied": bot.denied}.get(
            kind, bot.hear
        )
        self._hearing = kind == "hear"
        self._files = told.attachments
        self._hub_keeps_privacy = "private" in told.model_fields_set
        self._folder = Path(tempfile.gettempdir(), f"floorkeeper-{secrets.token_hex(12)}")
        self._turn = Turn(**dict(told), folder=self._folder)
        self._task: asyncio.Task[protocol.Reply | None] | None = None
        self._sent = 0
        self._draft = ""

    def stop(self) -> None:
        self._turn.stopped = True
        if self._task:
            self._task.cancel()

    async def lines(self) -> AsyncGenerator[tuple[bytes, bool]]:
        """Lines whenever the handler waits after a change, and the last, marked so, when it returns."""
        loop, changed, turn = asyncio.get_running_loop(), asyncio.Event(), self._turn
        if not self._hearing:
            turn.on_message = turn.on_draft = lambda: loop.call_soon_threadsafe(changed.set)
        self._task = task = asyncio.create_task(self._run())
        task.add_done_callback(lambda _: changed.set())
        try:
            while await changed.wait() and not task.done():
                changed.clear()
                async for line in self._news():
                    yield line, False
                await asyncio.wait([task], timeout=_DRAFT_SECONDS)
            if ending := protocol.Reply(error="it was cancelled") if task.cancelled() else task.result():
                yield ending.line(), True
                return
            async for line in _file_lines(turn.replies[self._sent :]):
                yield line, False
            yield self._messages(finished=True), True
        finally:
            if not task.cancelling():  # a second cancellation would cut its cleaning up short
                task.cancel()
            task.add_done_callback(lambda _: shutil.rmtree(self._folder, ignore_errors=True))

    async def _run(self) -> protocol.Reply | None:
        """Returns the last line, unless that is the turn's messages."""
        turn = self._turn
        try:
            with Inbox(turn) as inbox:
                turn.attachments = tuple([await _attachment(file, inbox) for file in self._files])
                last = await self._handler(turn)
            if self._hearing:
                return protocol.Reply()
            turn.say("" if last is None else last)
            self._reply(finished=True).line()
            return None
        except BotError as error:
            log.warning("Turn %s failed: %s", turn.id, error)
            return protocol.Reply(error=str(error), harmless=error.harmless)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            log.exception("Turn %s failed", turn.id)
            return protocol.Reply(error=f"it raised {type(error).__name__}")

    async def _news(self) -> AsyncGenerator[bytes]:
        if unsent := self._turn.replies[self._sent :]:
            try:
                messages = self._messages(finished=False)
            except (TypeError, ValueError, BotError):  # the handler may yet mend its data
                return
            async for line in _file_lines(unsent):
                yield line
            yield messages
        if self._sent < len(self._turn.replies):  # the draft is of a later message
            return
        draft, before = self._turn.draft or Content(), self._draft
        self._draft = draft.text
        if not draft.text.startswith(before):
            yield protocol.Reply(draft=draft.text, progress=draft.progress).line()
        elif draft.partial or not unsent:
            yield protocol.Reply(delta=draft.text[len(before) :], progress=draft.progress).line()

    def _messages(self, *, finished: bool) -> bytes:
        line = self._reply(finished=finished).line()
        self._sent, self._draft = len(self._turn.replies), ""
        return line

    def _reply(self, *, finished: bool) -> protocol.Reply:
        """The messages not yet sent, which replace the draft, with the data as it now stands."""
        turn = self._turn
        unsent, hand_off = turn.replies[self._sent :], turn.handing_off if finished else None
        if not self._hub_keeps_privacy and any(reply.private for reply in unsent):
            raise BotError("this hub would post a private reply in the channel. Upgrade the hub")
        return protocol.Reply(
            draft="" if self._draft else None,
            messages=list(map(_message, unsent)),
            question=turn.question,
            hand_off=protocol.HandingOff(bot=hand_off.bot, text=hand_off.text) if hand_off else None,
            acts=turn.acts if finished else None,
            **{shelf: getattr(turn, shelf) for shelf in protocol.SHELVES},
        )


async def _attachment(file: protocol.Attached, inbox: Inbox) -> Attachment:
    path = "" if file.data is None else str(await inbox.decode(file.data))
    return Attachment(file.name, file.type, file.url, file.size, path)


def _message(reply: Content) -> protocol.Message:
    asked = reply.approval
    return protocol.Message(
        text=reply.text,
        choices=list(reply.choices),
        files=[
            protocol.SentFile(name=file.name, type=file.type, id=Path(file.path).name if file.size else None)
            for file in reply.attachments
        ],
        approval=protocol.Asking(action=asked.action, data=asked.data) if asked else None,
        ephemeral=reply.private or None,
    )


async def _file_lines(replies: Sequence[Content]) -> AsyncGenerator[bytes]:
    for path in (Path(file.path) for reply in replies for file in reply.attachments):
        async for piece in base64_of(path):
            yield protocol.Reply(file_data=protocol.FileData(id=path.name, data=piece.decode())).line()
