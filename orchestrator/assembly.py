"""Puts the decision code together from a config."""

from pathlib import Path

from orchestrator.config import Config
from orchestrator.predict.build import build_predictor
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.probes import ProbeRecogniser
from orchestrator.rulesets import load_rules
from orchestrator.turns.decide import Decider
from orchestrator.turns.prediction import Corrections, Predictor


def build_decider(
    config: Config,
    encoder: Encoder | None = None,
    predictor: Predictor | None = None,
    *,
    model: Path | None = None,
    corrections: Corrections | None = None,
) -> Decider:
    rules = load_rules(config.hub.rules, config.folder, config.profiles)
    encoder = encoder or Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
    kinds = {name: kind.examples for name, kind in config.probes.kinds.items() if kind.examples}
    return Decider(
        config.profiles,
        rules,
        predictor or build_predictor(config.profiles, config.predictor, encoder),
        ProbeRecogniser(encoder, kinds, config.profiles),
        fallback=config.hub.fallback,
        floor_seconds=config.hub.floor_seconds,
        conversation_seconds=config.hub.conversation_seconds,
    )
