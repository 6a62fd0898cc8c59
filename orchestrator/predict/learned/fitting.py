"""Trains the model: a few networks, each calibrated on conversations that it never saw."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from orchestrator.predict.encoder import Vector
from orchestrator.predict.learned.calibration import Calibration, as_logits, maturity
from orchestrator.predict.learned.cues import ROLES, cues
from orchestrator.predict.learned.model import Model, Vocabulary
from orchestrator.predict.learned.network import SILENCE, Table, fit_network
from orchestrator.predict.learned.trained import doubt_allowed
from orchestrator.predict.policy import Policy
from orchestrator.predict.samples import Sample
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Passes the items through, perhaps showing progress under the given words."""

_NETWORKS = 4
_FOLDS = 8
_MAX_CUES = 60_000
_MAX_COLD_OPINIONS = 400
_SILENCES_TO_COUNT = 20

# How far each field of a Calibration may stray from its prior, and its bounds.
_SPREAD = np.array([0.3, 0.2, 0.02, 0.3, 0.3, 1.0])
_BOUNDS = [(0.05, 3), (0.2, 2), (1e-4, 0.2), (0, 3), (0.2, 2), (-6, 6)]


@dataclass(frozen=True, slots=True)
class _Unseen:
    """The networks' logits for ordinary messages that they were not trained on."""

    samples: list[Sample]
    labels: NDArray[np.intp]
    logits: Vector
    silence: Vector

    def rows(self, chosen: NDArray[np.intp]) -> "_Unseen":
        samples = [self.samples[row] for row in chosen]
        return _Unseen(samples, self.labels[chosen], self.logits[chosen], self.silence[chosen])


def fit(samples: Sequence[Sample], profiles: Sequence[Profile], cold: Policy, track: Track) -> Model:
    """At least one sample must have a bot."""
    keys = sorted({sample.bot for sample in samples if sample.bot})
    examples = [
        Sample(Situation(text), bot.key, "", addressed=True, exceptional=True)
        for bot in profiles
        if bot.key in keys
        for text in (bot.description, *bot.examples)
    ]
    everything = [*samples, *examples]
    vocabulary, table = _tabulate(everything, keys, track)
    folds = _folds(everything)
    networks = [
        fit_network(table.rows(np.flatnonzero(folds != fold)), fold)
        for fold in track(range(_NETWORKS), "Training")
    ]
    held = [np.flatnonzero(folds == fold) for fold in range(_NETWORKS)]
    outputs = [network(table.rows(rows)) for network, rows in zip(networks, held, strict=True)]
    rows = np.concatenate(held)
    logits, silence = (np.concatenate(part) for part in zip(*outputs, strict=True))
    unseen = _Unseen([everything[row] for row in rows], table.labels[rows], logits, silence)

    ordinary = [sample for sample in samples if not sample.exceptional]
    unprompted = [sample.bot is None for sample in ordinary if not sample.addressed]
    which = sum(sample.bot is not None for sample in ordinary)
    whether = min(unprompted.count(True), unprompted.count(False))
    alone, pooled = _calibrations(unseen, table.labels, keys, (which, whether), cold, track)
    labels = table.labels[: len(samples)]
    return Model(
        keys=np.array(keys),
        counts=np.bincount(labels[labels != SILENCE], minlength=len(keys)),
        evidence=np.array([which, whether]),
        vocabulary=vocabulary,
        heard=np.bincount(table.cues[table.labels != SILENCE].indices, minlength=len(vocabulary)),
        hidden=np.hstack([network.hidden for network in networks]),
        output=np.vstack([network.output for network in networks]) / np.float32(_NETWORKS),
        alone=np.array(alone, np.float32),
        pooled=np.array(pooled, np.float32),
    )


def _tabulate(samples: list[Sample], keys: list[str], track: Track) -> tuple[NDArray[np.uint32], Table]:
    positions = {key: position for position, key in enumerate(keys)}
    hashes, weights, ends = array("I"), array("f"), [0]
    roles = np.full((len(samples), len(keys)), ROLES, np.int8)
    for row, sample in enumerate(track(samples, "Reading")):
        found = cues(Situation(sample.situation.text) if sample.exceptional else sample.situation)
        hashes.fromlist(found.hashes)
        weights.fromlist(found.weights.tolist())
        ends.append(len(hashes))
        for bot, role in found.roles.items():
            if bot in positions:
                roles[row, positions[bot]] = role
    seen, counts = np.unique(hashes, return_counts=True)
    # Cues seen once are kept while logs are so short that little is seen twice.
    rarest = 1 if len(seen) < _MAX_CUES // 3 else 2
    commonest = np.argsort(-counts, kind="stable")[: min(_MAX_CUES, int((counts >= rarest).sum()))]
    vocabulary = seen[np.sort(commonest)]
    columns, known = Vocabulary(vocabulary).look_up(hashes)
    matrix = csr_array(
        (np.asarray(weights) * known, (columns * known).astype(np.int32), np.array(ends, np.int32)),
        shape=(len(samples), len(vocabulary)),
    )
    matrix.eliminate_zeros()
    labels = np.array([positions[sample.bot] if sample.bot else SILENCE for sample in samples])
    return vocabulary, Table(matrix, roles, labels)


def _folds(samples: list[Sample]) -> NDArray[np.intp]:
    """By conversation. Exceptional samples would mislead a calibration, so they are in no fold."""
    numbers: dict[str, int] = {}
    folds = np.array(
        [
            -1 if sample.exceptional else numbers.setdefault(sample.conversation, len(numbers)) % _FOLDS
            for sample in samples
        ]
    )
    return folds if len(numbers) >= _FOLDS else np.full_like(folds, -1)


def _calibrations(
    unseen: _Unseen,
    labels: NDArray[np.intp],
    keys: list[str],
    evidence: tuple[int, int],
    cold: Policy,
    track: Track,
) -> tuple[Calibration, Calibration]:
    which, whether = evidence
    with_silence = whether >= _SILENCES_TO_COUNT
    alone = _calibrate(Calibration(1, 1, 0.005, 1, 1, 0), unseen, 0.0, 0.0, with_silence=with_silence)

    # Pooling is fitted where it will be used: on the messages that the network is unsure of.
    silence = alone.silence(unseen.silence) * with_silence
    doubt = np.maximum(
        (1 - alone.shares(unseen.logits).max(axis=1)) * (silence < 0.5), 2 * np.minimum(silence, 1 - silence)
    )
    unsure = np.flatnonzero(doubt >= doubt_allowed(which))
    unseen = unseen.rows(np.sort(np.random.default_rng(0).permutation(unsure)[:_MAX_COLD_OPINIONS]))
    opinions = [
        as_logits(cold.weigh(sample.situation), keys) for sample in track(unseen.samples, "Calibrating")
    ]
    cold_logits = np.array([logits for logits, _ in opinions]).reshape(-1, len(keys))
    cold_silence = np.array([logit for _, logit in opinions])

    # Until logs show how common silence is, the network only nudges the cold policy, less its own base rate.
    silences = int((labels == SILENCE).sum())
    nudge = 0.5 * maturity(min(silences, len(labels) - silences), _SILENCES_TO_COUNT)
    bias = -nudge * np.log((silences + 1) / (len(labels) - silences + 1))
    prior = Calibration(0.6, 0.8, alone.noise, nudge, 1, bias)
    return alone, _calibrate(prior, unseen, cold_logits, cold_silence, with_silence=with_silence)


def _calibrate(
    prior: Calibration, unseen: _Unseen, cold: Any, cold_silence: Any, *, with_silence: bool
) -> Calibration:
    """The likeliest calibration, which with few messages stays near the prior."""
    silent = unseen.labels == SILENCE
    answered = np.flatnonzero(~silent)
    unprompted = np.array([with_silence and not sample.addressed for sample in unseen.samples], bool)
    logits = unseen.logits.astype(float)

    def loss(values: NDArray[np.float64]) -> float:
        trial = Calibration(*values)
        right = trial.hedged(trial.shares(logits, cold))[answered, unseen.labels[answered]]
        silence = trial.silence(unseen.silence.astype(float), cold_silence)
        chances = np.concatenate([right, np.where(silent, silence, 1 - silence)[unprompted]])
        return float((((values - prior) / _SPREAD) ** 2).sum() / 2 - np.log(chances + 1e-6).sum())

    return Calibration(*minimize(loss, prior, bounds=_BOUNDS).x)
