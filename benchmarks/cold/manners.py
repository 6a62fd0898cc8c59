"""Fits the two linear judges of a message's manner, and the geometry of the encoder."""

import zlib
from collections import Counter
from dataclasses import dataclass
from random import Random

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import LogisticRegression

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.space import MANNERS, Space, directions
from orchestrator.predict.weights import Anchors, Geometry
from orchestrator.predict.wording import BUCKETS, wording

FOLDS = 5
CORPUS_SHARES = {"request": 0.1, "follow_up": 0.2, "closing": 0.3, "chat": 0.05}
"""Given more weight, the corpora teach that their own subjects are what a request sounds like."""
WORDING_SCALE = 0.3
ANCHORS = {"request": 260, "follow_up": 70, "closing": 15, "chat": 115}


@dataclass(frozen=True)
class Sample:
    text: str
    manner: str
    group: str
    """Samples of one group are held out together. For a request, it is the skill."""
    written: bool
    """It comes from data/, not from a corpus."""

    @property
    def fold(self) -> int:
        return zlib.crc32(self.group.encode()) % FOLDS


class FoldedSpace(Space):
    """Judges each sample's manner with weights that never saw it, as will be so for real messages."""

    def __init__(self, encoder: Encoder, samples: list[Sample]) -> None:
        self.geometry, self.wording = _fit(encoder, samples)
        super().__init__(encoder, self.geometry, self.wording)
        spaces = [Space(encoder, *_fit(encoder, [s for s in samples if s.fold != f])) for f in range(FOLDS)]
        self._manners = {sample.text: spaces[sample.fold].manner(sample.text) for sample in samples}

    def manner(self, text: str) -> Vector:
        return self._manners[text] if text in self._manners else super().manner(text)


def anchors(encoder: Encoder, samples: list[Sample], geometry: Geometry) -> Anchors:
    chosen: list[Sample] = []
    for manner, count in ANCHORS.items():
        pool = {s.text.lower().rstrip(".?!"): s for s in samples if s.written and s.manner == manner}
        chosen += Random(0).sample(list(pool.values()), min(count, len(pool)))
    vectors = encoder.encode_all([sample.text for sample in chosen])
    logits = vectors @ geometry.manner[:-1] + geometry.manner[-1]
    return Anchors(np.array([sample.text for sample in chosen]), logits, vectors[0])


def _fit(encoder: Encoder, samples: list[Sample]) -> tuple[Geometry, Vector]:
    sizes = Counter((sample.manner, sample.written) for sample in samples)
    shares = {"request": 1.0, "follow_up": 0.6, "closing": 0.2, "chat": 1.0}
    weights = np.array(
        [
            shares[s.manner] * (1 if s.written else CORPUS_SHARES[s.manner]) / sizes[s.manner, s.written]
            for s in samples
        ],
        np.float32,
    )
    weights *= 5000 / weights.sum()
    labels = [MANNERS.index(sample.manner) for sample in samples]
    vectors = encoder.encode_all([sample.text for sample in samples])
    buckets = [wording(sample.text).buckets() for sample in samples]
    starts = np.cumsum([0, *map(len, buckets)])
    grams = csr_matrix((np.ones(starts[-1]), np.concatenate(buckets), starts), (len(samples), BUCKETS))

    def linear(inputs, freedom: float) -> Vector:
        model = LogisticRegression(C=freedom, max_iter=300).fit(inputs, labels, sample_weight=weights)
        return np.vstack([model.coef_.T, model.intercept_]).astype(np.float32)

    mean, style = directions(vectors[[sample.written for sample in samples]])
    joint, width = linear(hstack([vectors, WORDING_SCALE * grams]).tocsr(), 1.0), vectors.shape[1]
    by_wording = np.stack([WORDING_SCALE * joint[width:], linear(grams, 0.3)], axis=1)
    by_wording[-1, 0] = 0
    return Geometry(mean, style, np.vstack([joint[:width], joint[-1]])), by_wording
