"""Fits a network that picks one row of each group, with Adam."""

import numpy as np

from orchestrator.predict.space import softmax
from orchestrator.predict.weights import Network

UNITS = 48
MEMBERS = 4
EPOCHS = 10
BATCH = 256
RATE = 4e-3
DECAY = 0.05
NOISE = 0.15


def fit_network(groups: np.ndarray, present: np.ndarray, picked: np.ndarray, weights: np.ndarray) -> Network:
    """`groups` is cases by rows by features. With one row a case, `picked` is whether it is a yes.

    Several networks are fitted and joined into a wide one, which averages their logits.
    """
    centre, scale = groups[present].mean(axis=0), np.maximum(groups[present].std(axis=0), 0.05)
    scaled = (groups - centre) / scale
    members = [_fit(scaled, present, picked, weights / weights.mean(), seed) for seed in range(MEMBERS)]
    hidden, bias, output, offset = (np.concatenate(part, axis=-1) for part in zip(*members, strict=True))
    hidden /= scale[:, None]
    return Network(hidden, bias - centre @ hidden, output / MEMBERS, offset.mean(keepdims=True))


def _fit(groups, present, picked, weights, seed):
    random = np.random.default_rng(seed)
    count, size, width = groups.shape
    shapes = [((width, UNITS), width**-0.5), (UNITS, 0), (UNITS, UNITS**-0.5), (1, 0)]
    values = [random.normal(0, spread, shape).astype(np.float32) for shape, spread in shapes]
    hidden, bias, output, offset = values
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    steps = EPOCHS * count // BATCH
    batches = random.choice(count, (steps, BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches, 1):
        noise = NOISE * random.standard_normal((BATCH, 1, width), np.float32)
        rows = (groups[batch] + noise).reshape(-1, width)
        active = np.maximum(rows @ hidden + bias, 0)
        logits = (active @ output + offset).reshape(BATCH, size)
        if size == 1:
            error = (1 + np.tanh(logits / 2)) / 2 - picked[batch, None]
        else:
            error = softmax(np.where(present[batch], logits, -1e4))
            error[np.arange(BATCH), picked[batch]] -= 1
        error = error.ravel().astype(np.float32) / BATCH
        back = np.outer(error, output) * (active > 0)
        slopes = [rows.T @ back, back.sum(axis=0), error @ active, error.sum(keepdims=True)]
        rate = RATE * min(step / 50, 1 - step / steps)
        for value, slope, mean, square in zip(values, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            value -= rate * (mean / (np.sqrt(square) + 1e-6) + DECAY * value)
    return values
