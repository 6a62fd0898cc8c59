"""A-MLE: how often each agent followed the last two speakers, with add-one smoothing."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.paper.files import load_arrays, save_arrays
from orchestrator.predict.paper.window import opinion, previous, with_classes
from orchestrator.predict.policy import Opinion
from orchestrator.predict.samples import Sample
from orchestrator.turns.prediction import Situation
from orchestrator.turns.rules import NOBODY, PERSON


class AgentMle:
    """The last speaker is always the person, so the one before names the state."""

    name = "a-mle"

    def __init__(self, keys: Sequence[str], counts: NDArray[np.int64]) -> None:
        if counts.shape != (len(_states(keys)), len(keys) + 1) or not (counts >= 0).all():
            raise ValueError("the counts do not fit the bots")
        self._keys, self._counts = keys, counts
        self._opinions = {
            state: opinion(keys, (row + 1).tolist()) for state, row in zip(_states(keys), counts, strict=True)
        }
        self._unseen = opinion(keys, [1] * (len(keys) + 1))

    @classmethod
    def train(cls, samples: Iterable[Sample], keys: Sequence[str]) -> Self:
        rows = {state: row for row, state in enumerate(_states(keys))}
        counts = np.zeros((len(rows), len(keys) + 1), np.int64)
        for situation, label in with_classes(samples, keys):
            if (state := previous(situation).speaker) in rows:
                counts[rows[state], label] += 1
        return cls(keys, counts)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(folder, cls.name, lambda file: cls(file["keys"].tolist(), file["counts"]))

    def save(self, folder: Path) -> None:
        save_arrays(folder, self.name, {"keys": list(self._keys), "counts": self._counts})

    def weigh(self, situation: Situation) -> Opinion:
        return self._opinions.get(previous(situation).speaker, self._unseen)


def _states(keys: Sequence[str]) -> list[str]:
    return [*keys, PERSON, NOBODY]
