"""Describes a situation by its words and its place in the dialogue, with no help from the encoder.

Cues are kept only as hashes, so a model holds nobody's text.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise, repeat
from zlib import crc32

from orchestrator.turns.prediction import Exchange, Situation

ROLES = 3
"""To a person a bot may be the last that answered, the one before, or an earlier one."""

_MAX_CHARACTERS = 600
_REPLY_CHARACTERS = 300
_LONGEST_WORD = 30
_CACHED_WORDS = 8192
# Scripts that are written without spaces are read a character at a time.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}?.!]|[^\W_{_UNSPACED}]+")
_PLAIN = str.maketrans("123456789", "0" * 9, "'’")
_STOPS = frozenset("?.!")


@dataclass(frozen=True, slots=True)
class Cues:
    hashes: list[int]
    """Those of the message's own words come first, then those of its pairs of words."""
    weights: list[float]
    words: int
    phrases: int
    """How many are of words or pairs."""
    roles: dict[str, int]


def words(text: str) -> list[str]:
    return _WORD.findall(text[:_MAX_CHARACTERS].casefold().translate(_PLAIN))


def word_hashes(text: str) -> set[int]:
    return _hashes(words(text), 0)


def cues(situation: Situation) -> Cues:
    said = words(situation.text)
    stops = [index for index, word in enumerate(said[:-2]) if word in _STOPS]
    answered = [old for old in situation.history if old.bot] if situation.floor else []
    last = answered[-1] if answered else Exchange("", "", None)
    bots = [bot for bot in (situation.floor, *(old.bot for old in reversed(answered))) if bot]
    order = list(dict.fromkeys(bots))
    run = next((index for index, bot in enumerate(bots) if bot != situation.floor), len(bots))
    dialogue = [
        f"floor {order[:1]}",
        f"before {order[1:2]}",
        f"both {order[:2]}",
        f"run {min(run, 7)}",
        f"bots {len(order)}",
        f"asked {bool(situation.question)}",
        f"length {len(said).bit_length()}",
        *(f"met {bot}" for bot in order),
    ]
    groups: list[tuple[float, Iterable[str]]] = [
        (1.0, said),
        (1.0, map(" ".join, pairwise(["^", *said, "$"]))),
        (1.0, said[stops[-1] + 1 :] if stops else said),
        (1.0, (word[:4] for word in said if len(word) > 3)),
        (0.7, chain.from_iterable(map(_pieces, said))),
        (0.6, words(situation.question)),
        (0.4, words(last.reply[-_REPLY_CHARACTERS:])),
        (0.4, words(last.text)),
        (1.0, dialogue),
        (1.0, () if situation.alone else _company(situation, last)),
    ]
    hashes: list[int] = []
    weights: list[float] = []
    ends = []
    for salt, (weight, group) in enumerate(groups):
        if found := _hashes(group, salt):
            hashes += found
            weights += [weight * len(found) ** -0.25] * len(found)
        ends.append(len(hashes))
    roles = {bot: min(place, ROLES - 1) for place, bot in enumerate(order)}
    return Cues(hashes, weights, ends[0], ends[1], roles)


def _hashes(group: Iterable[str], salt: int) -> set[int]:
    return set(map(crc32, map(str.encode, group), repeat(crc32(bytes([salt])))))


@lru_cache(_CACHED_WORDS)
def _pieces(word: str) -> tuple[str, ...]:
    """They let a misspelt or inflected word count as the usual one."""
    marked = f"<{word[:_LONGEST_WORD]}>"
    return tuple(marked[at : at + 4] for at in range(len(marked) - 3)) if len(word) > 4 else ()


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
