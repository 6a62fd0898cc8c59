"""Whether the hub is getting better: its mistakes by the week, and its traffic."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from aiohttp import web

from orchestrator.lab.estimates import Rate, Stratum, change, estimate
from orchestrator.runtime.section import Section
from orchestrator.store import reporting
from orchestrator.store.dashboard import progress, verdicts
from orchestrator.store.dashboard.verdicts import Verdict
from orchestrator.store.reporting import BOUNDS_MS
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.periods import WEEK, Period, steps_of, week_of
from orchestrator.web.source import Source

_WEEKS = 12


class _Period(Section):
    period: Period = "week"


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "progress", Nothing, partial(_progress, source)),
        endpoint("GET", "traffic", _Period, partial(_traffic, source)),
    ]


async def _progress(source: Source, _: Nothing) -> Json:
    """The weeks run from the first that has any traffic."""
    store, this = source.hub.store, week_of(source.hub.clock.now())
    first = this - (_WEEKS - 1) * WEEK
    days, sample = await progress.choices(store, first), await verdicts.reviewed(store, "sample", first)
    changed = Counter(week_of(at) for at, differs in await progress.corrections(store, first) if differs)
    weeks = []
    for start in range(
        min(map(week_of, [*days, *(each.at for each in sample)]), default=this), this + 1, WEEK
    ):
        sizes = sum((counts for day, counts in days.items() if week_of(day) == start), Counter[bool]())
        own = [each for each in sample if week_of(each.at) == start]
        weeks.append({"start": start, "corrected": changed[start], **_rates(sizes, own)})
    return {"weeks": weeks, "trends": {name: _trend(weeks, name) for name in ("mistakes", "interruptions")}}


def _rates(sizes: Counter[bool], sample: Sequence[Verdict]) -> Json:
    """Only a message that went to a bot can be an interruption."""
    mistakes, interruptions = [], []
    for spoke in (True, False):
        own = [each for each in sample if bool(each.decided) == spoke]
        size = max(sizes[spoke], len(own))
        mistakes.append(Stratum(size, len(own), sum(each.wrong for each in own)))
        if spoke:
            interruptions.append(Stratum(size, len(own), sum(each.interruption for each in own)))
    total = sum(each.size for each in mistakes)
    return {
        "choices": total,
        "reviewed": len(sample),
        "lacking": sum(each.lacking for each in mistakes),
        "mistakes": estimate(mistakes, total),
        "interruptions": estimate(interruptions, total),
    }


def _trend(weeks: Sequence[Json], name: str) -> Json | None:
    """Between the last two weeks that have a rate."""
    rates: dict[int, Rate] = {week["start"]: week[name] for week in weeks if week[name]}
    if len(rates) < 2:
        return None
    *_, before, after = rates
    return {"since": before, "change": change(rates[before], rates[after])}


async def _traffic(source: Source, asked: _Period) -> Json:
    store, (span, starts) = source.hub.store, steps_of(asked.period)
    series = await reporting.series(store, span, starts[0])
    for at, changed in await progress.corrections(store, starts[0]):
        line = series.setdefault("correction", {}).setdefault(
            "changed" if changed else "confirmed", Counter()
        )
        line[int(at // span) * span] += 1
    stats = await reporting.overall(store, span, starts[0], "turn")
    bounds = [reporting.duration(bound) for bound in BOUNDS_MS]
    return {
        "span": span,
        "starts": starts,
        "series": {
            kind: {name: [totals.get(start, 0) for start in starts] for name, totals in lines.items()}
            for kind, lines in series.items()
        },
        "latency": {
            "labels": [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}"],
            "counts": stats.durations(),
            "p95": stats.within(0.95),
        },
    }
