"""Separates what a text is about, its subject, from what kind of thing it says, its manner."""

import numpy as np

from orchestrator.predict.encoder import MAX_CHARACTERS, Encoder, Vector
from orchestrator.predict.lexicon import Lexicon
from orchestrator.predict.rows import Rows
from orchestrator.predict.text_cache import TextCache
from orchestrator.predict.weights import Anchors, Geometry, Weights

MANNERS = ("request", "follow_up", "closing", "chat", "mention")
"""A mention talks about something that a bot does, and does not ask for it."""

_STYLE_DIRECTIONS = 128
_MOST_IN_COMMON = 0.32
_RIDGE = 0.3
_TRANSLATED = 0.6
_CACHED_TEXTS = 2048


class Space:
    def __init__(self, encoder: Encoder, geometry: Geometry, lexicon: Lexicon, by_wording: Vector) -> None:
        self.encoder, self.lexicon = encoder, lexicon
        self._geometry = geometry
        common = float(np.linalg.norm(geometry.mean))
        self._excess = geometry.mean * max(0.0, 1 - _MOST_IN_COMMON * (1 - common**2) ** 0.5 / common)
        self._by_wording, self._bias = Rows(by_wording), by_wording[-1]
        self._by_wording_of = TextCache(self._judge_wording, characters=MAX_CHARACTERS, size=_CACHED_TEXTS)
        self.rough_subject = TextCache(self._rough_subject, characters=MAX_CHARACTERS, size=_CACHED_TEXTS)

    def subject(self, vectors: Vector) -> Vector:
        """Unit vectors, with politeness, dates, places and the like played down."""
        return _subject(vectors, self._geometry.mean, self._geometry.style)

    def styled(self, vectors: Vector) -> Vector:
        """The encoder's vectors with their style left in, but no more alike than the default encoder's."""
        return unit(vectors - self._excess)

    def tone(self, text: str) -> Vector:
        """How its form differs from the usual one, as a unit vector."""
        return unit(self.encoder.form(text) - self._geometry.usual_form)

    def manner(self, text: str) -> Vector:
        """Probabilities of MANNERS, judged by form and wording."""
        by_form = self._geometry.manner
        return softmax(self._by_wording_of(text)[0] + self.encoder.form(text) @ by_form[:-1] + by_form[-1])

    def manner_by_wording(self, text: str) -> Vector:
        """The same by wording alone, which needs no encoder."""
        return self._by_wording_of(text)[1]

    def is_foreign(self, text: str) -> bool:
        """Whether it is in a language that the encoder does not know."""
        weights = self._geometry.foreign
        return bool(self.encoder.encode(text) @ weights[:-1] + weights[-1] > 0)

    @property
    def is_multilingual(self) -> bool:
        return not self._geometry.foreign[:-1].any()

    def _rough_subject(self, text: str) -> Vector:
        return self.subject(self.encoder.estimate(text))

    def _judge_wording(self, text: str) -> tuple[Vector, Vector]:
        """The logits to add to those of its form, and the probabilities without them."""
        logits = self._by_wording.total(self.lexicon.phrases(text)).reshape(self._bias.shape) + self._bias
        return logits[0], softmax(logits[1])


def space_for(encoder: Encoder, weights: Weights) -> Space:
    geometry = weights.geometry if encoder.is_default else _geometry_for(encoder, weights.anchors)
    return Space(encoder, geometry, Lexicon(weights.rarity), weights.wording)


def _geometry_for(encoder: Encoder, anchors: Anchors) -> Geometry:
    texts = anchors.texts.tolist()
    forms = np.array([encoder.form(text) for text in texts])
    english, translated = encoder.encode_all(texts), encoder.encode_all(anchors.translations.tolist())
    mean = english.mean(axis=0)
    style = style_of(english - mean)
    kept = np.vecdot(_subject(translated, mean, style), _subject(english[anchors.originals], mean, style))
    unknown = translated[kept < _TRANSLATED] if np.median(kept) < _TRANSLATED else translated[:0]
    signs = np.repeat(np.array([[-1], [1]], np.float32), (len(english), len(unknown)), axis=0)
    foreign = _regress(np.vstack([english, unknown]), signs)[:, 0]
    return Geometry(mean, style, forms.mean(axis=0), foreign, _regress(forms, anchors.manners))


def style_of(deviations: Vector) -> Vector:
    """The style of a Geometry, from how messages differ from others on their subject."""
    spread, axes = np.linalg.eigh(deviations.T @ deviations)
    spread += spread.mean()
    count = min(_STYLE_DIRECTIONS, len(spread) // 3)
    removed = 1 - np.sqrt(spread[-count - 1] / spread[-count:])
    return np.asarray((axes[:, -count:] * np.sqrt(removed)).T, np.float32)


def _subject(vectors: Vector, mean: Vector, style: Vector) -> Vector:
    centred = vectors - mean
    return unit(centred - (centred @ style.T) @ style)


def _regress(vectors: Vector, targets: Vector) -> Vector:
    """Ridge regression. The last row is the bias."""
    centre, usual = vectors.mean(axis=0), targets.mean(axis=0)
    centred = vectors - centre
    gram = centred @ centred.T
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram), dtype=np.float32)
    slope = centred.T @ np.linalg.solve(gram, targets - usual)
    return np.vstack([slope, usual - centre @ slope])


def unit(vectors: Vector) -> Vector:
    lengths: Vector = np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-12))
    return vectors / lengths[..., None]


def softmax(logits: Vector) -> Vector:
    if logits.ndim == 1:  # Python goes through a few numbers sooner than NumPy starts to
        row: Vector = np.exp(logits - max(logits.tolist()))
        return row / float(sum(row.tolist()))
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Vector = odds / odds.sum(axis=-1, keepdims=True)
    return shares
