"""Fits one small network to sparse cues. Only training imports it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from orchestrator.predict.encoder import Vector
from orchestrator.predict.learned.cues import ROLES
from orchestrator.predict.space import softmax

SILENCE = -1

_WIDTH = 48
_EPOCHS = 5
_LEAST_STEPS = 500
_BATCH = 128
_CUES_DROPPED = 0.5
_UNITS_DROPPED = 0.3
_HIDDEN_RATE = 0.035
_OUTPUT_RATE = 0.05
_DISBELIEF = 0.1
"""A label that the network finds less likely than this is probably wrong, and counts for less."""


@dataclass(frozen=True, slots=True)
class Table:
    """A row for each message."""

    cues: csr_array
    roles: NDArray[np.int8]
    """By bot, its role, or ROLES if it has none."""
    labels: NDArray[np.intp]

    def rows(self, chosen: NDArray[np.intp]) -> Self:
        return type(self)(self.cues[chosen], self.roles[chosen], self.labels[chosen])


@dataclass(frozen=True, slots=True)
class Network:
    hidden: Vector
    output: Vector

    def __call__(self, table: Table) -> tuple[Vector, Vector]:
        """The logits of the bots and of silence."""
        outputs = np.maximum(table.cues @ self.hidden, 0) @ self.output
        return _logits(outputs, _one_hot(table.roles)), outputs[:, -1]


def fit_network(table: Table, seed: int) -> Network:
    """By Adagrad with dropout, touching only the cues in each batch."""
    random = np.random.default_rng(seed)
    count, bots = table.roles.shape
    hidden = random.standard_normal((table.cues.shape[1], _WIDTH), np.float32) * 0.01
    output = random.standard_normal((_WIDTH, bots + ROLES + 1), np.float32) * _WIDTH**-0.5
    hidden_squares, output_squares = np.full(len(hidden), 1e-6, np.float32), np.full_like(output, 1e-6)
    size = min(_BATCH, max(16, count // 48))
    batches = math.ceil(count / size)
    epochs = max(_EPOCHS, min(40, _LEAST_STEPS // batches))
    any_silence = bool((table.labels == SILENCE).any())
    if not any_silence:
        output[:, -1] = 0

    for epoch in range(epochs):
        shuffled = table.rows(random.permutation(count))
        shuffled.cues.data *= _dropout(random, shuffled.cues.data.shape, _CUES_DROPPED)
        shuffled.cues.eliminate_zeros()
        for number in range(batches):
            part = slice(number * size, (number + 1) * size)
            batch, labels = shuffled.cues[part], shuffled.labels[part]
            used, columns = np.unique(batch.indices, return_inverse=True)
            batch = csr_array((batch.data, columns, batch.indptr), shape=(len(labels), len(used)))
            rows = hidden[used]
            units = batch @ rows
            active = (units > 0) * _dropout(random, units.shape, _UNITS_DROPPED)
            units *= active
            errors = _errors(units @ output, _one_hot(shuffled.roles[part]), labels)
            errors[:, -1] *= any_silence

            pace = 1 - (epoch + number / batches) / epochs
            slope = batch.T @ (errors @ output.T * active)
            hidden_squares[used] += np.einsum("ij,ij->i", slope, slope) / _WIDTH
            hidden[used] = rows - slope * (pace * _HIDDEN_RATE / np.sqrt(hidden_squares[used]))[:, None]
            slope = units.T @ errors
            output_squares += slope * slope
            output -= pace * _OUTPUT_RATE * slope / np.sqrt(output_squares)
    return Network(hidden, output)


def _errors(outputs: Vector, roles: Vector, labels: NDArray[np.intp]) -> Vector:
    """The slope of the loss by each output. Silences say nothing about which bot."""
    shares, silent = softmax(_logits(outputs, roles)), labels == SILENCE
    right = np.arange(len(labels)), labels
    belief = shares[right] / (shares[right] + _DISBELIEF) * ~silent
    shares[right] -= 1
    shares *= belief[:, None]
    silence = (1 + np.tanh(outputs[:, -1] / 2)) / 2 - silent
    return np.column_stack([shares, np.einsum("nb,nbr->nr", shares, roles), silence])


def _logits(outputs: Vector, roles: Vector) -> Vector:
    """A bot's own output, plus that of its role, which all bots share."""
    bots = roles.shape[1]
    logits: Vector = outputs[:, :bots] + np.einsum("nr,nbr->nb", outputs[:, bots:-1], roles)
    return logits


def _one_hot(roles: NDArray[np.int8]) -> Vector:
    return np.eye(ROLES + 1, ROLES, dtype=np.float32)[roles]


def _dropout(random: np.random.Generator, shape: tuple[int, ...], share: float) -> Vector:
    return (random.random(shape, np.float32) >= share).astype(np.float32) / np.float32(1 - share)
