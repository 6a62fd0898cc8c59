"""Assembles the predictor for a roster."""

from collections.abc import Sequence

import numpy as np

from orchestrator.predict.encoder import Encoder
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.prediction import Prediction, Predictor, Situation
from orchestrator.turns.roster import Profile


class _Nearest:
    """The bot with the most similar example, leaning towards the one that holds the floor."""

    def __init__(self, profiles: Sequence[Profile], encoder: Encoder) -> None:
        self._encoder = encoder
        self._examples = {p.key: encoder.encode_all([p.description, *p.examples]) for p in profiles}

    def predict(self, situation: Situation) -> Prediction:
        if not self._examples:
            return Prediction(None, "cold", silence=1.0)
        vector = self._encoder.encode(situation.text)
        fit = {key: float((rows @ vector).max()) for key, rows in self._examples.items()}
        off_topic = max(fit.values()) < 0.2
        if situation.floor in fit:
            brief = len(situation.text.split()) <= 5 and (situation.question or situation.alone)
            fit[situation.floor] += 0.45 if brief else 0.15
        odds = np.exp(15 * np.array([*fit.values(), -9 if situation.wanted else 0.38]))
        *shares, silence = (odds / odds.sum()).tolist()
        scores = dict(zip(fit, shares, strict=True))
        best = max(scores, key=scores.__getitem__)
        return Prediction(best if silence < 0.5 else None, "cold", scores, silence, off_topic=off_topic)


def build_predictor(profiles: Sequence[Profile], settings: PredictorSettings, encoder: Encoder) -> Predictor:
    return _Nearest(profiles, encoder)
