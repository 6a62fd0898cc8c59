"""Kernel logistic regression on top of a policy's own scores, fitted afresh to a message's neighbours.

Scores are logits: one for each bot, then one for silence, with the highest for whoever would be chosen.
They are squashed, so that a policy which is certain and wrong takes no more teaching than one that is sure.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_HEIGHT, _WIDTH = 2.0, 4.0
_SURE = 1.7
"""A score that stands for odds of about 150 to one."""
_LEAST = 1e-4
"""Smaller probabilities are not stored with a decision."""
_STEPS = 8
_MOMENTUM = 0.5
_CURVATURE = 0.5
"""The softmax loss never has more (Böhning's bound), so one matrix serves for every Newton step."""


def logits(shares: Mapping[str, float], silence: float, bots: Sequence[str]) -> Array:
    which = np.log(np.array([shares.get(bot, 0.0) for bot in bots]) + _LEAST)
    whether = np.log((1 - silence + _LEAST) / (silence + _LEAST))
    return np.append(_squashed(which - which.max()) + _squashed(whether), 0.0)


def probabilities(before: Array, pull: Array) -> tuple[list[float], float]:
    """The shares and the silence that `logits` would turn into the sum. Lessons alone give no certainty."""
    scores, was = before + pull, before[:-1].max()
    best, most = scores[:-1].max(), max(_SURE, abs(was))
    shares = softmax(_unsquashed(np.maximum(scores[:-1] - best, np.minimum(before[:-1] - was, -_SURE))))
    whether = _unsquashed(np.clip(best - scores[-1], -most, most))
    return shares.tolist(), float(1 / (1 + np.exp(whether)))


def fit(kernel: Array, scores: Array, allowed: Array, enough: Array, strengths: Array) -> Array:
    """For each neighbour, what to add to a message's scores for each unit of likeness to it.

    `allowed` marks the answers that may have been right, and a lesson pulls until belief in them is `enough`.
    No weight is larger than its lesson's strength.
    """
    limits = strengths[:, None]
    step = np.linalg.inv(_CURVATURE * kernel + np.diag(1 / strengths))
    weights = velocity = np.zeros_like(scores)
    for _ in range(_STEPS):
        ahead = weights + _MOMENTUM * velocity
        believed = softmax(scores + kernel @ ahead)
        right = (believed * allowed).sum(axis=1, keepdims=True)
        lacking = np.maximum(enough[:, None] - right, 0) / np.maximum(1 - right, _LEAST)
        error = lacking * (believed * allowed / right - believed)
        velocity = _MOMENTUM * velocity + step @ (error - ahead / limits)
        weights = weights + velocity
    return np.clip(weights, -limits, limits)


def softmax(scores: Array) -> Array:
    powers: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def _squashed(logit: Array) -> Array:
    return _HEIGHT * np.tanh(logit / _WIDTH)


def _unsquashed(score: Array) -> Array:
    most = np.tanh(-np.log(_LEAST) / _WIDTH)
    return _WIDTH * np.arctanh(np.clip(score / _HEIGHT, -most, most))
