"""AC-CNN: a text CNN over the last two speakers and their words. It runs on NumPy alone."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.paper.files import load_arrays, save_arrays
from orchestrator.predict.paper.window import opinion, previous, with_classes
from orchestrator.predict.policy import Opinion
from orchestrator.predict.samples import Sample
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.offloading import offload
from orchestrator.turns.prediction import Situation
from orchestrator.turns.rules import PERSON

_MAX_VOCABULARY = 30_000
_MAX_WORDS = 128
"""Read from each utterance."""
_WORD = re.compile(r"\w{1,40}|[?!]")
_MAX_LOGIT_GAP = 50


class AgentContentCnn:
    name = "ac-cnn"

    def __init__(self, keys: Sequence[str], vocabulary: Sequence[str], layers: Mapping[str, Vector]) -> None:
        self._keys, self._layers = keys, layers
        self._ids = _ids(vocabulary)

    @classmethod
    def train(cls, samples: Iterable[Sample], keys: Sequence[str]) -> Self:
        try:
            from orchestrator.predict.paper.cnn_training import fit
        except ImportError as error:
            raise OperatorError(
                "Training ac-cnn needs PyTorch. In a clone, run `uv sync --extra cnn`; "
                "docs/reference/paper.md says how to get the smaller CPU build."
            ) from error
        labelled = with_classes(samples, keys)
        texts = [_words(situation) for situation, _ in labelled]
        counts = Counter(word for text in texts for word in text)
        vocabulary = [word for word, _ in counts.most_common(_MAX_VOCABULARY)]
        ids = _ids(vocabulary)
        rows = [[ids.get(word, 0) for word in text] for text in texts]
        layers = fit(rows, [label for _, label in labelled], len(vocabulary) + 1, len(keys) + 1)
        return cls(keys, vocabulary, layers)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(folder, cls.name, cls._from_arrays)

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Any]) -> Self:
        keys, vocabulary = arrays.pop("keys").tolist(), arrays.pop("vocabulary").tolist()
        finite = all(np.isfinite(layer).all() for layer in arrays.values())
        if not finite or len(arrays["embedding.weight"]) != len(vocabulary) + 1:
            raise ValueError("the layers do not fit the vocabulary")
        model = cls(keys, vocabulary, arrays)
        model.weigh(Situation(""))  # fails on a missing layer, or one of the wrong shape
        return model

    def save(self, folder: Path) -> None:
        names = {"keys": list(self._keys), "vocabulary": list(self._ids)}
        save_arrays(folder, self.name, {**names, **self._layers})

    def weigh(self, situation: Situation) -> Opinion:
        ids = [self._ids.get(word, 0) for word in _words(situation)]
        logits = offload(lambda: forward(self._layers, ids))
        return opinion(self._keys, np.exp(np.maximum(logits - logits.max(), -_MAX_LOGIT_GAP)).tolist())


def forward(layers: Mapping[str, Vector], ids: Sequence[int]) -> Vector:
    """The logits for one text, as `cnn_training.Network` gives them."""

    def dense(name: str, rows: Vector) -> Vector:
        weight = layers[f"{name}.weight"]
        return rows @ weight.reshape(len(weight), -1).T + layers[f"{name}.bias"]

    words = np.maximum(layers["embedding.weight"][[0, *ids, 0]], 0)
    windows = np.stack([words[:-2], words[1:-1], words[2:]], axis=2).reshape(len(ids), -1)
    pooled = np.maximum(dense("convolution", windows).max(axis=0), 0)
    return dense("output", np.maximum(dense("hidden", pooled), 0))


def _ids(vocabulary: Sequence[str]) -> dict[str, int]:
    """Zero is for padding and unknown words, and its vector is zero."""
    return {word: index for index, word in enumerate(vocabulary, 1)}


def _words(situation: Situation) -> list[str]:
    words: list[str] = []
    for speaker, text in (previous(situation), (PERSON, situation.text)):
        words += [f"<{speaker}>", *_WORD.findall(text.casefold())[:_MAX_WORDS]]
    return words
