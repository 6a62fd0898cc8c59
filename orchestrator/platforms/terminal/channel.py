"""The channel behind both the interactive chat and its JSON form."""

import asyncio
import io
import re
import secrets
import sys
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from bots.content import Attachment, Content
from bots.turn import MAX_CHARACTERS
from orchestrator.hub.command_port import Answer, Caller
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.platforms.local import LocalPlatform
from orchestrator.platforms.terminal.files import LocalFiles, save_here
from orchestrator.runtime.text import well_formed
from orchestrator.store import approvals
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.records import channel_from
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import LOCAL, TERMINAL, Author, Message, Place

PLACE = Place(TERMINAL, "local", "terminal")
MAX_NAME_CHARACTERS = 200
MAX_LINE_CHARACTERS = 1_000_000
"""Room for the longest message in JSON, with each character escaped as a surrogate pair."""

_VERDICTS = {"approve": 0, "1": 0, "deny": 1, "2": 1}


class NotSent(Exception):
    """The line never reached the hub. The message says why."""


@dataclass(frozen=True, slots=True)
class Sent:
    message_id: str
    answer: Answer | None = None
    """For the speaker alone."""
    reason: str = "no decision is stored"
    """Stands in for a decision, if the line gets none."""


def person(speaker: str) -> Author:
    name = well_formed(speaker).strip()
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise NotSent(f"The speaker needs a name of 1 to {MAX_NAME_CHARACTERS} characters.")
    return Author(normal(name), name)


class Terminal(LocalPlatform):
    name = PLACE.platform

    def __init__(
        self, hub: Hub, show: Callable[[Post], object], draft: Callable[[Post | None], object] | None = None
    ) -> None:
        """`draft` shows an answer as it grows, and is given None once that is over."""
        self._hub = hub
        self._show = show
        self._draft = draft
        self._growing = ""
        self.edits = draft is not None
        self.files = LocalFiles()
        assert hub.inbox.commands
        self._commands = hub.inbox.commands
        hub.inbox.attach(self)

    async def post(self, post: Post) -> str:
        if self._draft and post.content.partial:
            self._draft(post)
            self._growing = post.id
            return post.id
        listed = (
            f"{number}. {' '.join(each.label.split())}" for number, each in enumerate(post.content.choices, 1)
        )
        files = tuple([await self.files.save(file) for file in post.content.attachments])
        content = replace(post.content, text="\n".join([post.text, *listed]), attachments=files)
        self._show(replace(post, content=content))
        return post.id

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        """Only a draft can change: what has been printed stays."""
        if self._draft and shown and shown.partial:
            if not post.content.partial:
                self._draft(None)
            await self.post(post)

    async def remove(self, post: Post, message_id: str) -> None:
        if self._draft:
            self._draft(None)

    def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        return self.files.read(file)

    async def say(self, speaker: str, text: str, files: Sequence[Attachment] = ()) -> str:
        """Send a line, wait for the answers, and say why they came."""
        sent = await self.send(speaker, text, files)
        if answer := sent.answer:
            saved = f"\n{await asyncio.to_thread(_save, *answer.file)}" if answer.file else ""
            self._show(Post("", PLACE, None, Content(answer.text + saved), self._hub.clock.now()))
        await self._hub.settle()
        return str(await self._hub.store.explain(PLACE, sent.message_id) or sent.reason)

    async def send(self, speaker: str, text: str, files: Sequence[Attachment] = ()) -> Sent:
        """A message, a `/floor` command or a choice's number. It waits for no bot."""
        if len(text) > MAX_CHARACTERS:
            raise NotSent(f"A message may hold at most {MAX_CHARACTERS:,} characters. Send it in parts.")
        author, text, message_id = person(speaker), well_formed(text), secrets.token_hex(6)
        word, *rest = text.split(maxsplit=1) or [""]
        try:
            if word.lower() == "/floor":
                return await self._command(message_id, author, "".join(rest))
            if not files and (sent := await self._decide_approval(author, text)):
                return sent
            if not files and (pressed := await self._choose(author, text)):
                return Sent(pressed)
            await self._hub.inbox.receive(
                Message(PLACE, message_id, author, Content(text, tuple(files)), self._hub.clock.now())
            )
        except StoreUnavailable as error:
            raise NotSent(
                f"The database cannot be written ({error}). Free it, then send this again."
            ) from error
        return Sent(message_id)

    async def _command(self, request_id: str, author: Author, text: str) -> Sent:
        async def can_see(channel: str) -> bool:
            return True

        answer = await self._commands.run_text(request_id, PLACE, Caller(author, True, can_see), text)
        return Sent(LOCAL + request_id, answer, "the message is a command")

    async def stop(self, speaker: str) -> None:
        """The answer that is growing, whoever it is for, or else the speaker's own turn."""
        if await self._hub.inbox.stop(PLACE, self._growing, person(speaker)):
            await self.say(speaker, "stop")

    async def _decide_approval(self, author: Author, text: str) -> Sent | None:
        """Press a button of the latest open request: by its label or, straight after it, by its number."""
        word = text.strip(" \t./!").casefold()
        if (index := _VERDICTS.get(word)) is None:
            return None
        due = await approvals.due(self._hub.store)
        waiting = [each for each in due if each.outcome == "open" and channel_from(each) == PLACE]
        if not waiting:
            return None
        post_id = f"{max(waiting, key=lambda each: each.asked_at).reply}.0"
        if word.isdigit() and [line.id for line in await self._hub.lines(PLACE)][-1:] != [post_id]:
            return None
        refusal = await self._hub.inbox.press(PLACE, post_id, author, index)
        return Sent("", Answer(refusal) if refusal else None, "the message answers a request for approval")

    async def _choose(self, author: Author, text: str) -> str | None:
        """Press a button on a post to this person since they last spoke, and return the id of the press.

        Any other number is plain text.
        """
        if not (number := re.fullmatch(r"\s*(\d{1,2})[.)]?\s*", text)):
            return None
        for line in reversed(await self._hub.lines(PLACE)):
            if line.author.role == "person" and line.author.id == author.id:
                break
            if line.to == author.id and not await self._hub.inbox.press(
                PLACE, line.id, author, int(number[1]) - 1
            ):
                return LOCAL + line.id
        return None


def _save(name: str, content: bytes) -> str:
    try:
        return f"Saved as `{save_here(name, io.BytesIO(content))}`."
    except OSError as error:
        return f"It could not be saved in this folder: {error.strerror}. Start the chat from another."


async def piped_lines() -> AsyncIterator[str]:
    """Standard input, read on a daemon thread so that a waiting read cannot hold up the exit.

    A line over the limit is cut just past it.
    """
    loop, wanted = asyncio.get_running_loop(), threading.Semaphore(0)
    lines: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as stream:
            while wanted.acquire():
                line = rest = stream.readline(MAX_LINE_CHARACTERS + 1)
                while len(rest) > MAX_LINE_CHARACTERS and not rest.endswith("\n"):
                    rest = stream.readline(MAX_LINE_CHARACTERS + 1)
                loop.call_soon_threadsafe(lines.put_nowait, line)
                if not line:
                    return

    threading.Thread(target=read, name="standard input", daemon=True).start()
    while True:
        wanted.release()
        if not (line := await lines.get()):
            return
        if line.strip():
            yield line.rstrip("\n")
