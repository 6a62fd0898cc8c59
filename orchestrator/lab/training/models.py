"""Trains the chosen policies, and decides whether a new model replaces the one in use."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from orchestrator.config.config import Config
from orchestrator.config.deciders import cold_policy, model_predictor
from orchestrator.lab.training.evidence import MIN_CONVERSATIONS, MIN_MESSAGES, Comparison
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.learned.fitting import Track, fit
from orchestrator.predict.learned.model import NAME
from orchestrator.predict.learned.saved import Saveable, save_model
from orchestrator.predict.learned.versions import current_model, promote
from orchestrator.predict.paper import MODELS
from orchestrator.predict.samples import Sample
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.temporary_files import temporary_folder

NO_LABELS = (
    "There is nothing to learn from: no confirmed message was answered by a bot in the config. "
    "Check --config. In the hub's own log only mentions, replies and trusted corrections count."
)

_HELD_BACK_ONE_IN = 10
_MAX_SCORED = 2000


class Trainer:
    def __init__(self, config: Config, encoder: Encoder, track: Track = lambda items, _: items) -> None:
        self._config = config
        self._cold = cold_policy(config, encoder)
        self._track = track

    def write(self, samples: Sequence[Sample], folder: Path) -> str:
        """Learn from every sample, with no check of the result."""
        config, bots = self._config, self._bots(samples)
        with _writing_to(folder):
            parts: dict[str, Saveable] = {
                name: MODELS[name].train(samples, [*config.members])
                for name in config.learning.policies
                if name in MODELS
            }
            parts[NAME] = fit(samples, config.profiles, self._cold, self._track)
            save_model(folder, parts, bots)
        return f"Trained on {len(samples):,} messages, and saved the model in {folder}."

    def challenge(self, samples: Sequence[Sample]) -> str:
        """Learn from most conversations, and use the result if the others speak for it."""
        self._bots(samples)
        learned, held = split(samples)
        conversations = [sample.conversation for sample in held]
        enough = len(held) >= MIN_MESSAGES and len(set(conversations)) >= MIN_CONVERSATIONS
        if not enough or not any(sample.bot for sample in learned):
            return (
                "Nothing changed: there are too few labels yet to check a model on. That takes "
                f"{MIN_MESSAGES} held-back messages from {MIN_CONVERSATIONS} conversations, and there are "
                f"{len(held):,} from {len(set(conversations)):,}. About one in {_HELD_BACK_ONE_IN} is held "
                "back. `floorkeeper train --out DIR` writes a model without the check."
            )
        rival, before = self._incumbent(held)
        folder = self._config.models_folder
        with _writing_to(folder), temporary_folder(folder) as unfinished:
            model = unfinished / "model"
            self.write(learned, model)
            found = Comparison.of(conversations, before, self._score(model, held))
            scores = (
                f"Trained on {len(learned):,} messages, it got {found.after:,} of {len(held):,} held-back "
                f"messages right, and {rival} got {found.before:,}."
            )
            if found.after < found.before:
                return f"Kept {rival}, as the new model is worse. {scores}"
            if not found.convincing:
                return (
                    f"Kept {rival}, as the new model is not clearly better. {scores} It did better in "
                    f"{found.won:,} conversations and worse in {found.lost:,}, which could be chance. "
                    "Train again when there are more labels."
                )
            return f"Model {promote(self._config.models_folder, model).name} is now in use. {scores}"

    def _bots(self, samples: Sequence[Sample]) -> list[str]:
        if not (bots := sorted({sample.bot for sample in samples if sample.bot})):
            raise OperatorError(NO_LABELS)
        return bots

    def _incumbent(self, held: Sequence[Sample]) -> tuple[str, list[bool]]:
        """A model that no longer loads must not stand in the way of its replacement."""
        if current := current_model(self._config.models_folder):
            with contextlib.suppress(OperatorError):
                return f"model {current.name}", self._score(current, held)
        return "the cold start", self._score(None, held)

    def _score(self, model: Path | None, held: Sequence[Sample]) -> list[bool]:
        """Without memoization, which would only recall the corrections among them."""
        ensemble = model_predictor(self._config, self._cold, model)
        return [
            ensemble.predict(replace(sample.situation, wanted=sample.addressed)).bot == sample.bot
            for sample in self._track(held, "Comparing")
        ]


@contextlib.contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise OperatorError(
            f"The model could not be written to {folder}: {error.strerror}. Name a folder that is writable."
        ) from error


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """By a hash of the conversation, so that what is held back now was held back from earlier models too."""
    # Rules, not the predictor, keep bots out of messages to colleagues.
    scored = [sample for sample in samples if sample.bot or not sample.addressed]
    lots = {sample.conversation: crc32(sample.conversation.encode(errors="replace")) for sample in scored}
    bar = max(2**32 // _HELD_BACK_ONE_IN, min(lots.values()))
    held = [sample for sample in scored if lots[sample.conversation] <= bar]
    learned = [sample for sample in samples if lots.get(sample.conversation, 2**32) > bar]
    return learned, sorted(held, key=lambda sample: lots[sample.conversation])[:_MAX_SCORED]
