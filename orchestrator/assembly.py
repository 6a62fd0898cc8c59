"""Puts the decision code together from a config."""

from pathlib import Path

from orchestrator.config import Config
from orchestrator.predict.build import build_predictor
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.probes import ProbeRecogniser
from orchestrator.rulesets import load_rules
from orchestrator.turns.decide import Decider
from orchestrator.turns.prediction import Corrections, Predictor, Recogniser


def build_decider(
    config: Config,
    encoder: Encoder | None = None,
    predictor: Predictor | None = None,
    *,
    model: Path | None = None,
    corrections: Corrections | None = None,
) -> Decider:
    encoder = encoder or Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
    kinds = {name: kind.examples for name, kind in config.probes.kinds.items() if kind.examples}
    predictor = predictor or build_predictor(config.profiles, config.predictor, encoder)
    return decider_with(config, predictor, ProbeRecogniser(encoder, kinds, config.profiles))


def decider_with(config: Config, predictor: Predictor, recogniser: Recogniser) -> Decider:
    return Decider(
        config.profiles,
        load_rules(config.hub.rules, config.folder, config.profiles),
        predictor,
        recogniser,
        fallback=config.hub.fallback,
        floor_seconds=config.hub.floor_seconds,
        conversation_seconds=config.hub.conversation_seconds,
    )
