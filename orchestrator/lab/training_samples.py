"""Finds the labels in logs, by replaying them through the decision code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from orchestrator.assembly import decider_with
from orchestrator.config import Config
from orchestrator.lab.logs import Log
from orchestrator.lab.replay import Step, replay
from orchestrator.predict.learned.samples import Sample
from orchestrator.turns.prediction import Prediction, Situation

_UNPROMPTED_SHARE = 0.2


class _Witness:
    """Stands in for the predictor and the recogniser, to see what they would be shown."""

    situation = Situation("")

    def predict(self, situation: Situation) -> Prediction:
        self.situation = situation
        return Prediction(None)

    def recognise(self, situation: Situation) -> str | None:
        return None


@dataclass(frozen=True, slots=True)
class _Labelled:
    samples: list[Sample]
    bots_listened: bool | None
    """Whether a bot could have answered without being named. None if the log does not show."""


def samples_from(logs: Iterable[Log], config: Config) -> list[Sample]:
    """Where bots answered only when named, nobody chose the silences, and they are left out."""
    witness = _Witness()
    decider = decider_with(config, witness, witness)
    labelled = [_label([(step, witness.situation) for step in replay(log, decider, config)]) for log in logs]
    shown = [log.bots_listened for log in labelled if log.bots_listened is not None]
    usually = 2 * sum(shown) > len(shown)
    return [
        sample
        for log in labelled
        for sample in log.samples
        if sample.bot or (usually if log.bots_listened is None else log.bots_listened)
    ]


def _label(seen: list[tuple[Step, Situation]]) -> _Labelled:
    samples = list(_samples(seen))
    if any(not step.confirmed for step, _ in seen):
        return _Labelled(samples, True)  # a log that marks its doubts vouches for the rest
    unprompted = [not situation.wanted for step, situation in seen if step.expected and not situation.floor]
    return _Labelled(samples, sum(unprompted) >= _UNPROMPTED_SHARE * len(unprompted) if unprompted else None)


def _samples(seen: list[tuple[Step, Situation]]) -> Iterator[Sample]:
    for step, situation in seen:
        named = step.decision.addressed
        bot = step.expected or next(iter(named), None)
        if step.confirmed and situation.text and len(named) < 2 and (bot or not situation.wanted):
            addressed = situation.wanted or step.decision.to_person
            shown = replace(situation, wanted=False) if situation.wanted else situation
            yield Sample(shown, bot, str(step.conversation), addressed)
