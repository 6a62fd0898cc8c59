"""Asks every chosen policy, and lets one of them decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.learned.trained import TrainedPolicy
from orchestrator.predict.lessons.learner import Learner
from orchestrator.predict.policy import Opinion, Policy
from orchestrator.predict.predictor import PolicyPredictor
from orchestrator.predict.requests import requests
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.prediction import TAUGHT, Prediction, Situation
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import NOBODY

FALLBACK = "fallback"

_WORTH_STORING = 1e-4
_USUAL = 0.75
_ONE_SUBJECT = 0.99
"""A message that asks two bots for something leaves the trained policy less sure than this."""


@dataclass(frozen=True, slots=True)
class _Winner:
    """The opinion that won, as a policy. Parts of the message go to the policy that gave it."""

    name: str
    situation: Situation
    opinion: Opinion
    weigh_part: Callable[[Situation], Opinion]

    def weigh(self, situation: Situation) -> Opinion:
        return self.opinion if situation is self.situation else self.weigh_part(situation)


class Ensemble:
    def __init__(
        self,
        policies: Sequence[Policy],
        profiles: Sequence[Profile],
        settings: PredictorSettings,
        learning: LearningSettings,
        fallback: str | None,
        learner: Learner | None = None,
    ) -> None:
        self._policies = policies
        self._profiles = profiles
        self._settings = settings
        self._learning = learning
        self._fallback = fallback
        self._learner = learner
        self._bots = {profile.key for profile in profiles}
        self._unsplit = settings.model_copy(update={"split_requests": False})

    def predict(self, situation: Situation) -> Prediction:
        opinions = [self._within_roster(policy.weigh(situation)) for policy in self._policies]
        scores = [_scores(opinion, wanted=situation.wanted) for opinion in opinions]
        chosen = self._choose([max(each.values(), default=0.0) for each in scores])
        if chosen is None and (fallback := self._fallback):
            opinion = replace(opinions[0], shares={fallback: 1.0})
            winner = _Winner(FALLBACK, situation, opinion, lambda _: opinion)
        else:
            policy, opinion = self._policies[chosen or 0], opinions[chosen or 0]
            weigh = policy.glance if isinstance(policy, TrainedPolicy) else policy.weigh
            winner = _Winner(policy.name, situation, opinion, lambda part: self._within_roster(weigh(part)))
        lessons: tuple[str, ...] = ()
        if self._learner:
            revised, lessons = self._learner.revise(situation, opinion, winner.weigh_part)
            winner = winner if revised is opinion else replace(winner, opinion=revised)
        trained = winner.name == TrainedPolicy.name
        one_subject = trained and max(opinion.shares.values()) >= _ONE_SUBJECT
        # Lessons are on whole messages, so the policy's view of the parts must not undo them.
        taught = bool(lessons) and _choice(winner.opinion) != _choice(opinion)
        settings = self._unsplit if one_subject or taught else self._settings
        asked = {policy.name: each for policy, each in zip(self._policies, scores, strict=True)}
        if winner.opinion is not opinion:
            asked[TAUGHT] = _scores(winner.opinion, wanted=situation.wanted)
        prediction = PolicyPredictor(winner, self._profiles, settings).predict(situation, asked)
        if lessons:
            prediction = replace(prediction, lessons=lessons)
        return _in_learned_order(prediction, winner) if prediction.also and trained else prediction

    def _choose(self, confidences: list[float]) -> int | None:
        """The index of the policy that decides, or None if a cascade trusts neither."""
        settings = self._learning
        if settings.combine == "confidence" or len(confidences) == 1:
            return confidences.index(max(confidences))
        first, second = confidences
        return 0 if first >= settings.k1 else 1 if second >= settings.k2 else None

    def _within_roster(self, opinion: Opinion) -> Opinion:
        """A model may know of bots that have since been removed."""
        if opinion.shares and opinion.shares.keys() <= self._bots:
            return opinion
        shares = {bot: share for bot, share in opinion.shares.items() if share and bot in self._bots}
        shares = shares or dict.fromkeys(self._bots, 1.0)
        total = sum(shares.values())
        return replace(opinion, shares={bot: share / total for bot, share in shares.items()})


def _in_learned_order(prediction: Prediction, winner: _Winner) -> Prediction:
    """Of several requests in a message, the logs may show that another than the first is taken up first."""
    shares = winner.opinion.shares
    bot = max(shares, key=shares.__getitem__)
    if bot == prediction.bot or shares[bot] < _USUAL:
        return prediction
    also = tuple(request for request in requests(winner.situation, winner) if request.bot != bot)
    runner_up = None if prediction.runner_up == bot else prediction.runner_up
    return replace(prediction, bot=bot, also=also, runner_up=runner_up)


def _choice(opinion: Opinion) -> tuple[str, bool]:
    return max(opinion.shares, key=opinion.shares.__getitem__), opinion.silence > 0.5


def _scores(opinion: Opinion, *, wanted: bool) -> dict[str, float]:
    speech = 1.0 if wanted else 1 - opinion.silence
    scores = {bot: share * speech for bot, share in opinion.shares.items() if share >= _WORTH_STORING}
    return scores | {NOBODY: 1 - speech}
