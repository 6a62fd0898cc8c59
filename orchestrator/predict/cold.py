"""The policy that needs no logs.

A message is talk between people, a new request, or a conversation going on, and a small network says which.
Two linear models say who a new request is for and whether that bot covers it: in an unfamiliar domain they
beat a network. A second network says whether a conversation has moved to another bot.

These need a pass of the encoder. A first stage, which has learned to foretell them from static vectors,
answers in their place wherever it is sure.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Encoder
from orchestrator.predict.features import Describer, Features
from orchestrator.predict.first_stage import settle
from orchestrator.predict.policy import Opinion
from orchestrator.predict.space import softmax, space_for
from orchestrator.predict.weights import Weights
from orchestrator.predict.wording import wording
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

TALK, REQUEST, GOING_ON = range(3)

# Likenesses to the nearest text that any bot was given.
_OFF_TOPIC = 0.25
_CLOSE = 0.7

_BENEFIT_OF_THE_DOUBT = 1.2
"""On the logit that a request is covered, for a bot with no examples to show what it covers."""

_LEAST = 1e-4
"""Nothing is ruled out, so that what is learned later has something to build on."""


class ColdPolicy:
    name = "cold"

    def __init__(self, profiles: Sequence[Profile], encoder: Encoder, weights: Weights) -> None:
        self._space = space_for(encoder, weights)
        self._describer = Describer(profiles, self._space)
        self._weights = weights
        self._evenly = {profile.key: _LEAST / len(profiles) for profile in profiles}

    def weigh(self, situation: Situation) -> Opinion:
        floor = situation.floor if situation.floor in self._evenly else None
        if floor and self._describer.answers_question(situation):
            return self._opinion({floor: 1.0}, 0.0)
        outline = self._describer.outline(situation)
        if self._space.encoder.is_default and (sure := settle(situation, outline, self._weights.first_stage)):
            return self._opinion(sure.shares, sure.silence)
        features = self._describer.describe(situation, outline)
        scores = full_scores(self._weights, features, has_floor=bool(floor))
        wanted = float(scores.sum())
        shares = dict(zip(features.bots, (scores / wanted).tolist(), strict=True))
        if features.nearest < _CLOSE and self._cannot_read(situation):
            return self._opinion(shares, 1.0)
        off_topic = wanted < 0.5 and bool(wording(situation.text).stems) and features.nearest < _OFF_TOPIC
        return self._opinion(shares, 1 - wanted, off_topic=off_topic)

    def _opinion(self, shares: Mapping[str, float], silence: float, *, off_topic: bool = False) -> Opinion:
        hedged = {bot: share * (1 - _LEAST) + self._evenly[bot] for bot, share in shares.items()}
        return Opinion(self._evenly | hedged, min(max(silence, _LEAST), 1 - _LEAST), off_topic)

    def _cannot_read(self, situation: Situation) -> bool:
        """A bot that has asked a question may be given a foreign name or address."""
        return not situation.question and self._space.is_foreign(situation.text)


def full_scores(weights: Weights, features: Features, *, has_floor: bool) -> NDArray[np.float64]:
    """For each candidate, the probability that it is wanted."""
    logits = features.fit @ weights.choice
    best = int(logits.argmax())
    covered = float(features.for_coverage(best) @ weights.coverage[:-1] + weights.coverage[-1])
    purposes = weights.purpose(features.for_purpose(best, covered))
    chances = softmax(purposes if has_floor else purposes[:GOING_ON]).tolist()
    covered += _BENEFIT_OF_THE_DOUBT * features.without_examples[best]
    requested = chances[REQUEST] / (1 + math.exp(-covered)) + _LEAST**2
    scores: NDArray[np.float64] = softmax(logits).astype(float) * requested
    if has_floor:
        scores += chances[GOING_ON] * softmax(logits + weights.switch(features.for_switch())[:, 0])
    return scores
