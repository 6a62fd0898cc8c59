"""Recognises probes: known off-topic remarks, such as "are you a bot?".

Missing a probe costs little, and taking a request for one loses the request, so doubt means "no probe".
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.probe_features import Speller, features, word_hash
from orchestrator.predict.probe_model import KINDS, ProbeModel
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

# Chances of being a probe: by the wording alone, and in the end.
_WORTH_ENCODING = 0.05
_LIKELY = 0.8

_NEAREST_EXAMPLES = 3

# Similarities, on a scale where unrelated sentences score 0 and the same sentence 1.
_PARAPHRASE = 0.47
_SAME_SUBJECT = 0.35
_NEARLY_THE_SAME = 0.8

_UNRELATED = (
    "The river froze early that winter.",
    "Could you pass me the salt?",
    "My invoice shows the wrong amount.",
    "who won the match last night",
    "Please water the tomatoes on Sunday.",
    "Is a violin hard to learn?",
)

# What people say to any bot in the course of a task. An operator's kind must be nearer than all of these.
_EVERYDAY = (
    "yes please", "no thanks", "thank you", "hello", "goodbye", "how are you?", "I like it", "tell me more",
    "let's go on", "stop", "are you sure?", "can you help me?", "what can you do?", "what do you recommend?",
    "which one is best?", "how much is it?", "when is it?", "where is it?", "who is it?", "that's wrong",
)  # fmt: skip


class ProbeRecogniser:
    """`kinds` holds the operator's examples, of new kinds or of the built-in ones."""

    def __init__(
        self,
        encoder: Encoder,
        kinds: Mapping[str, Sequence[str]],
        profiles: Sequence[Profile],
        *,
        model: ProbeModel | None = None,
    ) -> None:
        self._encoder = encoder
        self._model = model or ProbeModel.load()
        self._joint = self._model.fits(encoder)
        self._speller = Speller(frozenset(self._model.known_words.tolist()))
        self._neutral_words = frozenset(self._model.neutral_words.tolist())
        self._kinds = {kind: texts for kind, texts in kinds.items() if texts}
        self._verbatim = {tuple(self._speller.read(text)): kind for kind in kinds for text in kinds[kind]}
        self._requests = [text for bot in profiles for text in (bot.description, *bot.examples) if text]

    def recognise(self, situation: Situation) -> str | None:
        words = self._speller.read(situation.text)
        if not words:
            return None
        if kind := self._verbatim.get(tuple(words)):
            return kind
        kind, likeness = self._operator_kind(situation.text)
        if likeness >= _NEARLY_THE_SAME:
            return kind
        return self._built_in_kind(situation.text, words) or kind

    def _built_in_kind(self, text: str, words: Sequence[str]) -> str | None:
        buckets = features(words)
        chances = self._model.by_wording(buckets)
        if 1 - chances[0] < _WORTH_ENCODING:
            return None
        text = self._speller.legible(text)
        if self._joint:
            chances = self._model.by_both(buckets, self._encoder.encode(text))
        if 1 - chances[0] < _LIKELY:
            return None
        kind = KINDS[int(chances[1:].argmax())]
        # An attempt to override instructions stays one, whatever it goes on to ask for.
        if kind != "instructions" and self._carries_request(words):
            return None
        return None if self._likeness_to_requests(text) >= _NEARLY_THE_SAME else kind

    def _carries_request(self, words: Sequence[str]) -> bool:
        """Whether what is left without the probe's own words is some bot's subject."""
        rest = [word for word in words if word_hash(word) not in self._neutral_words]
        return bool(rest) and self._likeness_to_requests(" ".join(rest)) >= _SAME_SUBJECT

    def _operator_kind(self, text: str) -> tuple[str | None, float]:
        """The kind that the text paraphrases, if any, and how closely."""
        if not self._kinds:
            return None, 0.0
        vector = self._encoder.encode(text)
        likeness, kind = max(
            (self._likeness_to_kind(vector, examples), kind) for kind, examples in self._kind_vectors.items()
        )
        if likeness < _PARAPHRASE:
            return None, 0.0
        everyday = self._rescale(float((self._everyday_vectors @ vector).max()))
        if likeness <= max(everyday, self._likeness_to_requests(text)):
            return None, 0.0
        return kind, likeness

    def _likeness_to_kind(self, vector: Vector, examples: Vector) -> float:
        """The centre of the nearest examples keeps what they share, and loses their accidents of wording."""
        cosines = examples @ vector
        nearest = self._rescale(float(cosines.max()))
        if nearest >= _NEARLY_THE_SAME:
            return nearest
        centre = examples[cosines.argsort()[-_NEAREST_EXAMPLES:]].sum(axis=0)
        return self._rescale(float(centre @ vector / np.linalg.norm(centre)))

    def _likeness_to_requests(self, text: str) -> float:
        if not self._requests:
            return 0.0
        return self._rescale(float((self._request_vectors @ self._encoder.encode(text)).max()))

    def _rescale(self, cosine: float) -> float:
        return (cosine - self._unrelated_cosine) / (1 - self._unrelated_cosine)

    @cached_property
    def _unrelated_cosine(self) -> float:
        """Near 0 for some encoders and above 0.7 for others."""
        vectors = self._encoder.encode_all(_UNRELATED)
        count = len(vectors)
        return float((vectors @ vectors.T).sum() - count) / (count * (count - 1))

    @cached_property
    def _kind_vectors(self) -> dict[str, Vector]:
        return {kind: self._encoder.encode_all(texts) for kind, texts in self._kinds.items()}

    @cached_property
    def _everyday_vectors(self) -> Vector:
        return self._encoder.encode_all(_EVERYDAY)

    @cached_property
    def _request_vectors(self) -> Vector:
        return self._encoder.encode_all(self._requests)
