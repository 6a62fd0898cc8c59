"""Day one on unfamiliar rosters in real talk, beside semantic-router with the same encoder.

    python -m benchmarks.wild CORPORA HELD_OUT [--alone]

HELD_OUT is the folder that `benchmarks.cold.train --held-out` writes. Each roster meets the weights that
leave its family out. Time is measured as in `benchmarks.speed`, with no corrections and then with 50.
"""

import argparse
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.cold.material import FAMILIES, cold_decider, records
from benchmarks.speed import THRESHOLDS, Stopwatch, TimedDecider, alone, router_choices
from orchestrator.config.loading import load_config
from orchestrator.lab.logs import read_logs
from orchestrator.lab.replay import Step, replay
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.predict.weights import Weights

TALK_ALLOWED = 0.007
CORRECTIONS = 50
BANDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.01)
OTHER_THRESHOLDS = (0.3, 0.4, 0.6, 0.7)


@dataclass(frozen=True)
class Choice:
    bot: str | None
    """The likeliest, or None where a rule forbade any."""
    score: float
    """What the router's threshold is applied to."""
    due: str | None
    confidence: float = 0.0
    """That `bot` is right."""


@dataclass(frozen=True)
class Run:
    choices: list[Choice]
    uncovered: list[bool]
    watch: tuple[float, float]
    """Milliseconds, and passes of the encoder, for each decision."""

    def figures(self, threshold: float) -> tuple[float, ...]:
        """Routing, talk answered, uncovered requests answered, milliseconds and passes."""
        routed, talk, uncovered = [], [], []
        for choice, is_uncovered in zip(self.choices, self.uncovered, strict=True):
            bot = choice.bot if choice.score >= threshold else None
            if choice.due:
                routed.append(bot == choice.due)
            else:
                (uncovered if is_uncovered else talk).append(bot is not None)
        return fmean(routed), fmean(talk), fmean(uncovered), *self.watch


def lessons_from(steps: list[Step]) -> Iterator[Lesson]:
    """The mistakes are corrected first, and the other decisions stand."""
    steps = sorted(steps, key=lambda step: step.decision.bot == step.expected)
    for number, step in enumerate(steps):
        decision, corrected = step.decision, number < CORRECTIONS
        scores = decision.prediction.opinions.get(decision.prediction.policy, {})
        source, bot = ("correction", step.expected) if corrected else ("standing", decision.bot)
        message, (floor, question) = decision.message, decision.point
        workspace, context = message.place.workspace, decision.context
        yield Lesson(
            str(number), workspace, source, "", 0, bot, True, decision.text, scores, context, floor, question
        )


def corrected(folder: Path, weights: Path) -> tuple[float, float]:
    """The time and the passes of a decision, after the first half of the channels have been corrected."""
    config, watch, book = load_config(folder / "bots.toml"), Stopwatch(), Lessonbook()
    decider = cold_decider(config, watch.encoder, Weights.load(weights), book)
    logs = list(read_logs(folder / "dev.jsonl.gz"))
    half = len(logs) // 2
    for lesson in lessons_from([step for log in logs[:half] for step in replay(log, decider, config)]):
        book.put(lesson.message, [lesson])
    book.study(len(book.messages()))
    for log in logs[half:]:
        watch.new_conversation()
        deque(replay(log, TimedDecider(decider, watch), config), 0)
    timed = watch.result(0, 0)
    return timed.milliseconds, timed.passes


def floorkeeper(folder: Path, weights: Path) -> Run:
    config, watch, choices = load_config(folder / "bots.toml"), Stopwatch(), []
    decider = TimedDecider(cold_decider(config, watch.encoder, Weights.load(weights)), watch)
    threshold = config.predictor.min_confidence
    for log in read_logs(folder / "dev.jsonl.gz"):
        watch.new_conversation()
        for step in replay(log, decider, config):
            decision, scores = step.decision, step.decision.prediction.scores
            bot, wanted = decision.bot, 1 - decision.prediction.silence
            if bot is None and wanted < threshold and not decision.to_person and not decision.probe:
                bot = max(scores, key=scores.__getitem__, default=None)
            score = max(wanted, threshold) if decision.bot else wanted
            choices.append(Choice(bot, score, step.expected, scores.get(bot, 0.0)))
    return _run(folder, choices, watch)


def semantic_router(folder: Path) -> Run:
    watch = Stopwatch()
    found = router_choices(folder / "bots.toml", list(read_logs(folder / "dev.jsonl.gz")), watch)
    return _run(folder, [Choice(choice.name, choice.confidence, due) for choice, _, due in found], watch)


def _run(folder: Path, choices: list[Choice], watch: Stopwatch) -> Run:
    messages = (message for log in records(folder / "dev.jsonl.gz") for message in log["messages"])
    uncovered = [message.get("uncovered", False) for message in messages if message["role"] == "user"]
    timed = watch.result(0, 0)
    return Run(choices, uncovered, (timed.milliseconds, timed.passes))


def mean(runs: dict[str, Run], threshold: float) -> np.ndarray:
    return np.mean([run.figures(threshold) for run in runs.values()], axis=0)


def calibration(runs: dict[str, Run]) -> Table:
    answers = [c for run in runs.values() for c in run.choices if c.bot and c.confidence >= BANDS[0]]
    table = Table("Confidence", "Answers", "Mean confidence", "Right", box=None)
    for low, high in pairwise(BANDS):
        if band := [choice for choice in answers if low <= choice.confidence < high]:
            stated, right = fmean(c.confidence for c in band), fmean(c.bot == c.due for c in band)
            table.add_row(f"{low:.0%} to {min(high, 1):.0%}", str(len(band)), f"{stated:.1%}", f"{right:.1%}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with wild/")
    parser.add_argument("held_out", type=Path, help="the folder of weights that each leave a family out")
    parser.add_argument("--alone", action="store_true", help="leave semantic-router out")
    options = parser.parse_args()
    ours, theirs, taught = {}, {}, []
    for family in FAMILIES:
        folder = options.corpora / "wild" / family
        ours[family] = alone(floorkeeper, folder, options.held_out / f"{family}.npz")
        taught.append(alone(corrected, folder, options.held_out / f"{family}.npz"))
        if not options.alone:
            theirs[family] = alone(semantic_router, folder)

    default = load_config(folder / "bots.toml").predictor.min_confidence
    rows = {family: run.figures(default) for family, run in ours.items()}
    rows["Floorkeeper, mean"] = mean(ours, default)
    rows |= {f"  with min_confidence {each}": mean(ours, each) for each in OTHER_THRESHOLDS}
    if theirs:  # its threshold is set on these very logs
        quiet = next(each for each in THRESHOLDS if mean(theirs, each)[1] <= TALK_ALLOWED)
        rows[f"semantic-router, at most {TALK_ALLOWED:.1%} of talk"] = mean(theirs, quiet)
        bold = next(e for e in reversed(THRESHOLDS) if mean(theirs, e)[0] >= mean(ours, default)[0] or not e)
        rows["semantic-router, routing as much"] = mean(theirs, bold)
    table = Table("", "Routing", "Talk answered", "Uncovered answered", "ms", "Passes", box=None)
    for name, (routing, talk, uncovered, milliseconds, passes) in rows.items():
        shares = f"{routing:.1%}", f"{talk:.2%}", f"{uncovered:.1%}"
        table.add_row(name, *shares, f"{milliseconds:.2f}", f"{passes:.2f}")
    table.add_row(
        f"Floorkeeper, {CORRECTIONS} corrections", "", "", "", *(f"{x:.2f}" for x in np.mean(taught, 0))
    )
    Console(width=110).print(table, "", calibration(ours))


if __name__ == "__main__":
    main()
