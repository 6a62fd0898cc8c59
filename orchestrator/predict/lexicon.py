"""How rare each word is, and what is left of a message's wording once the rare ones are blanked out."""

from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector
from orchestrator.predict.wording import GRAMMAR, wording
from orchestrator.runtime.caches import text_cache

WORD_BUCKETS = 1 << 16
PHRASE_BUCKETS = 1 << 14

_COMMON = 0.95
_ENDINGS = ("ing", "ed", "ly", "s")
_CACHED_WORDS = 8192


def bucket(word: str) -> int:
    return crc32(word.encode()) % WORD_BUCKETS


class Lexicon:
    def __init__(self, rarity: Vector) -> None:
        self._rarity = rarity
        self.rarity = text_cache(_CACHED_WORDS)(self._look_up)
        self._shape = text_cache(_CACHED_WORDS)(self._blank)

    def phrases(self, text: str) -> NDArray[np.intp]:
        """Hashed n-grams. A word that belongs to a few subjects shows only its ending."""
        shape = [*map(self._shape, wording(text).words)]
        marked = ("^", *shape, "$")
        grams = {*shape, *map(" ".join, pairwise(marked)), " ".join(marked[:3]), " ".join(marked[:4])}
        grams.add(f"length {len(shape).bit_length()}")
        return np.array(sorted({crc32(gram.encode()) % PHRASE_BUCKETS for gram in grams}), np.intp)

    def _look_up(self, word: str) -> float:
        return float(self._rarity[bucket(word)])

    def _blank(self, word: str) -> str:
        if word in GRAMMAR or self.rarity(word) < _COMMON:
            return word
        return next((f"-{ending}" for ending in _ENDINGS if word.endswith(ending)), "-")
