"""Scores a replay against what the log shows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from orchestrator.lab.formats import percent
from orchestrator.lab.replay import Step


@dataclass(frozen=True, slots=True)
class BotScore:
    due: int
    chosen: int
    right: int

    @property
    def precision(self) -> float | None:
        return _share(self.right, self.chosen)

    @property
    def recall(self) -> float | None:
        return _share(self.right, self.due)


@dataclass(frozen=True, slots=True)
class Report:
    """Counts are of people's messages. A share of nothing is None."""

    due: int
    """A bot answered them in the log. Each was routed, missed or misrouted."""
    routed: int
    missed: int
    misrouted: int
    quiet: int
    """No bot answered them in the log."""
    interrupted: int
    unscored: int
    """Marked `confirmed: false`."""
    bots: dict[str, BotScore]

    @property
    def routing(self) -> float | None:
        return _share(self.routed, self.due)

    @property
    def interruptions(self) -> float | None:
        return _share(self.interrupted, self.quiet)

    def as_json(self) -> dict[str, Any]:
        counts = asdict(self)
        del counts["bots"]
        return {
            "routing": self.routing,
            "interruptions": self.interruptions,
            "counts": {"messages": self.due + self.quiet + self.unscored, **counts},
            "bots": {
                key: {"precision": score.precision, "recall": score.recall, **asdict(score)}
                for key, score in self.bots.items()
            },
        }

    def __rich__(self) -> Group:
        summary = Table.grid(padding=(0, 2))
        summary.add_column(style="bold")
        summary.add_column(justify="right")
        summary.add_row(
            "Routing",
            percent(self.routing),
            f"{self.routed:,} of {self.due:,} messages due an answer "
            f"({self.misrouted:,} to another bot, {self.missed:,} met with silence)",
        )
        summary.add_row(
            "Interruptions",
            percent(self.interruptions),
            f"{self.interrupted:,} of {self.quiet:,} other messages",
        )
        if self.unscored:
            summary.add_row("Unscored", f"{self.unscored:,}", "not confirmed")
        table = Table("Bot")
        for heading in ("Due", "Chosen", "Precision", "Recall"):
            table.add_column(heading, justify="right")
        for key, score in self.bots.items():
            shares = percent(score.precision), percent(score.recall)
            table.add_row(Text(key), f"{score.due:,}", f"{score.chosen:,}", *shares)
        return Group(summary, table) if self.bots else Group(summary)


def evaluate(steps: Iterable[Step]) -> Report:
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    unscored = 0
    for step in steps:
        if step.confirmed:
            pairs[step.expected, step.decision.bot] += 1
        else:
            unscored += 1
    due: Counter[str | None] = Counter()
    chosen: Counter[str | None] = Counter()
    for (expected, bot), count in pairs.items():
        due[expected] += count
        chosen[bot] += count
    keys = sorted(key for key in {*due, *chosen} if key is not None)
    answered = due.total() - due[None]
    routed = sum(pairs[key, key] for key in keys)
    missed = chosen[None] - pairs[None, None]
    return Report(
        due=answered,
        routed=routed,
        missed=missed,
        misrouted=answered - routed - missed,
        quiet=due[None],
        interrupted=due[None] - pairs[None, None],
        unscored=unscored,
        bots={key: BotScore(due[key], chosen[key], pairs[key, key]) for key in keys},
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
