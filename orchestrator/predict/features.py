"""Describes a situation in numbers that mean the same in every domain.

No feature names a bot or a subject, and none uses the clock. An outline needs no pass of the encoder, and the
full description needs one: earlier messages are compared by their static vectors, and replies by their words.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.space import MANNERS, Space
from orchestrator.predict.subjects import Subjects
from orchestrator.predict.wording import is_bare_answer, wording
from orchestrator.turns.messages import Line
from orchestrator.turns.prediction import Exchange, Situation
from orchestrator.turns.roster import Profile

_SHORTLIST = 5
_RECENT = 4
_PIECES_A_WORD = 1.4
_CHAT = MANNERS.index("chat")
_PLAINLY_CHAT = 0.8
_NO_EXCHANGE = Exchange("", "", None)


CONTENDERS = 3


@dataclass(frozen=True, slots=True)
class Outline:
    contenders: list[str | None]
    """The bot that has the floor, and the two others that fit best. Any may be missing."""
    summary: Vector
    """All that the first stage reads."""
    unfamiliar: bool
    """So many of its words are not in the vocabulary that it may be in another language."""
    by_words: Vector
    message: list[float]
    room: list[float]


@dataclass(frozen=True, slots=True)
class Features:
    bots: list[str]
    """The candidates."""
    without_examples: list[bool]
    fit: Vector
    """A row for each: how well the message fits it, and what is known of it."""
    dialogue: Vector
    """A row for each: its part in the person's conversation."""
    message: Vector
    """The message's manner, and what it may be answering."""
    bar: Vector
    """What bears on how good a fit to expect of a request that is covered."""
    room: Vector
    """Signs that the person is talking with other people."""
    nearest: float
    """The likeness of the nearest text that any bot was given."""

    def for_switch(self) -> Vector:
        shared = np.broadcast_to(self.message, (len(self.bots), len(self.message)))
        return np.concatenate([self.fit, self.dialogue, shared], axis=1)

    def for_coverage(self, bot: int) -> Vector:
        return np.concatenate([self.fit[bot], self.bar])

    def for_purpose(self, bot: int, covered: float) -> Vector:
        parts = [self.fit[bot], self.dialogue[bot], self.message, self.bar, self.room, [covered]]
        return np.concatenate(parts, dtype=np.float32)


class Describer:
    def __init__(self, profiles: Sequence[Profile], space: Space) -> None:
        self._subjects = Subjects(profiles, space)
        self._profiles, self._space = profiles, space
        self._keys = [profile.key for profile in profiles]
        self._positions = {key: position for position, key in enumerate(self._keys)}

    def outline(self, situation: Situation) -> Outline:
        text, floor = situation.text, self._positions.get(situation.floor or "")
        by_words, answered = self._subjects.by_words(text), self._answered(situation)
        found = self._subjects.fit(self._space.encoder.estimate(text), by_words, floor, CONTENDERS)
        bots = [floor, *[bot for bot in found.bots if bot != floor], None, None][:CONTENDERS]
        known = np.concatenate([found.measures, self._subjects.traits(found.bots)], axis=1)
        fits = [np.zeros(known.shape[1]) if bot is None else known[found.bots.index(bot)] for bot in bots]
        message, room = self._message(situation, answered), self._room(situation)
        dealings = _dealings(text, [old for old in answered if old.bot == situation.floor])
        pieces = len(self._space.encoder.token_ids(text)) / (len(wording(text).words) + 2)
        rest = [*found.usual, len(self._keys) ** -0.5, min(pieces, 3), *dealings, *message, *room]
        summary = np.concatenate([*fits, rest], dtype=np.float32)
        contenders = [None if bot is None else self._keys[bot] for bot in bots]
        return Outline(contenders, summary, pieces > _PIECES_A_WORD, by_words, message, room)

    def describe(self, situation: Situation, outline: Outline) -> Features:
        text, floor = situation.text, self._positions.get(situation.floor or "")
        found = self._subjects.fit(self._space.encoder.encode(text), outline.by_words, floor, _SHORTLIST)
        bots, fit = found.bots, found.measures
        over_floor = np.zeros_like(fit) if floor is None else fit - fit[bots.index(floor)]

        answered = self._answered(situation)
        last = answered[-1] if answered else _NO_EXCHANGE
        raised = [self._subjects.mentions(said) for said in (last.text, last.reply, situation.question)]
        parts = [
            [
                bot == floor,
                *_dealings(text, [old for old in answered if old.bot == self._keys[bot]]),
                *(mentions[bot] for mentions in raised),
            ]
            for bot in bots
        ]
        return Features(
            [self._keys[bot] for bot in bots],
            [not self._profiles[bot].examples for bot in bots],
            np.concatenate([fit, self._subjects.traits(bots)], axis=1, dtype=np.float32),
            np.concatenate([over_floor, parts], axis=1, dtype=np.float32),
            np.array([*_with_logs(self._space.manner(text)), *outline.message], np.float32),
            np.array([*found.usual, len(self._keys) ** -0.5, *_lengths(text)], np.float32),
            np.array([*outline.room, self._subjects.in_tone(text)], np.float32),
            found.nearest,
        )

    def answers_question(self, situation: Situation) -> bool:
        """A bare "yes" or "friday" from someone who has dealt with nobody since a bot asked them something.

        Someone who says the same thing again, having been met with silence, is also still answering.
        """
        if situation.floor not in self._positions or not situation.question:
            return False
        if wording(situation.question).offers_more or _called(situation, _since_answered(situation)):
            return False
        text, aside = situation.text, _aside(situation)
        repeated = aside and all(
            not old.to_person and old.text.casefold() == text.casefold() for old in aside
        )
        if repeated and (wording(text).topical or self._chattiness(text) < _PLAINLY_CHAT):
            return True
        return is_bare_answer(text) and (situation.alone or not aside)

    def _answered(self, situation: Situation) -> list[Exchange]:
        """Once the floor has lapsed, what was said to the bots no longer explains a message."""
        return [old for old in situation.history if old.bot] if situation.floor in self._positions else []

    def _message(self, situation: Situation, answered: list[Exchange]) -> list[float]:
        said, question = wording(situation.text), wording(situation.question)
        floor = self._positions.get(situation.floor or "")
        return [
            *_with_logs(self._space.manner_by_wording(situation.text)),
            *_lengths(situation.text),
            "?" in said.words,
            said.thanks,
            not {"<time>", "<number>"}.isdisjoint(said.words),
            not said.stems,
            floor is not None,
            0 if floor is None else self._subjects.closes(floor),
            bool(situation.question),
            question.asks_for_detail,
            question.offers_more,
            _echo(situation.text, situation.question),
            _echo(situation.text, answered[-1].reply) if answered else 0,
            min(len(answered), 6) / 6,
        ]

    def _room(self, situation: Situation) -> list[float]:
        text, aside, since = situation.text, _aside(situation), _since_answered(situation)
        unanswered = [old.text for old in situation.history if not old.bot]
        # A line that is not answered yet may be a request that some bot is still working on.
        lines = [] if situation.alone else _unanswered(situation.lines[-3 * _RECENT :], situation.speaker)
        talk = [line for line in lines if self._chattiness(line.text) > 0.4]
        follows_talk = bool(talk) and talk[-1] is situation.lines[-1]
        return [
            situation.alone,
            min(len(lines), 6) / 6,
            _names_colleague(situation),
            len(unanswered) / (len(situation.history) + 1),
            bool(aside),
            min(len(aside), 4) / 4,
            bool(aside) and aside[-1].to_person,
            self._chattiness(aside[-1].text) if aside else 0,
            *_echoes(text, [old.text for old in aside]),
            *_echoes(text, [line.text for line in talk]),
            self._taken_up(text, [*unanswered, *(line.text for line in talk)]),
            follows_talk,
            follows_talk and "?" in talk[-1].text,
            situation.floor is not None and not since,
            math.log1p(len(since)) / 3 if situation.floor else 0,
            _called(situation, since[-2 * _RECENT :]),
            *self._likeness(text, unanswered[-_RECENT:]),
            *self._likeness(text, [line.text for line in talk]),
        ]

    def _taken_up(self, text: str, earlier: list[str]) -> float:
        """How far the text uses rare words that the earlier ones did."""
        shared = set(wording(text).topical).intersection(w for old in earlier for w in wording(old).topical)
        return math.log1p(math.fsum(self._space.lexicon.rarity(word) ** 4 for word in shared))

    def _likeness(self, text: str, earlier: list[str]) -> tuple[float, float]:
        """To the earlier texts on average, and to the most similar."""
        subject = self._space.rough_subject
        values = [float(subject(text) @ subject(old.strip())) for old in earlier if wording(old).stems] or [
            0.0
        ]
        return sum(values) / len(values), max(values)

    def _chattiness(self, text: str) -> float:
        return float(self._space.manner_by_wording(text)[_CHAT])


def _with_logs(probabilities: Vector) -> list[float]:
    values: list[float] = probabilities.tolist()
    return [*values, *(math.log(value + 0.003) / 4 for value in values)]


def _lengths(text: str) -> tuple[float, float]:
    said = wording(text)
    return math.log1p(min(len(said.words), 40)) / 3, math.log1p(min(len(said.stems), 15)) / 2


def _dealings(text: str, exchanges: list[Exchange]) -> list[float]:
    """How the message relates to what this person and one bot have said to each other."""
    return [
        bool(exchanges),
        min(len(exchanges), 4) / 4,
        *_echoes(text, [old.text for old in exchanges[-_RECENT:]]),
        *_echoes(text, [old.reply for old in exchanges]),
    ]


def _echoes(text: str, earlier: list[str]) -> tuple[float, float]:
    """Of the last of the earlier texts, and of the one that it repeats most."""
    values = [_echo(text, old) for old in earlier] or [0.0]
    return values[-1], max(values)


def _since_answered(situation: Situation) -> list[Line]:
    return list(takewhile(lambda line: line.to != situation.speaker, reversed(situation.lines)))[::-1]


def _aside(situation: Situation) -> list[Exchange]:
    """What the person has said since a bot last answered them."""
    return list(takewhile(lambda old: not old.bot, reversed(situation.history)))[::-1]


def _echo(text: str, earlier: str) -> float:
    """The share of a text's subject words that repeat an earlier text's."""
    stems = wording(text).stems
    return len(stems & wording(earlier).stems) / (len(stems) + 0.5)


def _unanswered(lines: Sequence[Line], speaker: str) -> list[Line]:
    """Other people's lines that no bot went on to answer."""
    talk: list[Line] = []
    for line in lines:
        if line.author.role == "person" and line.author.id != speaker:
            talk.append(line)
        elif line.to is not None:
            asked = next((old for old in reversed(talk) if old.author.id == line.to), None)
            talk = [old for old in talk if old is not asked]
    return talk


def _names_colleague(situation: Situation) -> bool:
    authors = (line.author for line in situation.lines if line.author.id != situation.speaker)
    names = {_first_name(author.name) for author in authors if author.role == "person"}
    return not names.isdisjoint(wording(situation.text).topical)


def _first_name(name: str) -> str:
    return name.lower().partition(" ")[0]


def _called(situation: Situation, lines: Sequence[Line]) -> bool:
    """Whether a colleague used this person's name in these lines."""
    name = next((line.author.name for line in situation.lines if line.author.id == situation.speaker), "")
    first = _first_name(name)
    return any(
        first in (text := line.text.lower()) and first in re.findall(r"\w+", text)
        for line in lines
        if line.author.role == "person" and line.author.id != situation.speaker
    )
