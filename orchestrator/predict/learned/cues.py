"""Describes a situation by its words and its place in the dialogue, with no help from the encoder.

Cues are kept only as hashes, so a model holds nobody's text.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise, repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.runtime.caches import text_cache
from orchestrator.turns.prediction import Exchange, Situation

ROLES = 3
"""To a person a bot may be the last that answered, the one before, or an earlier one."""

_MAX_CHARACTERS = 600
_REPLY_CHARACTERS = 300
_LONGEST_WORD = 30
_CACHED_WORDS = 8192
_CACHED_DIALOGUES = 2048
# Scripts that are written without spaces are read a character at a time.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}?.!]|[^\W_{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"[a-z0]+|[?.!]")  # the same, in a third of the time
_PLAIN = str.maketrans("123456789", "0" * 9, "'’")
_STOPS = frozenset("?.!")
_NO_EXCHANGE = Exchange("", "", None)

# The groups of cues: the salt of each one's hashes, and its weight.
_WORDS, _PAIRS, _ENDING, _STARTS, _PIECES, _QUESTION, _REPLY, _EARLIER, _DIALOGUE, _COMPANY = (
    crc32(bytes([group])) for group in range(10)
)
_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 0.7, 0.6, 0.4, 0.4, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class Cues:
    hashes: list[int]
    """Those of the message's own words come first, then those of its pairs of words."""
    weights: Vector
    words: int
    phrases: int
    """How many are of words or pairs."""
    roles: dict[str, int]


def words(text: str) -> list[str]:
    plain = text[:_MAX_CHARACTERS].casefold().translate(_PLAIN)
    return (_ASCII_WORD if plain.isascii() else _WORD).findall(plain)


def word_hashes(text: str) -> set[int]:
    return _hashes(words(text), _WORDS)


def cues(situation: Situation) -> Cues:
    said = words(situation.text)
    stops = [index for index, word in enumerate(said[:-2]) if word in _STOPS]
    answered = [old for old in situation.history if old.bot] if situation.floor else []
    last = answered[-1] if answered else _NO_EXCHANGE
    bots = [bot for bot in (situation.floor, *[old.bot for old in reversed(answered)]) if bot]
    order = tuple(dict.fromkeys(bots))
    run = bots.index(order[1]) if len(order) > 1 else len(bots)
    spelt = list(map(_spell, said))
    groups = (
        {word.whole for word in spelt},
        _hashes(map(" ".join, pairwise(["^", *said, "$"])), _PAIRS),
        {word.in_ending for word in spelt[stops[-1] + 1 if stops else 0 :]},
        {word.start for word in spelt if word.start is not None},
        {piece for word in spelt for piece in word.pieces},
        _hashes(words(situation.question), _QUESTION),
        _hashes(words(last.reply[-_REPLY_CHARACTERS:]), _REPLY),
        _hashes(words(last.text), _EARLIER),
        _dialogue(order, min(run, 7), bool(situation.question), len(said).bit_length()),
        () if situation.alone else _hashes(_company(situation, last), _COMPANY),
    )
    sizes = list(map(len, groups))
    weights = [weight * (size or 1) ** -0.25 for weight, size in zip(_WEIGHTS, sizes, strict=True)]
    roles = {bot: min(place, ROLES - 1) for place, bot in enumerate(order)}
    hashes = list(chain.from_iterable(groups))
    return Cues(hashes, np.array(weights, np.float32).repeat(sizes), sizes[0], sizes[0] + sizes[1], roles)


def _hashes(group: Iterable[str], salt: int) -> set[int]:
    return set(map(crc32, map(str.encode, group), repeat(salt)))


class _Spelling(NamedTuple):
    """A word's hashes in each group that looks at the message's single words."""

    whole: int
    in_ending: int
    start: int | None
    pieces: tuple[int, ...]
    """They let a misspelt or inflected word count as the usual one."""


@text_cache(_CACHED_WORDS)
def _spell(word: str) -> _Spelling:
    marked = f"<{word[:_LONGEST_WORD]}>"
    pieces = [marked[at : at + 4] for at in range(len(marked) - 3)] if len(word) > 4 else []
    return _Spelling(
        crc32(word.encode(), _WORDS),
        crc32(word.encode(), _ENDING),
        crc32(word[:4].encode(), _STARTS) if len(word) > 3 else None,
        tuple(crc32(piece.encode(), _PIECES) for piece in pieces),
    )


@lru_cache(_CACHED_DIALOGUES)
def _dialogue(bots: tuple[str, ...], run: int, asked: bool, length: int) -> tuple[int, ...]:
    """`bots` have answered this person, the latest first, and it has done so `run` times running."""
    order = list(bots)
    facts = [
        f"floor {order[:1]}",
        f"before {order[1:2]}",
        f"both {order[:2]}",
        f"run {run}",
        f"bots {len(order)}",
        f"asked {asked}",
        f"length {length}",
        *(f"met {bot}" for bot in order),
    ]
    return tuple(_hashes(facts, _DIALOGUE))


def _company(situation: Situation, answered: Exchange) -> list[str]:
    """Whether someone who is not alone has turned from the bots to other people."""
    history, floor = situation.history, bool(situation.floor)
    aside = next((index for index, old in enumerate(reversed(history)) if old.bot), len(history))
    previous = history[-1] if history else answered
    return [
        f"company {floor}",
        f"aside {min(aside, 4)} {floor}",
        f"answered {_age(answered.replied_at, situation.at)} {bool(aside)}",
        f"spoke {_age(previous.at, situation.at)} {bool(aside)}",
        f"colleague {previous.to_person}",
        f"asked {bool(situation.question)} {bool(aside)}",
    ]


def _age(then: float | None, now: float | None) -> int | None:
    return None if then is None or now is None else int(2 * math.log1p(min(max(0, now - then), 86_400)))
