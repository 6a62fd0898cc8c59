"""Keeps a book of lessons in step with the database, whichever process changes that."""

import asyncio
from collections.abc import Callable, Sequence

from orchestrator.config.config import Config
from orchestrator.hub.lesson_rows import LessonMaker
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.store import lesson_changes, lessons
from orchestrator.store.lessons import Evidence
from orchestrator.store.store import Store

STANDING = 1000
"""How many of a workspace's decisions are kept beside its corrections."""

_AT_ONCE = 100
"""Messages read in one go, so that a new lesson never waits long."""
_STUDIED_AT_ONCE = 16


class LessonSync:
    def __init__(self, book: Lessonbook, store: Store, config: Callable[[], Config]) -> None:
        self._book = book
        self._store = store
        self._config = config
        self._lock = asyncio.Lock()
        self._seq: int | None = None
        self._standing: dict[str, set[str]] = {}
        """By workspace, the messages that are read even if nobody has said anything of them."""
        self._stale: set[str] = set()
        """The workspaces for which those have to be picked again."""
        self._unread: list[str] = []

    @property
    def last_change(self) -> int | None:
        return self._seq

    @property
    def is_behind(self) -> bool:
        return bool(self._stale or self._unread or self._book.has_unstudied)

    async def read(self) -> list[Evidence]:
        """Take in every change so far. Returns what has been corrected since the last call."""
        async with self._lock:
            seq, keys = 0, None
            if self._seq is not None:
                seq, keys = await lesson_changes.since(self._store, self._seq)
            if keys is None:
                seq = await lesson_changes.last(self._store)
                await self._read([*self._book.messages(), *reversed(await lessons.taught(self._store))])
            corrected = await self._read(keys or ())
            self._seq = seq
        return corrected

    async def study(self, count: int = _STUDIED_AT_ONCE) -> None:
        """Put the latest corrections and feedback in force for similar messages."""
        if self._book.has_unstudied:
            await asyncio.to_thread(self._book.study, count, standing=False)

    async def catch_up(self) -> None:
        """One short step towards having everything read and studied."""
        async with self._lock:
            if self._stale:
                await self._pick_standing(next(iter(self._stale)))
            elif self._unread:
                await self._read(self._unread[-_AT_ONCE:])
                del self._unread[-_AT_ONCE:]
        if self._book.has_unstudied:
            await asyncio.to_thread(self._book.study, _STUDIED_AT_ONCE)

    async def finish(self) -> None:
        await self.read()
        while self.is_behind:
            await self.catch_up()

    async def _pick_standing(self, workspace: str) -> None:
        keys = await lessons.left_standing(self._store, workspace, STANDING)
        before, self._standing[workspace] = self._standing.get(workspace, set()), set(keys)
        self._unread += [*before.difference(keys), *(key for key in reversed(keys) if key not in before)]
        self._stale.discard(workspace)

    async def _read(self, keys: Sequence[str]) -> list[Evidence]:
        corrected = []
        for start in range(0, len(keys), _AT_ONCE):
            found = await lessons.evidence(self._store, some := keys[start : start + _AT_ONCE])
            made = await asyncio.to_thread(self._make, found) if found else {}
            for key in some:
                new, old = made.get(key, []), self._book.on(key)
                self._book.put(key, new)
                if (was := _correction(old)) != (now := _correction(new)):
                    self._stale.update(each.workspace for each in (was, now) if each)
                    corrected += [found[key]] if now else []
        return corrected

    def _make(self, found: dict[str, Evidence]) -> dict[str, list[Lesson]]:
        maker = LessonMaker(self._config())
        return {
            key: maker.lessons(each)
            for key, each in found.items()
            if each.correction or each.feedback or key in self._standing.get(each.message.workspace, ())
        }


def _correction(among: Sequence[Lesson]) -> Lesson | None:
    return next((lesson for lesson in among if lesson.source == "correction"), None)
