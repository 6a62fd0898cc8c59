"""Says what an A2A agent has answered."""

import hashlib
import mimetypes
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from bots.bot import Failure
from bots.files import MAX_FILES, File
from bots.growing import Habits
from bots.reasoning import without_reasoning
from bots.remote import adk
from bots.remote.a2a_wire import Content, Part, Task
from bots.remote.addresses import same_origin
from bots.remote.inbox import Inbox
from bots.remote.replies import link_to, say_all
from bots.turn import MAX_CHARACTERS, Turn

if TYPE_CHECKING:
    from bots.remote.link import Link

_WAITING = ("input-required", "auth-required")
_WORDLESS = {
    "completed": "Done.",
    "canceled": "The task was cancelled.",
    "input-required": "I need more details to go on. What can you tell me?",
}
_ENDINGS = {"failed": "its task failed", "auth-required": "its task needs a sign-in"}
_MAX_CHARACTERS = 25 * MAX_CHARACTERS


class Results:
    def __init__(self, turn: Turn, link: "Link", own_urls: Sequence[str], habits: Habits) -> None:
        self._turn = turn
        self._link = link
        self._own_urls = own_urls
        self._habits = habits
        self._inbox = Inbox(turn)
        self._files: list[File] = []

    async def say(self, outcome: Task | Content) -> None:
        with self._inbox:
            if isinstance(outcome, Task):
                await self._report(outcome)
            else:
                self._say([await self._text(outcome)])

    async def _report(self, task: Task) -> None:
        turn, state, last = self._turn, task.status.state, task.status.message
        if state not in (*_WORDLESS, "rejected") and not (state in _WAITING and last and _shows(last)):
            raise Failure(_ENDINGS.get(state, "its task ended in an unknown state"), "See its log")
        # A task repeats its earlier artifacts in every answer.
        artifacts = {digest(task, artifact): artifact for artifact in task.artifacts or ()}
        posted = turn.state.pop("posted", ())
        results = [await self._text(artifact) for key, artifact in artifacts.items() if key not in posted]
        message = await self._text(last) if last else ""
        results = [text for text in results if text and text != message]
        if state == "completed" and not (results or message or self._files) and task.history:
            message = (
                await self._text(task.history[-1]) if task.history[-1].role.lower().endswith("agent") else ""
            )
        if state in _WAITING:
            turn.state["posted"] = list(artifacts)
        if approval := adk.confirmation(task):
            self._say([*results, message], reserve=1)
            turn.request_approval(approval.action, data=approval.data)
            return
        if state in _WAITING:
            turn.state["task"] = task.id
        if not (message or results) and (state != "completed" or not self._files):
            message = _WORDLESS.get(state, "")
        self._say([*results, message], ask=state in _WAITING)

    def _say(self, texts: Sequence[str], *, ask: bool = False, reserve: int = 0) -> None:
        self._turn.stream("", replace=True)  # the first message takes the growing post's place
        say_all(self._turn, texts, ask=ask, files=self._files, reserve=reserve)

    async def _text(self, content: Content) -> str:
        """Its files are kept for the post, or else are a line each."""
        if len(words := content.words) > _MAX_CHARACTERS:
            raise Failure(f"a message of its was over {MAX_CHARACTERS:,} characters")
        lines = [without_reasoning(words, opened=self._habits.opened()).strip(), *content.data_blocks]
        self._habits.learn(words)
        for pieces in _whole_files(content.files):
            part = pieces[0]
            if len(self._files) < MAX_FILES and (path := await self._stored(pieces)):
                self._files.append(File(_name(part), path, part.media_type or ""))
            else:
                unshown = f"(It sent a file that cannot be shown here: {part.filename or 'unnamed'})"
                lines.append(link_to(part.filename or "", part.url or "") or unshown)
        return "\n".join(lines).strip()

    async def _stored(self, pieces: Sequence[Part]) -> Path | None:
        """An address elsewhere is not fetched: the hub may reach hosts that the agent must not."""
        path = None
        try:
            if (url := pieces[0].url) is None:
                for piece in pieces:
                    path = await self._inbox.decode(piece.raw or "", path)
            elif any(same_origin(url, own) for own in self._own_urls):
                path = await self._inbox.receive(self._link.download(url))
        except Failure:  # the task is done, and the rest of its answer still counts
            return None
        return path


def digest(task: Task, artifact: Content) -> str:
    text = "\n".join([artifact.words, *artifact.data_blocks]).strip()
    files = [part.url or len(part.raw or "") for part in artifact.files]
    return hashlib.sha256(ascii((task.id, artifact.artifact_id, text, *files)).encode()).hexdigest()[:16]


def _shows(content: Content) -> bool:
    return bool(content.words.strip() or content.data_blocks or content.files)


def _whole_files(parts: Sequence[Part]) -> list[list[Part]]:
    """Bytes that follow bytes of the same name are the next chunk of one file."""
    files: list[list[Part]] = []
    for part in parts:
        first = files[-1][0] if files else None
        if first and first.raw and part.raw and first.filename and part.filename in (first.filename, None):
            files[-1].append(part)
        else:
            files.append([part])
    return files


def _name(part: Part) -> str:
    in_url = PurePosixPath(unquote(urlsplit(part.url or "").path)).name
    return part.filename or in_url or f"file{mimetypes.guess_extension(part.media_type or '') or ''}"
