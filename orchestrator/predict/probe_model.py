"""The shipped weights that tell the built-in kinds of probe from other messages."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector
from orchestrator.predict.rows import Rows
from orchestrator.predict.space import softmax

KINDS = ("bot_identity", "bot_remark", "instructions")
WEIGHTS = Path(__file__).with_name("probe_weights.npz")


@dataclass(frozen=True)
class ProbeModel:
    """Two softmax regressions. Column 0 is "no probe" and `KINDS` follow.

    Every message has the start-of-text feature, whose row serves as the bias.
    """

    wording: Vector
    """By feature bucket, for the model that reads the wording alone."""
    joint_wording: Vector
    """By feature bucket, for the model that also has the sentence vector."""
    joint_meaning: Vector
    """By dimension of the sentence vector."""
    known_words: NDArray[np.uint32]
    """Hashes of the words that are not typos."""
    neutral_words: NDArray[np.uint32]
    """Hashes of the words that are usual in probes or in every domain, and so name no subject."""

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> Self:
        with np.load(path, allow_pickle=False) as file:
            arrays = {field.name: file[field.name] for field in fields(cls)}
        return cls(**{name: _floats_as(array, np.float32) for name, array in arrays.items()})

    def save(self, path: Path = WEIGHTS) -> None:
        arrays = {field.name: _floats_as(getattr(self, field.name), np.float16) for field in fields(self)}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    def by_wording(self, buckets: NDArray[np.intp]) -> Vector:
        return softmax(_pooled(self._wording, buckets))

    def by_both(self, buckets: NDArray[np.intp], vector: Vector) -> Vector:
        return softmax(_pooled(self._joint_wording, buckets) + vector @ self.joint_meaning)

    @cached_property
    def _wording(self) -> Rows:
        return Rows(self.wording)

    @cached_property
    def _joint_wording(self) -> Rows:
        return Rows(self.joint_wording)


def feature_value(count: int) -> float:
    """What each of a message's `count` features weighs: in a long message, each says less."""
    return float(count**-0.25)


def _pooled(weights: Rows, buckets: NDArray[np.intp]) -> Vector:
    return weights.total(buckets) * feature_value(len(buckets))


def _floats_as(array: NDArray[Any], dtype: type[np.floating]) -> NDArray[Any]:
    return array.astype(dtype) if array.dtype.kind == "f" else array
