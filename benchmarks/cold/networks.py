"""Fits linear models with L-BFGS, and networks with Adam."""

import numpy as np
from scipy.optimize import minimize

from orchestrator.predict.encoder import Vector
from orchestrator.predict.space import softmax
from orchestrator.predict.weights import Network

UNITS = 48
MEMBERS = 2
EPOCHS = 10
BATCH = 256
RATE = 4e-3
DECAY = 0.1
NOISE = 0.1

ABSENT = -1e4
"""The head start of a row that only pads its group."""


def fit_linear(
    groups: Vector, head_starts: Vector, picked: np.ndarray, weights: np.ndarray, penalty: float
) -> Vector:
    """`groups` is cases by rows by features, and one row of each case is `picked`."""
    scale = np.maximum(groups[:, 0].std(axis=0), 0.05)
    scaled, cases = groups / scale, np.arange(len(groups))
    weights = (weights / weights.sum()).astype(np.float32)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        error = softmax(scaled @ values.astype(np.float32) + head_starts)
        total = penalty / 2 * values @ values - weights @ np.log(error[cases, picked] + 1e-9).astype(float)
        error[cases, picked] -= 1
        return total, (error * weights[:, None]).ravel() @ scaled.reshape(-1, len(scale)) + penalty * values

    return (minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale).astype(np.float32)


def fit_logistic(rows: Vector, yes: np.ndarray, weights: np.ndarray, penalty: float) -> Vector:
    """The last weight is the bias."""
    centre = rows.mean(axis=0)
    centred = np.hstack([rows - centre, np.ones((len(rows), 1), np.float32)])
    groups = np.stack([centred, np.zeros_like(centred)], axis=1)
    found = fit_linear(groups, np.zeros(2, np.float32), (~yes).astype(int), weights, penalty)
    found[-1] -= centre @ found[:-1]
    return found


def fit_network(groups: Vector, head_starts: Vector, targets: Vector, weights: np.ndarray) -> Network:
    """`targets` are the probabilities that each case's logits should give, once `head_starts` are added.

    With several rows a case, each gives one logit. With one row, it gives them all. Several networks are
    fitted and joined into a wide one, which averages their logits.
    """
    rows = groups[:, 0] if groups.shape[1] == 1 else groups[head_starts > ABSENT]
    centre, scale = rows.mean(axis=0), np.maximum(rows.std(axis=0), 0.05)
    scaled = (groups - centre) / scale
    hidden, bias, output, offset = zip(
        *(_fit(scaled, head_starts, targets, weights, seed) for seed in range(MEMBERS)), strict=True
    )
    hidden = np.hstack(hidden) / scale[:, None]
    return Network(hidden, np.hstack(bias) - centre @ hidden, np.vstack(output) / MEMBERS, np.mean(offset, 0))


def _fit(groups, head_starts, targets, weights, seed):
    random = np.random.default_rng(seed)
    count, size, width = groups.shape
    outputs = head_starts.shape[1] // size
    shapes = [((width, UNITS), width**-0.5), (UNITS, 0), ((UNITS, outputs), 0.1), (outputs, 0)]
    values = [random.normal(0, spread, shape).astype(np.float32) for shape, spread in shapes]
    hidden, bias, output, offset = values
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    steps = EPOCHS * count // BATCH
    batches = random.choice(count, (steps, BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches, 1):
        noise = NOISE * random.standard_normal((BATCH, 1, width), np.float32)
        rows = (groups[batch] + noise).reshape(-1, width)
        active = np.maximum(rows @ hidden + bias, 0)
        error = softmax((active @ output + offset).reshape(BATCH, -1) + head_starts[batch])
        error = (error - targets[batch]).reshape(-1, outputs) / BATCH
        back = (error @ output.T) * (active > 0)
        slopes = [rows.T @ back, back.sum(axis=0), active.T @ error, error.sum(axis=0)]
        rate = RATE * min(step / 50, 1 - step / steps)
        for value, slope, mean, square in zip(values, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            value -= rate * (mean / (np.sqrt(square) + 1e-6) + DECAY * value)
    return values
