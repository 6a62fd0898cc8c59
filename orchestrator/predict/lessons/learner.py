"""Moves a policy's opinion towards what the lessons on similar messages say.

Nothing is kept from one message to the next but the lessons themselves. So one that is added or removed
counts at once and leaves no trace, and every worker that holds the same lessons comes to the same answer.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.lessons import residual
from orchestrator.predict.lessons.book import Entry, Lessonbook, Rank, Space, names_no_subject
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.predict.lessons.residual import Array
from orchestrator.predict.policy import Opinion
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import NOBODY

_NEIGHBOURS: dict[Rank, int] = {"correction": 16, "feedback": 16, "standing": 32}
_NEAREST_EXAMPLES = 8
_CANDIDATES = 96
_SURE = 0.85
_ON_SUBJECT = 0.9
"""A bot's score, from which a message is taken to have been on its subject."""

# A lesson counts by its likeness to this power.
_POWER = 2
_NARROW_POWER = 6
"""Where the subject is not the reason, since likeness is mostly of subject."""

# Likenesses.
_REACH = 0.1
_FEEDBACK_REACH = 0.45
_ROUGH_REACH = 0.35
_CLOSE = 0.6
_NEARLY_THE_SAME = 0.9
_ACROSS_DIALOGUES = 0.9
"""Where either message is in the middle of a dialogue, its words are only part of the reason."""

# Strengths: the most by which a lesson can move a score. Scores lie between -4 and 2.
_CORRECTION = 30.0
_EXAMPLE = 30.0
_STANDING = 15.0
_PERSON = 0.5
"""All of one person's feedback together."""
_OWN = {"named": 4.0, "rating": 1.0, "decline": 1.0}
"""The same, where the message is that person's own."""

_MARGIN = 1.5
"""A taught answer is to win by this much more, so that it still wins for a message that is only similar."""
_FROM_ONE_PERSON = 3
_WORTH_NAMING = 0.25
_NAMED = 3


@dataclass(frozen=True, slots=True)
class _Neighbours:
    entries: list[Entry]
    likeness: Array

    def only(self, kept: Sequence[bool]) -> Self:
        entries = [entry for entry, keep in zip(self.entries, kept, strict=True) if keep]
        return replace(self, entries=entries, likeness=self.likeness[np.array(kept, bool)])

    def __add__(self, other: Self) -> Self:
        return replace(
            self, entries=self.entries + other.entries, likeness=np.r_[self.likeness, other.likeness]
        )

    @property
    def vectors(self) -> Vector:
        return np.array([entry.vector for entry in self.entries])


class Learner:
    def __init__(self, book: Lessonbook, profiles: Sequence[Profile], encoder: Encoder) -> None:
        self._book = book
        self._bots = tuple(profile.key for profile in profiles)
        self._columns = {bot: column for column, bot in enumerate((*self._bots, None))}
        self._examples = [_as_lesson(bot.key, text) for bot in profiles for text in bot.examples]
        self._example_vectors = encoder.encode_all([example.text for example in self._examples])

    def revise(
        self, situation: Situation, opinion: Opinion, weigh: Callable[[Situation], Opinion]
    ) -> tuple[Opinion, tuple[str, ...]]:
        """The opinion to act on, and the messages whose lessons weighed most. `weigh` gave the opinion."""
        space = self._book.space
        if space is None or not situation.text or not self._book.teaches(situation.workspace):
            return opinion, ()
        if not self._may_move(situation, opinion, space):
            return opinion, ()
        vector = space.encoder.encode(situation.text)
        amid = _amid_dialogue(situation.floor, situation.question, opinion.shares, opinion.silence)
        nearest = partial(self._nearest, situation, space, vector, amid=amid)
        corrections = nearest("correction")
        corrections = corrections.only((corrections.likeness > _REACH).tolist())
        feedback = _heard(nearest("feedback"), corrections)
        if not corrections.entries and not feedback.entries:
            return opinion, ()
        power = _NARROW_POWER if _follows_dialogue(situation, opinion, weigh) else _POWER
        pulls = np.zeros((0, len(self._columns)))
        if corrections.entries:
            standing = self._unopposed(nearest("standing"), corrections, space)
            examples = self._nearest_examples(vector, corrections, space)
            kinds = ((corrections, _CORRECTION), (standing, _STANDING), (examples, _EXAMPLE))
            strengths = [strength for kind, strength in kinds for _ in kind.entries]
            corrections += standing + examples
            pulls = self._pulls(corrections, strengths, space, power)
        if feedback.entries:
            strengths = _shared_out(feedback, situation.speaker)
            pulls = np.vstack([pulls, self._pulls(feedback, strengths, space, power)])
        scores = residual.logits(opinion.shares, opinion.silence, self._bots)
        shares, silence = residual.probabilities(scores, pulls.sum(axis=0))
        revised = replace(
            opinion,
            shares=dict(zip(self._bots, shares, strict=True)),
            silence=silence,
            off_topic=opinion.off_topic and silence > 0.5,
        )
        return revised, _weightiest((corrections + feedback).entries, pulls)

    def _may_move(self, situation: Situation, opinion: Opinion, space: Space) -> bool:
        """A sure opinion yields only to a near lesson that gainsays it, which static vectors can look for."""
        silence = 0.0 if situation.wanted else opinion.silence
        bot = None if silence > 0.5 else max(opinion.shares, key=opinion.shares.__getitem__)
        if (silence if bot is None else opinion.shares[bot] * (1 - silence)) < _SURE:
            return True
        estimate = space.encoder.estimate(situation.text)
        against = [
            entry.vector
            for rank in ("correction", "feedback")
            for entry in self._book.near(situation.workspace, rank, estimate, _CANDIDATES)
            if (entry.lesson.bot == bot) != entry.lesson.right
        ]
        return bool(against) and space.likeness(np.array(against), estimate).max() > _ROUGH_REACH

    def _nearest(
        self, situation: Situation, space: Space, vector: Vector, rank: Rank, *, amid: bool
    ) -> _Neighbours:
        """Of those that can apply at this point of the dialogue, the nearest first."""
        point, subjectless = (situation.floor, situation.question_digest), names_no_subject(situation.text)
        entries = [
            entry
            for entry in self._book.near(situation.workspace, rank, vector, _CANDIDATES)
            if entry.lesson.bot in self._columns
            and (
                (entry.lesson.floor, entry.lesson.question) == point or not (subjectless or _is_bound(entry))
            )
        ]
        if not entries:
            return _Neighbours([], np.zeros(0))
        likeness = space.likeness(np.array([entry.vector for entry in entries]), vector)
        order = [
            at
            for at in (-likeness).argsort(kind="stable").tolist()
            if rank == "standing"
            or likeness[at] > _ACROSS_DIALOGUES
            or not (amid or _was_amid_dialogue(entries[at].lesson))
        ]
        if rank == "feedback":
            order = _few_from_each(order, entries)
        order = order[: _NEIGHBOURS[rank]]
        return _Neighbours([entries[at] for at in order], likeness[order])

    def _nearest_examples(self, vector: Vector, corrections: _Neighbours, space: Space) -> _Neighbours:
        """They are an operator's word too, so only a correction of nearly the same words overrules one."""
        if not self._examples:
            return _Neighbours([], np.zeros(0))
        likeness = space.likeness(self._example_vectors, vector)
        order = (-likeness).argsort(kind="stable")[:_NEAREST_EXAMPLES]
        entries = [Entry(self._examples[at], self._example_vectors[at]) for at in order.tolist()]
        nearest = _Neighbours(entries, likeness[order])
        overruled = space.likeness(nearest.vectors, corrections.vectors).max(axis=1) > _NEARLY_THE_SAME
        return nearest.only((~overruled & (nearest.likeness > _REACH)).tolist())

    def _unopposed(self, standing: _Neighbours, corrections: _Neighbours, space: Space) -> _Neighbours:
        """A decision left standing is no evidence once the same mistake has been corrected nearby."""
        if not standing.entries:
            return standing
        chosen = np.array([self._columns[entry.lesson.bot] for entry in standing.entries])[:, None]
        right = np.array([self._columns[entry.lesson.bot] for entry in corrections.entries])
        mistaken = np.array([self._rows(entry)[0] for entry in corrections.entries]).argmax(axis=1)
        close = space.likeness(standing.vectors, corrections.vectors) > _CLOSE
        return standing.only((~(close & (chosen == mistaken) & (chosen != right)).any(axis=1)).tolist())

    def _pulls(self, neighbours: _Neighbours, strengths: Sequence[float], space: Space, power: int) -> Array:
        """What each neighbour adds to the message's scores."""
        vectors, rows = neighbours.vectors, [self._rows(entry) for entry in neighbours.entries]
        scores, allowed = np.array([each[0] for each in rows]), np.array([each[1] for each in rows])
        margins = np.array([_MARGIN * (each.lesson.source != "standing") for each in neighbours.entries])
        guesses = [_is_guess(entry.lesson) for entry in neighbours.entries]
        enough = np.where(guesses, (residual.softmax(scores) * allowed).sum(axis=1), 1.0)
        likeness = space.likeness(vectors, vectors)
        powers = np.where(_remarks(neighbours.entries, likeness), _NARROW_POWER, power)
        weights = residual.fit(
            likeness**powers,
            scores - margins[:, None] * allowed,
            allowed,
            enough,
            np.array(strengths),
        )
        pulls: Array = (neighbours.likeness**powers)[:, None] * weights
        return pulls

    def _rows(self, entry: Entry) -> tuple[Array, Array]:
        """The scores that the lesson's message had, and which answers may have been right."""
        if (rows := entry.rows) is None or rows[0] is not self._bots:
            lesson = entry.lesson
            silence = lesson.scores.get(NOBODY, 0.0)
            spoken = sum(lesson.scores.get(bot, 0.0) for bot in self._bots) or 1.0
            shares = {bot: score / spoken for bot, score in lesson.scores.items()}
            scores = residual.logits(shares, silence, self._bots)
            if lesson.wanted and lesson.bot is not None:
                scores[-1] = -20.0
            named = np.arange(len(scores)) == self._columns[lesson.bot]
            rows = entry.rows = self._bots, scores, (named if lesson.right else ~named).astype(float)
        return rows[1:]


def _as_lesson(bot: str, example: str) -> Lesson:
    """A bot's example counts as a sure decision that was left standing, on no message."""
    return Lesson("", "", "standing", "", 0.0, bot, True, example, {bot: 0.98, NOBODY: 0.02})


def _is_guess(lesson: Lesson) -> bool:
    """A doubtful turn that was left standing holds its ground, but is no reason to be surer of it."""
    return lesson.source == "standing" and lesson.bot is not None and lesson.scores[lesson.bot] < _SURE


def _remarks(entries: Sequence[Entry], likeness: Array) -> list[bool]:
    """Which were on a bot's subject and yet corrected to silence, as "the printer is fixed" might be."""
    lessons = [entry.lesson for entry in entries]
    to_examples = likeness[:, [not lesson.message for lesson in lessons]]
    return [
        lesson.source == "correction"
        and lesson.bot is None
        and (
            (row > _CLOSE).any()
            or any(score >= _ON_SUBJECT for bot, score in lesson.scores.items() if bot != NOBODY)
        )
        for lesson, row in zip(lessons, to_examples, strict=True)
    ]


def _amid_dialogue(floor: str | None, question: str, shares: Mapping[str, float], silence: float) -> bool:
    return floor is not None and (bool(question) or shares.get(floor, 0.0) * (1 - silence) > 0.5)


def _was_amid_dialogue(lesson: Lesson) -> bool:
    return _amid_dialogue(lesson.floor, lesson.question, lesson.scores, 0.0)


def _is_bound(entry: Entry) -> bool:
    """Whether the lesson is about a point of a dialogue, more than about its words."""
    lesson = entry.lesson
    if entry.subjectless or lesson.floor is None or lesson.bot != lesson.floor:
        return entry.subjectless
    return bool(lesson.question) or lesson.scores.get(lesson.floor, 0.0) > 0.5


def _follows_dialogue(situation: Situation, opinion: Opinion, weigh: Callable[[Situation], Opinion]) -> bool:
    """Whether the floor is expected to answer, though the words alone would not lead to it."""

    def favours_floor(each: Opinion) -> bool:
        return each.shares.get(situation.floor or "", 0.0) * (1 - each.silence) > 0.5

    return favours_floor(opinion) and not favours_floor(weigh(Situation(situation.text, alone=False)))


def _heard(feedback: _Neighbours, corrections: _Neighbours) -> _Neighbours:
    """Feedback counts only for messages that are much alike, and not at all near an admin's word."""
    overruled = bool(corrections.entries) and corrections.likeness[0] > _CLOSE
    return feedback.only(((feedback.likeness > _FEEDBACK_REACH) & (not overruled)).tolist())


def _few_from_each(order: list[int], entries: Sequence[Entry]) -> list[int]:
    """So that nobody can crowd the others out."""
    seen: Counter[str] = Counter()
    kept = []
    for at in order:
        seen[by := entries[at].lesson.by] += 1
        if seen[by] <= _FROM_ONE_PERSON:
            kept.append(at)
    return kept


def _shared_out(feedback: _Neighbours, speaker: str) -> list[float]:
    lessons: list[Lesson] = [entry.lesson for entry in feedback.entries]
    counts = Counter(lesson.by for lesson in lessons)
    return [(_OWN[each.source] if each.by == speaker else _PERSON) / counts[each.by] for each in lessons]


def _weightiest(entries: Sequence[Entry], pulls: Array) -> tuple[str, ...]:
    sizes = np.ptp(pulls, axis=1)
    heavy = [entries[at].lesson for at in (-sizes).argsort().tolist() if sizes[at] >= _WORTH_NAMING]
    return tuple(dict.fromkeys(each.message for each in heavy if each.source != "standing"))[:_NAMED]
