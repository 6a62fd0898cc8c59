"""Everything that a report shows, worked out once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, Self

from orchestrator.lab.evaluate import Report, evaluate
from orchestrator.lab.replay import Step
from orchestrator.turns.rules import NOBODY

_BINS = 10
_QUOTED_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a report keeps of a step. Silence is None."""

    conversation: str | int
    index: int
    text: str
    floor: str | None
    question: str
    expected: str | None
    bot: str | None
    confidence: float
    """The predictor's probability for what was done."""
    predicted: bool
    """The choice was the predictor's, and no rule's."""
    reason: str
    confirmed: bool

    @classmethod
    def of(cls, step: Step) -> Self:
        decision, prediction = step.decision, step.decision.prediction
        bot = decision.bot
        settled = decision.addressed or decision.to_person or decision.probe or decision.answer
        return cls(
            step.conversation,
            step.index,
            _quoted(decision.message.text),
            step.before.floor,
            _quoted(step.before.question),
            step.expected,
            bot,
            prediction.scores.get(bot, 0.0) if bot else prediction.silence,
            not settled and bot == prediction.bot,
            decision.reason,
            step.confirmed,
        )

    @property
    def right(self) -> bool:
        return self.bot == self.expected


@dataclass(frozen=True, slots=True)
class Bin:
    low: float
    high: float
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True, slots=True)
class Calibration:
    bins: list[Bin]
    """Empty ones are left out."""
    error: float | None
    """The expected calibration error: the mean gap between confidence and accuracy."""


@dataclass(frozen=True, slots=True)
class Findings:
    scores: Report
    outcomes: list[Outcome]
    confusion: dict[str, dict[str, int]]
    """By who answered in the log, then by our choice. Silence has the key "nobody"."""
    calibration: Calibration
    mistakes: list[Outcome]
    """All of them, the most confident first."""

    def as_json(self, limit: int) -> dict[str, Any]:
        return {
            **self.scores.as_json(),
            "confusion": self.confusion,
            "calibration": asdict(self.calibration),
            "mistakes": [asdict(mistake) for mistake in self.mistakes[:limit]],
        }


def examine(steps: Iterable[Step]) -> Findings:
    outcomes: list[Outcome] = []

    def noted() -> Iterator[Step]:
        for step in steps:
            outcomes.append(Outcome.of(step))
            yield step

    scores = evaluate(noted())
    scored = [outcome for outcome in outcomes if outcome.confirmed]
    pairs = Counter((outcome.expected or NOBODY, outcome.bot or NOBODY) for outcome in scored)
    labels = [*scores.bots, NOBODY]
    return Findings(
        scores,
        outcomes,
        {expected: {bot: pairs[expected, bot] for bot in labels} for expected in labels},
        _calibration([outcome for outcome in scored if outcome.predicted]),
        sorted((outcome for outcome in scored if not outcome.right), key=lambda wrong: -wrong.confidence),
    )


def _calibration(outcomes: Sequence[Outcome]) -> Calibration:
    groups: dict[int, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(min(int(outcome.confidence * _BINS), _BINS - 1), []).append(outcome)
    bins = [
        Bin(
            number / _BINS,
            (number + 1) / _BINS,
            len(group),
            fmean(outcome.confidence for outcome in group),
            fmean(outcome.right for outcome in group),
        )
        for number, group in sorted(groups.items())
    ]
    gaps = sum(each.count * abs(each.confidence - each.accuracy) for each in bins)
    return Calibration(bins, gaps / len(outcomes) if outcomes else None)


def _quoted(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[: _QUOTED_CHARACTERS - 1] + "…"
