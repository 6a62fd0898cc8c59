"""How like a few examples a message is, on a scale where unrelated sentences score 0 and the same one 1."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from orchestrator.predict.encoder import Encoder, Vector

NEARLY_THE_SAME = 0.8

_NEAREST_EXAMPLES = 4

UNRELATED = (
    "The river froze early that winter.",
    "Could you pass me the salt?",
    "My invoice shows the wrong amount.",
    "who won the match last night",
    "Please water the tomatoes on Sunday.",
    "Is a violin hard to learn?",
)

# What people say to any bot in the course of a task.
_EVERYDAY = (
    "yes please", "no thanks", "thank you", "hello", "goodbye", "how are you?", "I like it", "tell me more",
    "let's go on", "are you sure?", "can you help me?", "what do you recommend?", "which one is best?",
    "how much is it?", "when is it?", "where is it?", "who is it?", "that's wrong", "sounds good",
    "that's correct", "that will be all", "not right now", "what else is there?", "any other options?",
    "what is the address?", "what is their phone number?", "what is the price?", "what is the rating?",
    "yes, book it", "no, change the time", "tomorrow at 5 pm", "for two people", "I don't mind",
    "find me another one", "is that allowed there?", "what does it include?", "how long does it take?",
    "I appreciate your help", "I want to buy it", "give me the details", "when are they open?",
    "that works for me", "no, I don't need anything else", "cancel my booking", "cancel the order",
    "what else do you have?", "what do you suggest?", "what can you tell me about it?", "restart my computer",
    "yes, I do", "is there wifi?", "how can I contact them?", "that is all the information I need",
    "maybe later",
)  # fmt: skip


class Likeness:
    """`requests` are what the bots are for. Like everyday talk, they are rivals to any set of examples."""

    def __init__(self, encoder: Encoder, requests: Sequence[str]) -> None:
        self._encoder = encoder
        self._requests = tuple(requests)
        self._vectors = lru_cache(None)(encoder.encode_all)

    def study(self, example_sets: Iterable[tuple[str, ...]]) -> None:
        """Encode everything now. Left to the first message that needs it, it would hold up all others."""
        for examples in (self._requests, _EVERYDAY, UNRELATED, *example_sets):
            if examples:
                self._vectors(examples)

    def to_examples(self, text: str, examples: tuple[str, ...]) -> float:
        """The centre of the nearest examples keeps what they share, and loses their accidents of wording."""
        vector, vectors = self._encoder.encode(text), self._vectors(examples)
        cosines = vectors @ vector
        centre: Vector = vectors[cosines.argsort()[-_NEAREST_EXAMPLES:]].sum(axis=0)
        return self._rescale(max(float(cosines.max()), float(centre @ vector / np.linalg.norm(centre))))

    def to_requests(self, text: str) -> float:
        return self._to_nearest(text, self._requests) if self._requests else 0.0

    def to_rivals(self, text: str) -> float:
        return max(self.to_requests(text), self._to_nearest(text, _EVERYDAY))

    def _to_nearest(self, text: str, others: tuple[str, ...]) -> float:
        return self._rescale(float((self._vectors(others) @ self._encoder.encode(text)).max()))

    def _rescale(self, cosine: float) -> float:
        return (cosine - self._unrelated_cosine) / (1 - self._unrelated_cosine)

    @cached_property
    def _unrelated_cosine(self) -> float:
        return unrelated_cosine(self._vectors(UNRELATED))


def unrelated_cosine(vectors: Vector) -> float:
    """From the vectors of `UNRELATED`. Near 0 for some encoders and above 0.7 for others."""
    count = len(vectors)
    return float((vectors @ vectors.T).sum() - count) / (count * (count - 1))
