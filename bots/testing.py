"""Test bots without a hub, in tests that read as conversations.

chat = Chat(Greeter())
await chat.say("hello", expect="Hello, Ada")
"""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bots.bot import Bot
from bots.content import Approval, Quote
from bots.files import File
from bots.turn import Colleague, Person, Said, Turn

_MAX_HAND_OFFS = 3
_PRIVATE = "*(A private reply.)*"

Phrases = str | list[str] | None


@dataclass(frozen=True, slots=True)
class Answer:
    """Everything said in reply to one message. `"text" in answer` ignores letter case."""

    bot: str | None
    """Who spoke last, or None if the bot declined."""
    messages: tuple[str, ...]
    question: str
    private: tuple[str, ...] = ()
    """Those of the messages that only the person sees."""
    files: dict[str, bytes] = field(default_factory=dict)
    drafts: tuple[str, ...] = ()
    """Each state of a growing message."""
    progress: tuple[str, ...] = ()
    approval: Approval | None = None
    """What the bot asks leave for. `Chat.approve` or `Chat.deny` answers it."""

    @property
    def text(self) -> str:
        return "\n".join(self.messages)

    def __contains__(self, phrase: str) -> bool:
        return phrase.casefold() in self.text.casefold()


@dataclass(frozen=True, slots=True)
class _Request:
    bot: str
    person: str
    text: str
    files: Sequence[File] = ()
    quotes: Sequence[Quote] = ()
    addressed: bool = False
    handed_from: str | None = None
    approval: Approval | None = None


class Chat:
    """A channel with some bots in it. Data passes through JSON between turns, as it does in the hub."""

    def __init__(self, *bots: Bot, now: datetime | None = None) -> None:
        self.now = now or datetime.now(UTC)
        self._bots = {bot.name: bot for bot in bots}
        self._first = bots[0].name
        self._floor: dict[str, str] = {}
        self._history: defaultdict[str, list[tuple[Said, bool]]] = defaultdict(list)
        """With whether each line is private."""
        self._data: defaultdict[tuple[str, ...], str] = defaultdict(lambda: "{}")
        self._waiting: dict[str, tuple[_Request, Approval]] = {}
        self._turns = 0

    async def say(
        self,
        text: str = "",
        *,
        expect: Phrases = None,
        to: str | None = None,
        person: str = "Ada",
        files: Sequence[File] = (),
        quotes: Sequence[Quote] = (),
    ) -> Answer:
        """Speak to the bot named by `to`, else to the one that last answered this person, else the first.

        Fails unless the answer holds every phrase in `expect`.
        """
        name = to or self._floor.get(person, self._first)
        request = _Request(name, person, text, files, quotes, addressed=to is not None)
        return await self._exchange(request, self._bots[name].handle, expect)

    async def approve(self, *, expect: Phrases = None, person: str = "Ada", by: str = "Bo") -> Answer:
        """Approve what a bot last asked leave for, in its conversation with `person`."""
        request = self._decided(person, by)
        return await self._exchange(request, self._bots[request.bot].approved, expect)

    async def deny(self, *, expect: Phrases = None, person: str = "Ada", by: str = "Bo") -> Answer:
        """With an empty `by`, the request has expired."""
        request = self._decided(person, by)
        return await self._exchange(request, self._bots[request.bot].denied, expect)

    def new_conversation(self, person: str = "Ada") -> None:
        """Let the person's conversation expire. Only the bots' `memory` is kept."""
        self._floor.pop(person, None)
        self._history.pop(person, None)
        self._waiting.pop(person, None)
        for key in [key for key in self._data if key[0] != "memory" and key[1] == person]:
            del self._data[key]

    def memory(self, bot: str, person: str = "Ada") -> dict[str, Any]:
        return self._load("memory", person, bot)

    def transcript(self, person: str = "Ada") -> str:
        return "\n".join(f"{said.speaker}: {said.text}" for said, _ in self._history[person])

    def _decided(self, person: str, by: str) -> _Request:
        if person not in self._waiting:
            raise AssertionError(f"no bot is waiting for an approval in:\n{self.transcript(person)}")
        request, approval = self._waiting.pop(person)
        return replace(request, approval=replace(approval, by=by))

    async def _exchange(
        self, request: _Request, handler: Callable[[Turn], Awaitable[str | None]], expect: Phrases
    ) -> Answer:
        answer, person = Answer(None, (), ""), request.person
        for _ in range(_MAX_HAND_OFFS + 1):
            with TemporaryDirectory() as folder:
                turn = self._turn(request, Path(folder))
                if not (request.approval or request.handed_from):
                    self._history[person].append((Said(person, "person", request.text), False))
                answer = await _take(turn, handler, request.bot, answer)
            if turn.declined:
                break
            self._save(request, turn)
            if not (to := turn.handing_off):
                break
            request = _Request(
                to.bot, person, to.text, request.files, request.quotes, handed_from=request.bot
            )
            handler = self._bots[to.bot].handle
        for phrase in [expect] if isinstance(expect, str) else expect or []:
            if phrase not in answer:
                raise AssertionError(f"expected {phrase!r} in the answer to:\n{self.transcript(person)}")
        return answer

    def _load(self, *key: str) -> dict[str, Any]:
        return dict(json.loads(self._data[key]))

    def _turn(self, request: _Request, folder: Path) -> Turn:
        name, person = request.bot, request.person
        files = [file.kept_in(folder) for file in request.files]
        self._turns += 1
        return Turn(
            id=f"turn-{self._turns}",
            conversation=person,
            text=request.text,
            person=Person(person, person),
            now=self.now,
            addressed=request.addressed,
            attachments=tuple(
                file if self._bots[name].reads_files else replace(file, path="") for file in files
            ),
            quotes=tuple(request.quotes),
            approval=request.approval,
            handed_from=request.handed_from,
            history=tuple(
                replace(said, text=_PRIVATE) if private and said.speaker != name else said
                for said, private in self._history[person]
            ),
            colleagues={
                key: Colleague(bot.display_name or key, bot.description)
                for key, bot in self._bots.items()
                if key != name
            },
            state=self._load("state", person, name),
            shared=self._load("shared", person),
            memory=self.memory(name, person),
            folder=folder,
        )

    def _save(self, request: _Request, turn: Turn) -> None:
        name, person = request.bot, request.person
        self._data["state", person, name] = json.dumps(turn.state)
        self._data["shared", person] = json.dumps(turn.shared)
        self._data["memory", person, name] = json.dumps(turn.memory)
        self._floor[person] = name
        for reply in turn.replies:
            if reply.text:
                self._history[person].append((Said(name, "bot", reply.text), reply.private))
            if reply.approval:
                self._waiting[person] = request, reply.approval


async def _take(
    turn: Turn, handler: Callable[[Turn], Awaitable[str | None]], bot: str, so_far: Answer
) -> Answer:
    drafts, progress = [*so_far.drafts], [*so_far.progress]

    def note_draft() -> None:
        if draft := turn.draft:
            for seen, latest in ((drafts, draft.text), (progress, draft.progress)):
                if latest and seen[-1:] != [latest]:
                    seen.append(latest)

    turn.on_draft = note_draft
    last = await handler(turn)
    turn.say("" if last is None else last)
    answer = replace(so_far, drafts=tuple(drafts), progress=tuple(progress))
    for reply in turn.replies:
        texts = (reply.text,) if reply.text else ()
        answer = replace(
            answer,
            bot=bot,
            question=turn.question,
            messages=answer.messages + texts,
            private=answer.private + (texts if reply.private else ()),
            files=answer.files | {file.name: await file.read() for file in reply.attachments},
            approval=reply.approval or answer.approval,
        )
    return answer
