"""Which bots use a word. Words are compared by character n-grams, so a typo or a compound still counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.lexicon import Lexicon
from orchestrator.predict.wording import wording
from orchestrator.runtime.caches import text_cache

TYPICAL, OWN, NAMED, DESCRIBED = _MEASURES = range(4)

_LONGEST_WORD = 24
_CACHED_WORDS = 4096


class Keywords:
    def __init__(self, bots: Sequence[Sequence[str]], lexicon: Lexicon) -> None:
        """Each bot's texts, of which the first is its name and the second its description."""
        self._size, self._lexicon = len(bots), lexicon
        self._numbers: dict[str, int] = {}
        entries: list[tuple[float, ...]] = []
        for bot, texts in enumerate(bots):
            name, description, *_ = weighted = [self._weighted(text) for text in texts]
            counts = Counter(gram for grams in weighted for gram in grams)
            usual: dict[str, float] = defaultdict(float)
            for grams in weighted:
                for gram, weight in grams.items():
                    usual[gram] += weight / math.sqrt(len(texts))
            entries += [
                (self._number(gram), bot, count, usual[gram], gram in name, description.get(gram, 0))
                for gram, count in counts.items()
            ]
        table = np.array(entries).reshape(-1, 6)
        table = table[table[:, 0].argsort()]
        numbers, users = table[:, :2].T.astype(np.intp)
        uses, typical, named, described = table[:, 2:].T
        self._starts: list[int] = numbers.searchsorted(np.arange(len(self._numbers) + 1)).tolist()
        totals = np.bincount(numbers, uses)[numbers]
        self._values = np.array([typical * uses / totals, uses / (totals + 1), named, described], np.float32)
        self._cells = users + self._size * np.array(_MEASURES)[:, None]
        self._of = text_cache(_CACHED_WORDS)(self._measure)

    def of_all(self, words: Sequence[str]) -> Vector:
        """For each word and bot, how far it is typical of it, its own, in its name and in its description.

        A common word counts for little. With no words, there is one row of zeros.
        """
        return np.array([self._of(word) for word in words or ("",)])

    def _weighted(self, text: str) -> dict[str, float]:
        """The n-grams of a text. Each counts for more the fewer words it has to share the text with."""
        rarities = {word: self._lexicon.rarity(word) for word in wording(text).topical}
        length = math.hypot(0.5, *rarities.values())
        return {gram: rarity / length for word, rarity in rarities.items() for gram in _grams(word)}

    def _number(self, gram: str) -> int:
        return self._numbers.setdefault(gram, len(self._numbers))

    def _measure(self, word: str) -> Vector:
        grams, starts = _grams(word), self._starts
        numbers = [self._numbers[gram] for gram in grams if gram in self._numbers]
        entries = np.array(
            [at for number in numbers for at in range(starts[number], starts[number + 1])], np.intp
        )
        cells, values = self._cells[:, entries].ravel(), self._values[:, entries].ravel()
        sums = np.bincount(cells, values, len(_MEASURES) * self._size)
        found = sums.astype(np.float32).reshape(len(_MEASURES), -1) / max(1, len(grams))
        found[NAMED] **= 2  # a stray n-gram is not the name
        return (found * self._lexicon.rarity(word)).astype(np.float32)


@text_cache(_CACHED_WORDS)
def _grams(word: str) -> list[str]:
    marked = f"<{word[:_LONGEST_WORD]}>"
    return [marked[at : at + size] for size in (3, 4, 5) for at in range(len(marked) - size + 1)]
