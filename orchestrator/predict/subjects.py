"""Measures how well a text fits each bot's name, description and examples. It knows nothing of dialogue."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.keywords import OWN, TYPICAL, Keywords
from orchestrator.predict.space import MANNERS, Space, unit
from orchestrator.predict.wording import wording
from orchestrator.turns.roster import Profile

_RIDGE = 1.0
_USUAL_AGREEMENT = 0.4
_MAX_SKILLS = 24
_SAMPLED_EXAMPLES = 10
_A_REQUEST = np.eye(len(MANNERS), dtype=np.float32)[MANNERS.index("request")]
_LIST_MARK = re.compile(r"[,;:]|\.\s| and ")


@dataclass(frozen=True, slots=True)
class Fit:
    bots: list[int]
    """The candidates, by their position in the roster."""
    measures: Vector
    """A row for each. In every column, more is better."""
    usual: list[float]
    """How well it fits the bots after the first, on average. What fits them all is no bot's in particular."""
    nearest: float
    """The likeness of the nearest text of any of them."""


@dataclass(frozen=True, slots=True)
class _Subject:
    rows: Vector
    """The name and description, each skill that the description lists, and then the examples."""
    described: int
    """How many are not examples."""
    centre: Vector
    """Of the same texts as the encoder gives them, with their style left in."""
    agreement: float
    """How well one of its examples fits its other texts, which is what to expect of a request."""
    tone: Vector
    """The sum of its first examples' tones."""
    traits: tuple[float, ...]


class Subjects:
    def __init__(self, profiles: Sequence[Profile], space: Space) -> None:
        self._space = space
        self._bots = [self._study(profile) for profile in profiles]
        texts = [(_name(profile), profile.description, *profile.examples) for profile in profiles]
        self._keywords = Keywords(texts, space.lexicon)
        rows = np.concatenate([bot.rows for bot in self._bots])
        sums = np.array([bot.rows.sum(axis=0) for bot in self._bots])
        # Ridge regression of each bot against the rest, which discounts what several bots share.
        scatter = rows.T @ rows + _RIDGE * np.eye(rows.shape[1], dtype=np.float32)
        contrasts = np.linalg.solve(scatter, sums.T).T
        self._tone = unit(np.sum([bot.tone for bot in self._bots], axis=0))
        self._axes = np.concatenate([unit(sums), contrasts]).astype(np.float32)
        self._centres = np.array([bot.centre for bot in self._bots])
        agreement = fmean(bot.agreement for bot in self._bots)
        crowding = (unit(sums) @ unit(sums).sum(axis=0) - 1) / max(1, len(sums) - 1)
        self._traits = np.array(
            [(crowded, agreement, *bot.traits) for bot, crowded in zip(self._bots, crowding, strict=True)]
        )

    def closes(self, bot: int) -> float:
        """How far its examples are thanks and goodbyes."""
        return self._bots[bot].traits[MANNERS.index("closing") - len(MANNERS)]

    def traits(self, bots: list[int]) -> Vector:
        """What their figures must be read against: how much is known of each, its breadth and its manner."""
        return self._traits[bots]

    def in_tone(self, text: str) -> float:
        """How far it is put as the roster's examples are, whatever it is about."""
        return float(self._tone @ self._space.tone(text))

    def mentions(self, text: str) -> list[float]:
        """By bot, how far any word of the text is that bot's own. It needs no encoder."""
        found: list[float] = self._keywords.of_all(wording(text).topical)[:, OWN].max(axis=0).tolist()
        return found

    def by_words(self, text: str) -> Vector:
        """A row for each bot: its keywords' total, and the best of all, the first, the new and the last."""
        said = wording(text)
        words = self._keywords.of_all(said.topical)
        views = [
            (1, at < 2, word in said.introduced, word in said.last)
            for at, word in enumerate(said.topical or ("",))
        ]
        best = (np.array(views, np.float32).T[:, :, None, None] * words).max(axis=1)
        length = math.hypot(0.5, *map(self._space.lexicon.rarity, said.topical))
        return np.concatenate([words.sum(axis=0) / length, *best]).T

    def fit(self, vector: Vector, by_words: Vector, floor: int | None, shortlist: int) -> Fit:
        """Only the likeliest bots and the floor's get a close look, so work hardly grows with the roster."""
        subject, whole = self._space.subject(vector), self._space.styled(vector)
        by_meaning = np.concatenate([self._axes @ subject, self._centres @ whole]).reshape(3, -1)
        rough = by_meaning[0] + by_meaning[1] + by_words[:, TYPICAL] / 2
        bots: list[int] = (-rough).argsort(kind="stable")[:shortlist].tolist()
        if floor is not None and floor not in bots:
            bots.append(floor)
        nearest = [self._nearest(self._bots[bot], subject) for bot in bots]
        measures = np.concatenate([nearest, by_meaning.T[bots], by_words[bots]], axis=1, dtype=np.float32)
        others = (by_meaning.sum(axis=1) - by_meaning[:, bots[0]]) / max(1, len(self._bots) - 1)
        return Fit(bots, measures, others.tolist(), max(row[0] for row in nearest))

    @staticmethod
    def _nearest(bot: _Subject, subject: Vector) -> tuple[float, ...]:
        """To the nearest text, to the nearest three, to the description, and to the nearest skill."""
        values = (bot.rows @ subject).tolist()
        top = sorted(values)[-3:]
        return top[-1], sum(top) / len(top), values[0], max(values[: bot.described])

    def _study(self, profile: Profile) -> _Subject:
        space, name, examples = self._space, _name(profile), profile.examples
        skills = [part.strip(" .") for part in _LIST_MARK.split(profile.description) if wording(part).topical]
        described = [f"{name}: {profile.description}", *(skills[:_MAX_SKILLS] if skills[1:] else ())]
        manners = [space.manner(text) for text in examples[:_SAMPLED_EXAMPLES]]
        tones = [space.tone(text) for text in examples[:_SAMPLED_EXAMPLES]]
        vectors = space.encoder.encode_all([*described, *examples])
        rows = space.subject(vectors)
        count, total = len(rows), rows.sum(axis=0)
        cohesion = (total @ total - count) / (count * (count - 1)) if count > 1 else 0.25
        usual = sum(manners, _A_REQUEST) / (len(manners) + 1)
        known = (min(len(examples), 12) / 12, float(not examples), math.log(len(described)) / 2)
        tone = sum(tones, np.zeros_like(total))
        fits = np.vecdot(rows, unit(total - rows))[len(described) :]
        agreement = float(fits.sum() + _USUAL_AGREEMENT) / (len(fits) + 1)
        centre = unit(space.styled(vectors).sum(axis=0))
        traits = (*known, float(cohesion), agreement, *usual.tolist())
        return _Subject(rows, len(described), centre, agreement, tone, traits)


def _name(profile: Profile) -> str:
    """A bot's name is often the best word for its subject."""
    return " ".join(word for word in re.split(r"[\W_]+", profile.key) if word.lower() != "bot")
