"""Recognises probes: known off-topic remarks, such as "are you a bot?".

Missing a probe costs little, and taking a request for one loses the request, so doubt means "no probe".
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.probe_features import Speller, features, word_hash
from orchestrator.predict.probe_model import KINDS, ProbeModel
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

_WORTH_ENCODING = 0.02
_LIKELY = 0.5

# Similarities, on a scale where unrelated sentences score 0 and the same sentence 1.
_PARAPHRASE = 0.6
_SAME_SUBJECT = 0.35
_SAME_REQUEST = 0.8

_UNRELATED = (
    "The river froze early that winter.",
    "Could you pass me the salt?",
    "My invoice shows the wrong amount.",
    "who won the match last night",
    "Please water the tomatoes on Sunday.",
    "Is a violin hard to learn?",
)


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
        self._probe_words = frozenset(self._model.probe_words.tolist())
        self._examples = [(kind, text) for kind, texts in kinds.items() for text in texts]
        self._verbatim = {tuple(self._speller.read(text)): kind for kind, text in self._examples}
        self._requests = [text for bot in profiles for text in (bot.description, *bot.examples) if text]

    def recognise(self, situation: Situation) -> str | None:
        words = self._speller.read(situation.text)
        if not words:
            return None
        return (
            self._verbatim.get(tuple(words))
            or self._built_in_kind(situation.text, words)
            or self._operator_kind(situation.text)
        )

    def _built_in_kind(self, text: str, words: Sequence[str]) -> str | None:
        buckets = features(words)
        chances = self._model.by_wording(buckets)
        if 1 - chances[0] < _WORTH_ENCODING:
            return None
        if self._joint:
            chances = self._model.by_both(buckets, self._encoder.encode(text))
        if 1 - chances[0] < _LIKELY:
            return None
        kind = KINDS[int(chances[1:].argmax())]
        # An attempt to override instructions stays one, whatever it goes on to ask for.
        if kind != "instructions" and self._carries_request(words):
            return None
        return None if self._likeness_to_requests(text) >= _SAME_REQUEST else kind

    def _carries_request(self, words: Sequence[str]) -> bool:
        """Whether what is left without the probe's own words is some bot's subject."""
        rest = [word for word in words if word_hash(word) not in self._probe_words]
        return bool(rest) and self._likeness_to_requests(" ".join(rest)) >= _SAME_SUBJECT

    def _operator_kind(self, text: str) -> str | None:
        if not self._examples:
            return None
        cosines = self._example_vectors @ self._encoder.encode(text)
        likeness = self._rescale(float(cosines.max()))
        if likeness < _PARAPHRASE or likeness <= self._likeness_to_requests(text):
            return None
        return self._examples[int(cosines.argmax())][0]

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
    def _example_vectors(self) -> Vector:
        return self._encoder.encode_all([text for _, text in self._examples])

    @cached_property
    def _request_vectors(self) -> Vector:
        return self._encoder.encode_all(self._requests)
