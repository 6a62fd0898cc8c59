"""Statistics, from the running totals that the database's triggers keep by hour, by day and for ever."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, case, cast, func, select

from orchestrator.store.store import Store
from orchestrator.store.tables import tallies
from orchestrator.turns.restraints import ASK_FIRST

HOUR, DAY, EVER = 3600, 86_400, 1 << 40
BOUNDS_MS = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000)
"""The upper ends of the buckets of a turn's duration. A longer turn is in bucket -1."""

Kind = Literal["decision", "turn", "probe", "correction", "unposted"]

_SHOWN_BOTS = 15
_ANSWERED = ("answered", "late")
"""Outcomes of a turn. After a race or a hand-off, they belong to another bot than the decision's."""
_t = tallies.c
_TOTAL = cast(func.sum(_t.total), BigInteger)  # PostgreSQL's sum is a Decimal


class Tally(NamedTuple):
    kind: Kind
    bot: str
    """Empty for nobody."""
    detail: str
    """A decision's rule, a turn's outcome, a probe's level, an unposted reply's status, or for a
    correction whether it "changed" or "confirmed" the decision."""
    bucket: int
    total: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Stats:
    tallies: list[Tally]

    def of(self, kind: Kind, bot: str | None = None) -> list[Tally]:
        return [each for each in self.tallies if each.kind == kind and bot in (None, each.bot)]

    def by_bot(self, kind: Kind) -> Counter[str]:
        return _added((each.bot, each.total) for each in self.of(kind))

    def by_detail(self, kind: Kind, bot: str | None = None) -> Counter[str]:
        return _added((each.detail, each.total) for each in self.of(kind, bot))

    def durations(self, bot: str | None = None) -> list[int]:
        """How many turns fell in each bucket, and last how many took longer. Only those that ran count."""
        found: Counter[int] = Counter()
        for each in self.of("turn", bot):
            found[each.bucket] += each.total * (each.detail != "unavailable")
        return [found[bound] for bound in (*BOUNDS_MS, -1)]

    def within(self, share: float, bot: str | None = None) -> str | None:
        """The bound that this share of turns kept to, in words."""
        counts = self.durations(bot)
        if not (left := math.ceil(share * sum(counts))):
            return None
        for bound, count in zip(BOUNDS_MS, counts, strict=False):
            if (left := left - count) <= 0:
                return f"≤ {duration(bound)}"
        return f"> {duration(BOUNDS_MS[-1])}"

    def describe(self, name: Callable[[str], str]) -> str:
        """As Markdown, with `name` giving each bot's name."""
        given = self.by_bot("decision")
        if not (total := given.total()):
            return "No messages were decided in that time."
        silent, held = given.pop("", 0), self.by_detail("decision")[ASK_FIRST]
        lines = [
            f"**{total:,} decision{'s' * (total != 1)}**: the choice went to a bot in {total - silent:,}, "
            f"and to nobody in {silent:,} ({silent / total:.0%}). "
            + f"In {held:,} of those for a bot, the person was only asked first. " * bool(held)
            + "A message that is sent on, or decided again after an edit, has more than one."
        ]
        answers = _added((each.bot, each.total) for each in self.of("turn") if each.detail in _ANSWERED)
        bots = sorted({*given, *answers}, key=lambda bot: (-answers[bot], -given[bot], bot))
        lines += [
            f"- {name(bot)}: {answers[bot]:,} answered, "
            f"first choice for {given[bot]:,} ({given[bot] / total:.0%})"
            for bot in bots[:_SHOWN_BOTS]
        ]
        if len(bots) > _SHOWN_BOTS:
            lines.append(f"- and {len(bots) - _SHOWN_BOTS} more")
        headings: Mapping[Kind, str] = {
            "turn": "Turns",
            "probe": "Answers to probes",
            "correction": "Corrections",
            "unposted": "Replies not posted",
        }
        lines.append("")
        for kind, heading in headings.items():
            parts = [f"{count:,} {detail}" for detail, count in self.by_detail(kind).most_common()]
            lines.append(f"{heading}: {', '.join(parts) or 'none'}.")
        if median := self.within(0.5):
            lines.append(f"Half of the turns took {median}, and 95% took {self.within(0.95)}.")
        return "\n".join(lines)


def duration(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"


async def stats(store: Store, platform: str, workspace: str, since: float) -> Stats:
    """For one workspace, from the start of the hour that holds `since`."""
    here = (_t.platform == platform) & (_t.workspace == workspace)
    midnight = math.ceil(since / DAY) * DAY
    hours = (_t.span == HOUR) & (_t.start > math.floor(since) - HOUR) & (_t.start < midnight)
    days = (_t.span == DAY) & (_t.start >= midnight)
    return Stats(await _summed(store, here & hours) + await _summed(store, here & days))


async def overall(store: Store, span: int = EVER, start: int = 0, kind: Kind | None = None) -> Stats:
    """For every workspace, from the hour or day that begins at `start`."""
    period = (_t.span == span) & (_t.start >= start)
    return Stats(await _summed(store, period & (_t.kind == kind) if kind else period))


async def series(store: Store, span: int, start: int) -> dict[str, dict[str, dict[int, int]]]:
    """Answered turns by bot, decisions for nobody, and probes by level, each by the start of the period."""
    name = case((_t.kind == "probe", _t.detail), else_=_t.bot)
    answers = (_t.kind == "turn") & _t.detail.in_(_ANSWERED)
    silences = (_t.kind == "decision") & (_t.bot == "")
    query = select(_t.kind, name, _t.start, _TOTAL).where(
        _t.span == span, _t.start >= start, answers | silences | (_t.kind == "probe")
    )
    found: dict[str, dict[str, dict[int, int]]] = {}
    for kind, label, period, total in await store.rows(query.group_by(_t.start, _t.kind, name)):
        found.setdefault(kind, {}).setdefault(label, {})[period] = total
    return found


async def _summed(store: Store, condition: ColumnElement[bool]) -> list[Tally]:
    group = (_t.kind, _t.bot, _t.detail, _t.bucket)
    query = select(*group, _TOTAL, func.sum(_t.seconds)).where(condition).group_by(*group)
    return [Tally(*row) for row in await store.rows(query)]


def _added(pairs: Iterable[tuple[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for key, count in pairs:
        total[key] += count
    return total
