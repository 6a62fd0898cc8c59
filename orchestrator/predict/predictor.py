"""Turns a policy's probabilities into a prediction, by the operator's thresholds."""

from collections.abc import Sequence

from orchestrator.predict.noise import is_noise
from orchestrator.predict.policy import Policy
from orchestrator.predict.requests import requests
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.prediction import Opinions, Prediction, Situation
from orchestrator.turns.roster import Profile


class PolicyPredictor:
    def __init__(self, policy: Policy, profiles: Sequence[Profile], settings: PredictorSettings) -> None:
        self._policy = policy
        self._profiles = profiles
        self._keys = [profile.key for profile in profiles]
        self._settings = settings

    def predict(self, situation: Situation, opinions: Opinions | None = None) -> Prediction:
        """`opinions` are passed on, to be stored with the decision."""
        opinions = opinions or {}
        settings, opinion = self._settings, self._policy.weigh(situation)
        silence = 0.0 if situation.wanted else 1.0 if is_noise(situation, self._profiles) else opinion.silence
        shares = {**dict.fromkeys(self._keys, 0.0), **opinion.shares}
        scores = {bot: share * (1 - silence) for bot, share in shares.items()}
        if 1 - silence < settings.min_confidence:
            return Prediction(
                None, self._policy.name, scores, silence, off_topic=opinion.off_topic, opinions=opinions
            )

        bot, *others = sorted(shares, key=shares.__getitem__, reverse=True)
        asked = requests(situation, self._policy) if others and settings.split_requests else []
        if asked:
            others = [other for other in (bot, *others) if all(other != each.bot for each in asked)]
            bot = asked[0].bot
        second = others[0] if others else None
        tied = second is not None and shares[bot] - shares[second] < settings.tie_margin
        return Prediction(
            bot,
            self._policy.name,
            scores,
            silence,
            unsure=tied and not asked and situation.floor not in (bot, second),
            runner_up=second if second and shares[second] >= settings.min_runner_up else None,
            also=tuple(asked[1:]),
            off_topic=opinion.off_topic,
            opinions=opinions,
        )
