"""A fixed vector for each token, distilled from the default encoder by `benchmarks/cold/distil.py`.

Their sum estimates the encoder's vector for a text, in a fiftieth of the time. It is blind to word order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

SHIPPED = Path(__file__).with_name("static_vectors.npz")
FINGERPRINT_TEXT = "Seven green parrots asked whether the night train to Lisbon was late."

_SAME_ENCODER = 0.98
# Each number is kept in two bits. These levels lose the least of a normal distribution.
_LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_UNPACKED = _LEVELS[np.arange(256)[:, None] >> _SHIFTS & 3]


@dataclass(frozen=True)
class StaticVectors:
    packed: NDArray[np.uint8]
    """A row for each token, with four numbers to a byte."""
    scales: NDArray[np.float32]
    """By token."""
    mean: NDArray[np.float32]
    """Of the encoder's vectors."""
    fingerprint: NDArray[np.float32]
    """The encoder's vector for `FINGERPRINT_TEXT`."""

    @classmethod
    def of(
        cls, rows: NDArray[np.float32], mean: NDArray[np.float32], fingerprint: NDArray[np.float32]
    ) -> Self:
        scales = np.sqrt((rows**2).mean(axis=1))
        levels = np.digitize(rows / (scales[:, None] + 1e-9), (_LEVELS[1:] + _LEVELS[:-1]) / 2)
        packed = (levels.reshape(len(rows), -1, len(_SHIFTS)) << _SHIFTS).sum(axis=2)
        return cls(packed.astype(np.uint8), scales, mean, fingerprint)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        with np.load(path, allow_pickle=False) as file:
            return cls(**file)

    def save(self, path: Path = SHIPPED) -> None:
        np.savez(path, allow_pickle=False, **{each.name: getattr(self, each.name) for each in fields(self)})

    def fit(self, fingerprint: NDArray[np.float32]) -> bool:
        """Judged by an encoder's output, as the same model may come under any name."""
        alike = fingerprint.shape == self.fingerprint.shape
        return alike and float(fingerprint @ self.fingerprint) > _SAME_ENCODER

    def estimate(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """A unit vector. `ids` include the tokens that open and close every text."""
        tokens = [*{*ids[1:-1]}]
        rows = _UNPACKED.take(self.packed.take(tokens, 0), 0).reshape(len(tokens), len(self.mean))
        vector: NDArray[np.float32] = self.mean + self.scales.take(tokens) @ rows * (len(tokens) or 1) ** -0.5
        vector /= np.sqrt(vector @ vector)
        return vector
