"""Recognises probes, such as "are you a bot?", and interjections, such as "start over".

Missing one costs little, and taking a request for one loses the request, so doubt means "neither".
"""

from collections.abc import Iterator, Mapping, Sequence

from bots import Interjection
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.likeness import NEARLY_THE_SAME, Likeness
from orchestrator.predict.probe_features import Speller, features, word_hash
from orchestrator.predict.probe_model import KINDS, ProbeModel
from orchestrator.turns.built_ins import asking_part, is_built_in, possible
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

# Chances of being a probe: by the wording alone, and in the end.
_WORTH_ENCODING = 0.05
_LIKELY = 0.8
LIKELY_IDENTITY = 0.5
"""Chosen with `benchmarks.probes.validate`."""

# Likenesses.
_PARAPHRASE = 0.47
_SAME_SUBJECT = 0.35

# An interjection must beat this share of its best rival by a margin, which is smaller with no examples
# because a condition is never worded like a message.
_RIVAL_SHARE = 0.7
_MARGIN = 0.16
_MARGIN_WITHOUT_EXAMPLES = 0.03
_RELATED = 0.2


class ProbeRecogniser:
    """`kinds` holds the operator's examples, of new kinds or of the built-in ones."""

    def __init__(
        self,
        encoder: Encoder,
        kinds: Mapping[str, Sequence[str]],
        profiles: Sequence[Profile],
        *,
        model: ProbeModel | None = None,
        likely_identity: float = LIKELY_IDENTITY,
    ) -> None:
        self._encoder = encoder
        self._likely = dict.fromkeys(KINDS, _LIKELY) | {"bot_identity": likely_identity}
        self._model = model or ProbeModel.load()
        self._joint = encoder.is_default
        self._speller = Speller(frozenset(self._model.known_words.tolist()))
        self._neutral_words = frozenset(self._model.neutral_words.tolist())
        self._kinds = {kind: tuple(texts) for kind, texts in kinds.items() if texts}
        self._verbatim = {tuple(self._speller.read(text)): kind for kind in kinds for text in kinds[kind]}
        requests = [text for bot in profiles for text in (bot.description, *bot.examples) if text]
        self._likeness = Likeness(encoder, requests)
        declared = [each for bot in profiles for each in bot.interjections]
        self._likeness.study([*self._kinds.values(), *_example_sets(declared)])

    def recognise(self, situation: Situation) -> str | None:
        words = self._speller.read(situation.text)
        if not words:
            return None
        if kind := self._verbatim.get(tuple(words)):
            return kind
        kind, likeness = self._operator_kind(situation.text)
        if likeness >= NEARLY_THE_SAME:
            return kind
        return self._built_in_kind(situation.text, words) or kind

    def choose(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> Interjection | None:
        text = situation.text
        if not text or not (options := possible(options, text)):
            return None
        fit, best = max(((self._fit(text, option), option) for option in options), key=lambda pair: pair[0])
        if fit < _RELATED:
            return None
        # A branch competes with the plain case of its parent.
        rival = self._fit(text, parent) if parent else self._likeness.to_rivals(text)
        if is_built_in(best):  # nobody asked for these, and they end a task, so they must win outright
            return best if fit >= _PARAPHRASE and fit > rival else None
        if not parent and fit <= rival:
            return None
        margin = _MARGIN if best.examples and not parent else _MARGIN_WITHOUT_EXAMPLES
        return best if fit - _RIVAL_SHARE * rival >= margin else None

    def _built_in_kind(self, text: str, words: Sequence[str]) -> str | None:
        buckets = features(words)
        chances = self._model.by_wording(buckets)
        if 1 - chances[0] < _WORTH_ENCODING:
            return None
        text = self._speller.legible(text)
        if self._joint:
            chances = self._model.by_both(buckets, self._encoder.encode(text))
        kind = KINDS[int(chances[1:].argmax())]
        if 1 - chances[0] < self._likely[kind]:
            return None
        # An attempt to override instructions stays one, whatever it goes on to ask for.
        if kind != "instructions" and self._carries_request(words):
            return None
        return None if self._likeness.to_requests(text) >= NEARLY_THE_SAME else kind

    def _carries_request(self, words: Sequence[str]) -> bool:
        """Whether what is left without the probe's own words is some bot's subject."""
        rest = [word for word in words if word_hash(word) not in self._neutral_words]
        return bool(rest) and self._likeness.to_requests(" ".join(rest)) >= _SAME_SUBJECT

    def _operator_kind(self, text: str) -> tuple[str | None, float]:
        """The kind that the text paraphrases, if any, and how closely."""
        if not self._kinds:
            return None, 0.0
        likeness, kind = max(
            (self._likeness.to_examples(text, texts), kind) for kind, texts in self._kinds.items()
        )
        if likeness < _PARAPHRASE or likeness <= self._likeness.to_rivals(text):
            return None, 0.0
        return kind, likeness

    def _fit(self, text: str, interjection: Interjection) -> float:
        return self._likeness.to_examples(asking_part(interjection, text), _examples(interjection))


def _examples(interjection: Interjection) -> tuple[str, ...]:
    return (interjection.condition, *interjection.examples)


def _example_sets(interjections: Sequence[Interjection]) -> Iterator[tuple[str, ...]]:
    for each in interjections:
        yield _examples(each)
        yield from _example_sets(each.branches)
