"""Puts the decision code together from a config."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.config.config import Config
from orchestrator.config.rulesets import load_rules
from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.counter_examples import CounterExamples
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.learned.ensemble import Ensemble
from orchestrator.predict.learned.memory import Memoizing, read_stories
from orchestrator.predict.learned.saved import load_policies
from orchestrator.predict.learned.versions import current_model
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.learner import Learner
from orchestrator.predict.policy import Policy
from orchestrator.predict.probes import ProbeRecogniser
from orchestrator.predict.saved_vectors import saved_vectors
from orchestrator.predict.weights import Weights
from orchestrator.turns.decide import Decider
from orchestrator.turns.ignoring import Ignored
from orchestrator.turns.prediction import Predictor, Recogniser


def build_decider(
    config: Config,
    encoder: Encoder | None = None,
    predictor: Predictor | None = None,
    *,
    model: Path | None = None,
    lessons: Lessonbook | None = None,
    save_vectors: bool = False,
) -> Decider:
    """With no `model` it starts cold. `lessons` is read afresh for every message."""
    encoder = encoder or Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
    texts = (text for bot in config.profiles for text in (bot.description, *bot.examples) if text)
    with saved_vectors(encoder, config.vectors_file, texts, update=save_vectors):
        return _decider(config, encoder, predictor, model, lessons)


def _decider(
    config: Config,
    encoder: Encoder,
    predictor: Predictor | None,
    model: Path | None,
    lessons: Lessonbook | None,
) -> Decider:
    learner = None
    if lessons:
        lessons.use(encoder)
        learner = Learner(lessons, config.profiles, encoder) if config.learning.memoize else None
    predictor = predictor or model_predictor(config, cold_policy(config, encoder), model, learner)
    if any(profile.counter_examples for profile in config.profiles):
        predictor = CounterExamples(predictor, config.profiles, encoder)
    if config.learning.memoize:
        stories = read_stories(config.learning.stories, config.keys_by_name, str(config.path or "The config"))
        predictor = Memoizing(predictor, config.members, stories, lessons or Lessonbook())
    return decider_with(config, predictor, _recogniser(config, encoder))


def live_decider(
    config: Config, lessons: Lessonbook, encoder: Encoder | None = None, *, as_written: bool = True
) -> Decider:
    """Someone is waiting for each decision, so a second core is worth having for the encoder.

    Only a config `as_written` has its vectors saved. Any other may hold people's words.
    """
    encoder = encoder or Encoder.load(config.predictor.encoder, config.predictor.encoder_file, threads=2)
    model = current_model(config.models_folder)
    return build_decider(config, encoder, model=model, lessons=lessons, save_vectors=as_written)


def cold_policy(config: Config, encoder: Encoder) -> ColdPolicy:
    return ColdPolicy(config.profiles, encoder, Weights.load())


def model_predictor(
    config: Config, cold: Policy, model: Path | None, learner: Learner | None = None
) -> Ensemble:
    return ensemble(config, load_policies(config.learning.policies, config.profiles, cold, model), learner)


def ensemble(config: Config, policies: Sequence[Policy], learner: Learner | None = None) -> Ensemble:
    return Ensemble(
        policies, config.profiles, config.predictor, config.learning, config.hub.fallback, learner
    )


def decider_with(config: Config, predictor: Predictor, recogniser: Recogniser) -> Decider:
    return Decider(
        config.profiles,
        load_rules(config.hub.rules, config.folder, config.profiles),
        predictor,
        recogniser,
        fallback=config.hub.fallback,
        floor_seconds=config.hub.floor_seconds,
        conversation_seconds=config.hub.conversation_seconds,
        ignored={
            key: Ignored(channel.ignore_prefixes, channel.ignore_patterns)
            for key, channel in config.channels.items()
            if channel.ignore_prefixes or channel.ignore_patterns
        },
        step_back=config.hub.step_back,
    )


def _recogniser(config: Config, encoder: Encoder) -> Recogniser:
    kinds = {name: kind.examples for name, kind in config.probes.kinds.items() if kind.examples}
    return ProbeRecogniser(encoder, kinds, config.profiles)
