"""Finds the labels in logs, by replaying them through the decision code."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from orchestrator.config.config import Config
from orchestrator.config.deciders import decider_with
from orchestrator.lab.logs import Entry, Log
from orchestrator.lab.replay import Step, replay
from orchestrator.predict.samples import Sample
from orchestrator.turns.addressing import Addresser, normal
from orchestrator.turns.prediction import Prediction, Situation

MAX_SAMPLES = 200_000
"""Of more, the last are kept."""

_UNPROMPTED_SHARE = 0.2
_SITTING_SECONDS = 3600
_SITTING_MESSAGES = 200

_Seen = list[tuple[Step, Situation]]


class _Witness:
    """Stands in for the predictor and the recogniser, to see what they would be shown."""

    situation = Situation("")

    def predict(self, situation: Situation) -> Prediction:
        self.situation = situation
        return Prediction(None)

    def recognise(self, situation: Situation) -> str | None:
        return None


@dataclass(frozen=True, slots=True)
class _Label:
    sample: Sample
    bots_listened: bool | None


class Sampler:
    """Takes logs one by one, and keeps only their labels.

    Where bots answered only when named, nobody chose the silences, and they are left out.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._witness = config, _Witness()
        self._decider = decider_with(config, self._witness, self._witness)
        self._labels: deque[_Label] = deque(maxlen=MAX_SAMPLES)
        self._lead = 0

    def add(self, log: Log) -> None:
        if not any(entry.confirmed and entry.role == "user" for entry in log.messages):
            self._lead += bool(log.answered())  # an answer that is in doubt was not asked for by name
            return
        steps = replay(log, self._decider, self._config)
        seen = [(step, self._witness.situation) for step in steps if not step.decision.ignored]
        listened = _bots_listened(seen)
        if listened is not None:
            self._lead += 1 if listened else -1
        # A log that marks its doubts vouches for the rest.
        vouched = any(not step.confirmed for step, _ in seen)
        self._labels.extend(
            _Label(sample, vouched or listened)
            for sample in _samples(seen)
            if sample.bot or vouched or listened is not False
        )

    def samples(self) -> list[Sample]:
        return [
            each.sample for each in self._labels if each.sample.bot or each.bots_listened or self._lead > 0
        ]


def samples_from(
    logs: Iterable[Log], config: Config, advance: Callable[[], None] = lambda: None
) -> list[Sample]:
    sampler = Sampler(config)
    for log in logs:
        sampler.add(log)
        advance()
    return sampler.samples()


def may_teach_a_bot(log: Log, config: Config, addresser: Addresser) -> bool:
    """Far quicker than a replay, and never false where one would find a bot's label."""
    entries = log.messages
    return any(
        entries[asked].confirmed and normal(entries[answer].speaker) in config.keys_by_name
        for answer, asked in log.answered().items()
    ) or any(
        entry.confirmed and (_replies_to_bot(entry, log, config) or addresser.parse(entry.text).bots)
        for entry in entries
        if entry.role == "user"
    )


def _replies_to_bot(entry: Entry, log: Log, config: Config) -> bool:
    return entry.reply_to is not None and normal(log.messages[entry.reply_to].speaker) in config.keys_by_name


def _bots_listened(seen: _Seen) -> bool | None:
    """Whether a bot could have answered without being named. None if the log does not show."""
    unprompted = [not situation.wanted for step, situation in seen if step.expected and not situation.floor]
    return sum(unprompted) >= _UNPROMPTED_SHARE * len(unprompted) if unprompted else None


def _samples(seen: _Seen) -> Iterator[Sample]:
    exceptional = any(not step.confirmed for step, _ in seen) and _mostly_guessed(seen)
    for step, situation in seen:
        named = step.decision.addressed
        bot = step.expected or next(iter(named), None)
        if step.confirmed and situation.text and len(named) < 2 and (bot or not situation.wanted):
            # One person's sitting, so that even a single long channel has parts to hold back.
            at = situation.at
            sitting = step.index // _SITTING_MESSAGES if at is None else int(at // _SITTING_SECONDS)
            yield Sample(
                replace(situation, wanted=False) if situation.wanted else situation,
                bot,
                f"{step.conversation} {situation.speaker} {sitting}",
                addressed=situation.wanted or step.decision.to_person,
                exceptional=exceptional,
            )


def _mostly_guessed(seen: _Seen) -> bool:
    """Whether few of the messages that were left to the predictor have a label."""
    labelled = [step.confirmed for step, at in seen if not (at.wanted or step.decision.to_person)]
    return 2 * sum(labelled) <= len(labelled)
