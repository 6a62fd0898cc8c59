"""The lessons that are in force, by workspace, and the way to those that are like a message."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

import numpy as np

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.lessons.index import Index, signs
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.predict.lessons.residual import Array
from orchestrator.predict.likeness import UNRELATED, unrelated_cosine
from orchestrator.predict.wording import wording
from orchestrator.turns.answers import is_bare

MAX_FEEDBACK = 50
"""In force from one person in one workspace. The oldest gives way."""

Rank = Literal["correction", "feedback", "standing"]

_RANKS: tuple[Rank, ...] = ("correction", "feedback", "standing")


def names_no_subject(text: str) -> bool:
    """Such words as "yes" or "the second one" mean something only at one point of a dialogue."""
    return is_bare(text) or not wording(text).stems


@dataclass(eq=False, slots=True)
class Entry:
    lesson: Lesson
    vector: Vector = field(default_factory=lambda: np.zeros(0, np.float32))
    subjectless: bool = False
    rows: tuple[Sequence[str], Array, Array] | None = None
    """For the learner: the bots that it last worked with, and the lesson's rows for them."""

    @property
    def rank(self) -> Rank:
        lesson = self.lesson
        return (
            "feedback" if lesson.is_feedback else "standing" if lesson.source == "standing" else "correction"
        )


class Space:
    """An encoder's vectors, less what all of them share, which is most of their length for some encoders."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        vectors = encoder.encode_all(UNRELATED)
        self._unrelated = max(0.0, unrelated_cosine(vectors))
        mean = vectors.mean(axis=0)
        self.centre: Vector = mean * (self._unrelated / (mean @ mean))

    def likeness(self, these: Vector, those: Vector) -> Array:
        """0 for unrelated texts, and 1 for the same."""
        cosines: Array = (these @ those.T).astype(float)
        return np.maximum(cosines - self._unrelated, 0) / (1 - self._unrelated)


class Lessonbook:
    """It may be used from any thread. A lesson holds for similar messages once it has been studied."""

    def __init__(self) -> None:
        self.space: Space | None = None
        self.borrowed: tuple[Lessonbook, str] | None = None
        """Another book and one of its workspaces, whose lessons then hold everywhere in this one."""
        self._lock = threading.Lock()
        self._by_message: dict[str, list[Entry]] = {}
        self._by_context: dict[tuple[str, str], dict[Entry, None]] = {}
        self._by_person: dict[tuple[str, str], dict[Entry, None]] = {}
        self._indexes: defaultdict[tuple[str, Rank], Index[Entry]] = defaultdict(Index)
        self._unstudied: dict[Rank, dict[Entry, None]] = {rank: {} for rank in _RANKS}

    @property
    def is_empty(self) -> bool:
        return not self._by_message and not self.borrowed

    @property
    def has_unstudied(self) -> bool:
        return self.space is not None and any(self._unstudied.values())

    def messages(self) -> list[str]:
        with self._lock:
            return list(self._by_message)

    def on(self, message: str) -> list[Lesson]:
        with self._lock:
            return [entry.lesson for entry in self._by_message.get(message, ())]

    def use(self, encoder: Encoder) -> None:
        """After another encoder, every lesson has to be studied again."""
        space = Space(encoder)
        with self._lock:
            if self.space and not np.array_equal(self.space.centre, space.centre):
                self._indexes.clear()
                for entry in chain.from_iterable(self._by_message.values()):
                    self._queue(entry)
            self.space = space

    def put(self, message: str, lessons: Sequence[Lesson]) -> None:
        """These take the place of all that was known of the message."""
        with self._lock:
            old = self._by_message.get(message, [])
            new = [lesson for lesson in lessons if all(lesson != entry.lesson for entry in old)]
            for entry in [entry for entry in old if entry.lesson not in lessons]:
                self._remove(entry)
            for lesson in new:
                self._add(Entry(lesson))

    def study(self, count: int, *, standing: bool = True) -> None:
        """Encode a few lessons: corrections first, and of each rank the latest."""
        with self._lock:
            space, ranks = self.space, _RANKS if standing else _RANKS[:-1]
            waiting = [*islice(chain.from_iterable(reversed(self._unstudied[each]) for each in ranks), count)]
        if space is None:
            return
        for entry in waiting:
            vector, subjectless = space.encoder.encode(entry.lesson.text), names_no_subject(entry.lesson.text)
            with self._lock:
                if self.space is space and entry in self._unstudied[entry.rank]:
                    del self._unstudied[entry.rank][entry]
                    entry.vector, entry.subjectless = vector, subjectless
                    self._indexes[entry.lesson.workspace, entry.rank].add(entry, signs(vector - space.centre))

    def corrected(self, workspace: str, context: str) -> Lesson | None:
        """The latest correction of the very same words at the same point of a dialogue."""
        for book, where in self._sources(workspace):
            with book._lock:
                if found := book._by_context.get((where, context)):
                    return max((entry.lesson for entry in found), key=lambda lesson: lesson.at)
        return None

    def teaches(self, workspace: str) -> bool:
        return any(
            book._indexes.get((where, rank))
            for book, where in self._sources(workspace)
            for rank in _RANKS[:-1]
        )

    def near(self, workspace: str, rank: Rank, vector: Vector, count: int) -> list[Entry]:
        """Some of which will be among the nearest. `vector` is from this book's encoder."""
        found: list[Entry] = []
        for book, where in self._sources(workspace):
            with book._lock:
                index, space = book._indexes.get((where, rank)), book.space
                if index and space and len(space.centre) == len(vector):
                    found += index.near(signs(vector - space.centre), count)
        return found

    def _sources(self, workspace: str) -> Iterator[tuple["Lessonbook", str]]:
        yield self, workspace
        if self.borrowed:
            yield self.borrowed

    def _add(self, entry: Entry) -> None:
        lesson = entry.lesson
        self._by_message.setdefault(lesson.message, []).append(entry)
        self._queue(entry)
        if lesson.source == "correction":
            self._by_context.setdefault((lesson.workspace, lesson.context), {})[entry] = None
        elif lesson.is_feedback:
            theirs = self._by_person.setdefault((lesson.workspace, lesson.by), {})
            theirs[entry] = None
            if len(theirs) > MAX_FEEDBACK:
                self._remove(min(theirs, key=lambda each: each.lesson.at))

    def _queue(self, entry: Entry) -> None:
        if entry.lesson.text:
            self._unstudied[entry.rank][entry] = None

    def _remove(self, entry: Entry) -> None:
        lesson = entry.lesson
        if rest := [each for each in self._by_message.pop(lesson.message, ()) if each is not entry]:
            self._by_message[lesson.message] = rest
        self._unstudied[entry.rank].pop(entry, None)
        if index := self._indexes.get((lesson.workspace, entry.rank)):
            index.discard(entry)
        for groups, name in ((self._by_context, lesson.context), (self._by_person, lesson.by)):
            group = groups.get((lesson.workspace, name), {})
            group.pop(entry, None)
            if not group:
                groups.pop((lesson.workspace, name), None)
