"""Totals over time."""

import asyncio
from functools import partial

from aiohttp import web

from orchestrator.runtime.section import Section
from orchestrator.store import reporting
from orchestrator.store.reporting import BOUNDS_MS
from orchestrator.web.endpoints import Json, endpoint
from orchestrator.web.periods import Period, steps_of
from orchestrator.web.source import Source


class _Period(Section):
    period: Period = "day"


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "charts", _Period, partial(_charts, source))]


async def _charts(source: Source, asked: _Period) -> Json:
    hub, (span, starts) = source.hub, steps_of(asked.period)
    stats, series = await asyncio.gather(
        reporting.overall(source.hub.store, span, starts[0]),
        reporting.series(source.hub.store, span, starts[0]),
    )
    health = [
        {
            "bot": bot,
            "outcomes": stats.by_detail("turn", bot),
            "median": stats.within(0.5, bot),
            "p95": stats.within(0.95, bot),
            "healthy": hub.health.healthy(bot),
            "status": hub.health.status(bot) if source.live else None,
        }
        for bot in hub.config.members
    ]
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
        "health": health,
    }
