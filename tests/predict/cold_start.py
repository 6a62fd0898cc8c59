"""The cold predictor alone, for a roster."""

from collections.abc import Sequence

from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.predictor import PolicyPredictor
from orchestrator.predict.settings import PredictorSettings
from orchestrator.predict.weights import Weights
from orchestrator.turns.prediction import Predictor
from orchestrator.turns.roster import Profile


def build_predictor(profiles: Sequence[Profile], settings: PredictorSettings, encoder: Encoder) -> Predictor:
    return PolicyPredictor(ColdPolicy(profiles, encoder, Weights.load()), profiles, settings)
