"""Agents that speak AG-UI: LangGraph, Pydantic AI, CrewAI and others."""

import contextlib
import mimetypes
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from typing import Any

from pydantic import Field

from bots.bot import Failure
from bots.content import Attachment
from bots.files import MAX_FILES, File
from bots.growing import Habits, Streaming
from bots.remote import agui_interrupts as interrupts
from bots.remote.agui_run import Run
from bots.remote.agui_thread import MAX_CHARACTERS as THREAD_CHARACTERS
from bots.remote.agui_thread import Thread, new_id
from bots.remote.agui_wire import VERSION, Event, Message
from bots.remote.base import RemoteBot
from bots.remote.bodies import Base64
from bots.remote.context import as_text, metadata, missed
from bots.remote.inbox import Inbox
from bots.remote.narration import SILENT, Narration, add_unseen
from bots.remote.prompt_files import inline_texts
from bots.remote.replies import EVENT_STREAM, Doubt, Refused, parse
from bots.turn import MAX_CHARACTERS, Turn

_ACCEPT = {"Accept": EVENT_STREAM}
_AN_EVENT = "an AG-UI event"
_MAX_PAUSED = 3
_BAD_REQUEST = (400, 413, 415, 422)

_TOO_LATE = "The agent no longer waits for that approval, so nothing was done. Ask again."
_UNANSWERABLE = "The agent has stopped for an answer of a kind that cannot be given here."
_NOT_UNDERSTOOD = "That is not an answer that it can take."


class AguiBot(RemoteBot):
    class Settings(RemoteBot.Settings):
        max_reply_bytes: int = Field(default=8_000_000, ge=1)
        """Of one event. A snapshot may repeat the files that the agent was sent."""
        stream: Streaming = "auto"
        """With "auto", answers grow in the channel once one has shown how the agent marks its reasoning. True
        does not wait to know that, and false shows only progress."""
        history_characters: int = Field(default=40_000, ge=0, le=THREAD_CHARACTERS)
        """How much of the transcript, tool calls included, is kept and sent. The last exchange always is."""
        file_types: tuple[str, ...] = (
            "image/png",
            "image/jpeg",
            "image/gif",
            "image/webp",
            "application/pdf",
        )
        """The files that are sent whole. A type may end in `*`, as in `audio/*`."""
        inline_bytes: int = Field(default=16_000, ge=0)
        """How much of a request's other files is sent as text. A longer one loses its middle."""
        posts_tool_files: bool = False
        """Post the files in the results of its tools, which otherwise only its model sees."""
        forwarded_props: dict[str, Any] = Field(default_factory=dict)
        """More fields for each run's `forwardedProps`."""

    settings: Settings
    deadline_seconds = 120

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(name, settings, environ)
        self.reads_files = bool(settings.file_types or settings.inline_bytes)
        self._habits = Habits(settings.stream)

    async def handle(self, turn: Turn) -> None:
        thread = _current(turn)
        if thread.interrupts:
            if await self._take_answer(turn, thread):
                return
            thread = thread.branch(new_id(turn.id, "unanswered"))
        whole = [
            file
            for file in turn.attachments
            if file.path and any(fnmatch(file.type, pattern) for pattern in self.settings.file_types)
        ]
        try:
            await self._request(turn, thread.model_copy(deep=True), whole)
        except Refused as refusal:  # agents from before AG-UI had such parts take only text
            if not whole or refusal.code not in _BAD_REQUEST:
                raise
            await self._request(turn, thread, ())
            add_unseen(turn)

    async def approved(self, turn: Turn) -> None:
        if not await self._resume(turn, approved=True):
            turn.say(_TOO_LATE)

    async def denied(self, turn: Turn) -> None:
        await self._resume(turn, approved=False)

    async def check(self) -> None:
        """A request with no thread and no message starts no run, but passes the agent's check of the key."""
        async with self._connect() as link:
            try:
                async with contextlib.aclosing(link.documents(self.settings.url, {}, _ACCEPT)) as events:
                    parse(Event, await anext(events, None), _AN_EVENT)
            except Refused as refusal:
                if refusal.code == 500:
                    advice = "Some agents answer an empty request so. Send it a message"
                    raise Doubt(refusal.kind, advice, quoted=refusal.quoted) from None
                if refusal.code not in (400, 422):
                    raise

    async def _request(self, turn: Turn, thread: Thread, whole: Sequence[Attachment]) -> None:
        others = [file for file in turn.attachments if file not in whole]
        texts = await inline_texts(others, self.settings.inline_bytes)
        earlier = missed(turn, self.name, remembers=bool(thread.messages))
        lines = [as_text(turn, carried=[*whole, *texts]), *texts.values(), earlier]
        text = "\n".join(filter(None, lines))
        parts = [*([{"type": "text", "text": text}] if text else []), *map(_part, whole)]
        request = {"id": new_id(turn.id, "request"), "role": "user", "content": parts if whole else text}
        messages = [*thread.to_send(), request]
        names = [f"[attachment: {file.name}]" for file in turn.attachments]
        own = "\n".join([turn.text, *names]).strip() or "[a quoted message]"
        thread.messages.append(kept := Message(id=new_id(turn.id, "request"), role="user", content=own))
        if own != request["content"]:
            thread.abridged.append(kept.id)
        await self._run(turn, thread, {"messages": messages})
        self._conclude(turn, thread)

    async def _take_answer(self, turn: Turn, thread: Thread) -> bool:
        """False if the message is a new request: the question has expired, or was twice not answered."""
        asked = interrupts.questions(thread.interrupts)
        if any(each.has_expired(turn.now) for each in thread.interrupts):
            return False
        try:
            thread.answers.append(asked[len(thread.answers)].read(turn.chosen or turn.text))
            thread.asked_again = False
        except ValueError:
            if thread.asked_again:
                return False
            thread.asked_again = True
        if len(thread.answers) == len(asked):
            resume = interrupts.answered(asked, thread.answers)
            await self._run(turn, thread, {"messages": thread.to_send(), "resume": resume})
        self._conclude(turn, thread)
        return True

    async def _resume(self, turn: Turn, *, approved: bool) -> bool:
        assert turn.approval
        key, by = turn.approval.data, turn.approval.by
        if not (stored := turn.state.get("paused", {}).pop(key, None)):
            return False
        thread, current = Thread.model_validate(stored), _current(turn)
        if any(each.has_expired(turn.now) for each in thread.interrupts):
            return False
        resume = [interrupts.resumption(each, approved=approved, by=by) for each in thread.interrupts]
        run = await self._run(turn, thread, {"messages": thread.to_send(), "resume": resume}, owed=approved)
        if thread.interrupts and not (approved or by):  # or approvers would be pinged at every expiry
            thread = thread.branch(new_id(turn.id, "lapsed"))
        self._conclude(turn, thread)
        if current.stands_in_for != key and not _current(turn).interrupts:  # the conversation has moved on
            news = (each for each in run.said if each.text and not current.interrupts)
            current.messages += [Message(id=each.id, role="assistant", content=each.text) for each in news]
            turn.state["thread"] = current.stored(self.settings.history_characters)
        return True

    async def _run(self, turn: Turn, thread: Thread, given: dict[str, Any], *, owed: bool = False) -> Run:
        """To cancel this is to hang up, which is how AG-UI stops a run."""
        body = {
            "threadId": thread.id,
            "runId": new_id(turn.id, "run"),
            "protocolVersion": VERSION,
            "state": thread.state,
            "tools": [],
            "context": [{"description": "The name of the person who is writing", "value": turn.person.name}],
            "forwardedProps": {**self.settings.forwarded_props, "floorkeeper": metadata(turn)},
            **given,
        }
        thread.interrupts, thread.answers, thread.stands_in_for = [], [], ""
        narration = Narration(turn, self._habits)
        run, files = Run(turn, thread, narration), list[File]()
        with Inbox(turn) as inbox:
            async with contextlib.aclosing(self._link.documents(self.settings.url, body, _ACCEPT)) as events:
                async for document in events:
                    run.take(event := parse(Event, document, _AN_EVENT))
                    if self.settings.posts_tool_files and event.type == "TOOL_CALL_RESULT":
                        files += await _files_in(event, inbox, MAX_FILES - len(files))
                    if run.finished:
                        break
            if not run.finished:
                raise Failure("it broke off before it had answered", "Its events end with no RUN_FINISHED")
            question = turn.question
            turn.say(files=files)
        if files and not thread.interrupts:
            turn.question = question
        if turn.declined and not thread.interrupts and (owed or (run.used_tools and not narration.declined)):
            turn.say(SILENT)
        return run

    def _conclude(self, turn: Turn, thread: Thread) -> None:
        """Ask what the thread waits for, and store it."""
        characters = self.settings.history_characters
        if not thread.interrupts:
            thread.close_calls()
        elif asked := interrupts.questions(thread.interrupts):
            question = asked[len(thread.answers)]
            turn.ask(question.text, after=_NOT_UNDERSTOOD * thread.asked_again, choices=question.buttons)
        else:
            paused, thread = thread, thread.branch(new_id(turn.id, "branch"))
            action = interrupts.action(paused)
            if len(action) <= MAX_CHARACTERS and all(
                interrupts.verdict(each, approved=True) and not interrupts.wants_input(each)
                for each in paused.interrupts
            ):
                thread.stands_in_for = key = new_id(turn.id, "approval")
                waiting = [*turn.state.get("paused", {}).items(), (key, paused.stored(characters))]
                turn.state["paused"] = dict(waiting[-_MAX_PAUSED:])
                turn.request_approval(action, data=key)
            else:
                turn.say(_UNANSWERABLE)
        turn.state["thread"] = thread.stored(characters)


def _current(turn: Turn) -> Thread:
    """Once erasure has taken the transcript, the agent's own copy is left behind too."""
    return Thread.model_validate(turn.state.get("thread") or {"id": new_id(turn.id, "thread")})


def _part(file: Attachment) -> dict[str, Any]:
    family = file.type.partition("/")[0]
    return {
        "type": family if family in ("image", "audio", "video") else "document",
        "source": {"type": "data", "value": Base64(file), "mimeType": file.type},
        "metadata": {"filename": file.name},
    }


async def _files_in(result: Event, inbox: Inbox, most: int) -> list[File]:
    files: list[File] = []
    for part in result.content if isinstance(result.content, list) else ():
        match part:
            case {"source": {"type": "data", "value": str(data), "mimeType": str(kind)}} if len(files) < most:
                match part:
                    case {"metadata": {"filename": str(name)}}:
                        pass
                    case _:
                        name = f"file{mimetypes.guess_extension(kind) or ''}"
                files.append(File(name, await inbox.decode(data), kind))
    return files
