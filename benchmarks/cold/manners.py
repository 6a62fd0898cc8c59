"""Fits what is known before any roster is: the rarity of words, the judges of manner, the geometry."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from benchmarks.cold.material import FOLDS, WRITTEN, rows
from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.lexicon import PHRASE_BUCKETS, WORD_BUCKETS, Lexicon, bucket
from orchestrator.predict.space import MANNERS, Space, softmax, style_of
from orchestrator.predict.weights import Anchors, Geometry
from orchestrator.predict.wording import wording

SHARES = {"request": 1.0, "follow_up": 0.45, "closing": 0.12, "chat": 0.8, "mention": 0.4}
WRITTEN_SHARE = 2.0
"""Beside each corpus's 1. Given more weight, the corpora teach that their subjects are what a request is."""
WORDING_SCALE = 0.4
PENALTY = 1e-4
ANCHORS = {"request": 230, "follow_up": 60, "closing": 15, "chat": 90, "mention": 65}

_HALF_RARE = 0.01


@dataclass(frozen=True)
class Sample:
    text: str
    manner: str
    source: str
    fold: int
    subject: str = ""
    """The skill or the bot that it is said to."""


@dataclass(frozen=True)
class Knowledge:
    """The first four parts of the weights."""

    geometry: Geometry
    anchors: Anchors
    rarity: Vector
    wording: Vector


class Judges:
    """Fits to the samples, or to all but a fold of them."""

    def __init__(self, encoder: Encoder, samples: list[Sample]) -> None:
        self.encoder, self.samples = encoder, samples
        self._rarity = _rarity(samples)
        self.lexicon = Lexicon(self._rarity)
        buckets = [self.lexicon.phrases(sample.text) for sample in samples]
        starts = np.cumsum([0, *map(len, buckets)])
        entries = np.full(starts[-1], WORDING_SCALE, np.float32), np.concatenate(buckets), starts
        self._grams = csr_matrix(entries, (len(samples), PHRASE_BUCKETS))
        self._vectors = encoder.encode_all([sample.text for sample in samples])
        self._forms = np.array([encoder.form(sample.text) for sample in samples])
        self._labels = np.array([MANNERS.index(sample.manner) for sample in samples])
        self._weights = _weights(samples)
        self._foreign = _foreign(encoder, self._vectors[::4])

    def knowledge(self) -> Knowledge:
        geometry, by_wording = self.fit(None)
        return Knowledge(geometry, anchors(self.encoder, self.samples, geometry), self._rarity, by_wording)

    def fit(self, without: int | None) -> tuple[Geometry, Vector]:
        kept = np.array([sample.fold != without for sample in self.samples])
        forms, grams, weights = self._forms[kept], self._grams[kept], self._weights[kept]
        by_form, joint = _logistic(forms, grams, self._labels[kept], weights)
        bias, alone = _logistic(forms[:, :0], grams, self._labels[kept], weights)
        last = np.stack([np.zeros_like(bias), bias], axis=1)
        by_wording = np.vstack([WORDING_SCALE * np.stack([joint, alone], axis=1), last])
        mean, usual_form = (weights @ each / weights.sum() for each in (self._vectors[kept], forms))
        return Geometry(mean, self._style(without), usual_form, self._foreign, by_form), by_wording

    def _style(self, without: int | None) -> Vector:
        subjects = defaultdict(list)
        for at, sample in enumerate(self.samples):
            if sample.subject and sample.fold != without:
                subjects[sample.source, sample.subject].append(at)
        sizes = Counter(sample.source for sample in self.samples if sample.subject)
        deviations = [
            (self._vectors[group] - self._vectors[group].mean(axis=0)) / sizes[source] ** 0.5
            for (source, _), group in subjects.items()
        ]
        return style_of(np.vstack(deviations))


class BlindSpace(Space):
    """Judges each sample's manner with weights that never saw its fold, as will be so for real messages."""

    manners: dict[str, tuple[Vector, Vector]]

    def manner(self, text: str) -> Vector:
        return self.manners[text][0] if text in self.manners else super().manner(text)

    def manner_by_wording(self, text: str) -> Vector:
        return self.manners[text][1] if text in self.manners else super().manner_by_wording(text)


def blind_spaces(judges: Judges) -> list[Space]:
    """For each fold, one that has not seen it."""
    spaces, manners = [], {}
    for fold in range(FOLDS):
        geometry, by_wording = judges.fit(fold)
        space = BlindSpace(judges.encoder, geometry, judges.lexicon, by_wording)
        space.manners = manners
        texts = [sample.text for sample in judges.samples if sample.fold == fold]
        manners |= {text: (space.manner(text), space.manner_by_wording(text)) for text in texts}
        spaces.append(space)
    return spaces


def anchors(encoder: Encoder, samples: list[Sample], geometry: Geometry) -> Anchors:
    languages = rows("languages.txt")
    texts = [english for english, *_ in languages]
    for manner, count in ANCHORS.items():
        pool = {
            s.text.lower().rstrip(".?!"): s.text for s in samples if (s.source, s.manner) == (WRITTEN, manner)
        }
        texts += Random(0).sample(list(pool.values()), min(count, len(pool)))
    translations, originals = zip(
        *((text, index) for index, row in enumerate(languages) for text in row[1:]), strict=True
    )
    logits = np.array([encoder.form(text) for text in texts]) @ geometry.manner[:-1] + geometry.manner[-1]
    return Anchors(np.array(texts), logits, np.array(translations), np.array(originals))


def _rarity(samples: list[Sample]) -> Vector:
    """By a word's frequency in the source that uses it third most, so that no source's subject is common."""
    sources = defaultdict(list)
    for sample in samples:
        sources[sample.source].append({bucket(word) for word in wording(sample.text).words})
    shares = [
        np.bincount([word for text in texts for word in text], minlength=WORD_BUCKETS) / len(texts)
        for texts in sources.values()
    ]
    return (_HALF_RARE / (_HALF_RARE + np.sort(shares, axis=0)[-3])).round(2).astype(np.float32)


def _weights(samples: list[Sample]) -> Vector:
    sizes = Counter((sample.manner, sample.source) for sample in samples)
    parts = {
        group: WRITTEN_SHARE if group[1] == WRITTEN else min(1, size / 500) for group, size in sizes.items()
    }
    totals = {manner: sum(part for group, part in parts.items() if group[0] == manner) for manner in MANNERS}
    groups = [(sample.manner, sample.source) for sample in samples]
    return np.array([SHARES[g[0]] * parts[g] / totals[g[0]] / sizes[g] for g in groups], np.float32)


def _foreign(encoder: Encoder, english: Vector) -> Vector:
    foreign = encoder.encode_all([text for row in rows("languages.txt") for text in row[1:]])
    labels = np.repeat([0, 1], (len(english), len(foreign)))
    weights = np.where(labels, 0.1 / len(foreign), 1 / len(english)).astype(np.float32)
    nothing = csr_matrix((len(labels), 0), dtype=np.float32)
    logits = _logistic(np.vstack([english, foreign]), nothing, labels, weights, PENALTY / 5)[0]
    return logits[:, 1] - logits[:, 0]


def _logistic(
    dense: Vector, sparse: csr_matrix, labels: np.ndarray, weights: Vector, penalty: float = PENALTY
) -> tuple[Vector, Vector]:
    """The weights of the dense inputs, with the bias as their last row, and those of the sparse ones."""
    dense = np.hstack([dense, np.ones((len(dense), 1), np.float32)])
    truth, width = np.eye(labels.max() + 1, dtype=np.float32)[labels], dense.shape[1]
    weights = weights[:, None] / weights.sum()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        values = flat.reshape(-1, truth.shape[1]).astype(np.float32)
        shares = softmax(dense @ values[:width] + sparse @ values[width:])
        error = (shares - truth) * weights
        slope = np.vstack([(error.T @ dense).T, sparse.T @ error]).ravel() + penalty * flat
        return penalty / 2 * flat @ flat - (truth * weights * np.log(shares + 1e-9)).sum(dtype=float), slope

    start = np.zeros((width + sparse.shape[1]) * truth.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60, "maxcor": 6}).x
    found = found.reshape(-1, truth.shape[1]).astype(np.float32)
    return found[:width], found[width:]
