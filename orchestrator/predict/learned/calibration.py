"""Turns the network's logits, and the cold policy's opinion if it was asked, into probabilities."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.policy import Opinion
from orchestrator.predict.space import softmax

_LEAST = 1e-3


class Calibration(NamedTuple):
    """Its methods take one situation or many."""

    network: float
    cold: float
    noise: float
    """How often the log shows a bot that nothing in the message could have foretold."""
    network_silence: float
    cold_silence: float
    silence_bias: float

    def shares(self, logits: Vector, cold: Any = 0.0) -> Vector:
        return softmax(self.network * logits + self.cold * cold)

    def hedged(self, shares: Vector) -> Vector:
        hedged: Vector = shares * (1 - self.noise) + self.noise / shares.shape[-1]
        return hedged

    def silence(self, logit: Any, cold: Any = 0.0) -> Any:
        total = self.network_silence * logit + self.cold_silence * cold + self.silence_bias
        return (1 + np.tanh(total / 2)) / 2


def as_logits(opinion: Opinion, keys: Sequence[str]) -> tuple[Vector, float]:
    """Of each bot and of silence, bounded so that no opinion is beyond being outweighed."""
    shares = np.array([opinion.shares.get(key, 0.0) for key in keys], np.float32)
    return np.log(shares + _LEAST), math.log((opinion.silence + _LEAST) / (1 - opinion.silence + _LEAST))


def maturity(count: float, scale: float) -> float:
    """Rises from 0 towards 1, and is nearly there at twice the scale."""
    return 1 - math.exp(-((count / scale) ** 2))
