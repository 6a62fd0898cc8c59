"""Fits the four models that read a situation's features, and the first stage that foretells them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from benchmarks.cold.material import FAMILIES, WRITTEN
from benchmarks.cold.networks import ABSENT, fit_linear, fit_logistic, fit_network
from orchestrator.predict.cold import GOING_ON, REQUEST, full_scores
from orchestrator.predict.encoder import Vector
from orchestrator.predict.features import Features, Outline
from orchestrator.predict.weights import Network, Weights

SHARES = {WRITTEN: 0.3, "travel": 0.12, "services": 0.1, "busy": 0.11, "interleaved": 0.07}
SHARES |= dict.fromkeys(FAMILIES, 0.06)

UNCOVERED = 0.25
"""The share of new requests that no bot covers. It is made the same in every source, since otherwise
the model learns to tell the sources apart."""
TALK_WEIGHTS = dict.fromkeys(SHARES, 0.85) | {"busy": 2.5, "interleaved": 2.5}
"""The made-up channels hold far more talk on the bots' own subjects than real ones do."""
REQUEST_WEIGHT = 1.6
"""A request has still to pass for covered, which most talk that slips through does not."""
MISTAKEN = 0.2
"""The weight of a new request, for the model that sees only what passes for a conversation going on."""

REQUEST_SHIFT = 0.3
COVERAGE_SHIFT = -0.15
"""The operating point, which was chosen on the dev split of `wild`."""


@dataclass(frozen=True)
class Row:
    source: str
    draws_on: set[str]
    """The families, or `travel`, without which it could not have been made."""
    outline: Outline
    features: Features
    bot: str | None
    floor: str | None
    purpose: int


def fit_heads(table: list[Row]) -> dict[str, Vector | Network]:
    requests = [row for row in table if row.purpose == REQUEST and row.source in (WRITTEN, *FAMILIES)]
    due = _choices(requests)
    choice = fit_linear(*_groups(due, [row.features.fit for row in due]), _evenly(due), penalty=3e-3)

    def best(row: Row) -> int:
        return int((row.features.fit @ choice).argmax())

    covered = np.array([row.bot is not None for row in requests])
    inputs = np.array([row.features.for_coverage(best(row)) for row in requests])
    weights = _evenly(requests) * np.where(covered, 1 - UNCOVERED, UNCOVERED)
    coverage = fit_logistic(inputs, covered, weights, penalty=1e-2)

    def for_purpose(row: Row) -> Vector:
        bot = best(row)
        return row.features.for_purpose(bot, row.features.for_coverage(bot) @ coverage[:-1] + coverage[-1])

    purposes = np.array([row.purpose for row in table])
    possible = np.array([(0, 0, 0 if row.floor else ABSENT) for row in table], np.float32)
    emphasis = [(TALK_WEIGHTS[row.source], REQUEST_WEIGHT, 1)[row.purpose] for row in table]
    weights = _shares(table, table) * emphasis
    purpose = fit_network(
        np.array([[for_purpose(row)] for row in table]), possible, _one_of(3, purposes), weights
    )
    purpose.offset[REQUEST] += REQUEST_SHIFT
    coverage[-1] += COVERAGE_SHIFT
    switch = fit_switch(table, choice)
    return {"choice": choice, "coverage": coverage, "switch": switch, "purpose": purpose}


def fit_switch(table: list[Row], choice: Vector) -> Network:
    """It also sees new requests, since one may be taken for a conversation going on."""
    rows = _choices([row for row in table if row.floor])
    groups, absent, picked = _groups(rows, [row.features.for_switch() for row in rows])
    weights = _shares(rows, table) * [1 if row.purpose == GOING_ON else MISTAKEN for row in rows]
    return fit_network(
        groups, absent + groups[:, :, : len(choice)] @ choice, _one_of(absent.shape[1], picked), weights
    )


def fit_first_stage(table: list[Row], teacher: Weights) -> Network:
    """It learns the other models' probabilities, so that its own mean the same."""
    summaries = np.array([[row.outline.summary] for row in table])
    possible = [[0, *(0 if bot else ABSENT for bot in row.outline.contenders)] for row in table]
    targets = np.array([_foretold(row, teacher) for row in table], np.float32)
    return fit_network(summaries, np.array(possible, np.float32), targets, _shares(table, table))


def _foretold(row: Row, teacher: Weights) -> list[float]:
    """The last contender stands for every other bot too."""
    found = full_scores(teacher, row.features, has_floor=bool(row.floor)).tolist()
    scores = dict(zip(row.features.bots, found, strict=True))
    leading = [scores.pop(bot, 0.0) for bot in row.outline.contenders[:-1]]
    return [1 - sum(found), *leading, sum(scores.values())]


def _one_of(count: int, picked: np.ndarray) -> Vector:
    return np.eye(count, dtype=np.float32)[picked]


def _shares(rows: list[Row], table: list[Row]) -> np.ndarray:
    sizes = Counter(row.source for row in table)
    return np.array([SHARES[row.source] / sizes[row.source] for row in rows])


def _choices(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.bot in row.features.bots and len(row.features.bots) > 1]


def _evenly(rows: list[Row]) -> np.ndarray:
    """Weights by which each source's answered rows add up to one, and so do its others."""
    kinds = [(row.source, row.bot is None) for row in rows]
    sizes = Counter(kinds)
    return np.array([1 / sizes[kind] for kind in kinds])


def _groups(rows: list[Row], inputs: list[Vector]) -> tuple[Vector, Vector, np.ndarray]:
    """The inputs padded to one size, head starts that rule the padding out, and the right candidates."""
    counts = np.array([len(each) for each in inputs])
    present = np.arange(counts.max()) < counts[:, None]
    groups = np.zeros((*present.shape, inputs[0].shape[1]), np.float32)
    groups[present] = np.concatenate(inputs)
    picked = np.array([row.features.bots.index(row.bot) for row in rows])
    return groups, np.where(present, 0, ABSENT).astype(np.float32), picked
