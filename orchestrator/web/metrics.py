"""Prometheus metrics. The counters come from the database, so they survive a restart."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from orchestrator.store import message_queries, reporting
from orchestrator.store.reporting import BOUNDS_MS, Kind, Stats
from orchestrator.turns.rules import NOBODY
from orchestrator.web.source import Source

_COUNTERS: dict[Kind, tuple[str, str, str]] = {
    "decision": ("decisions", "rule", "Decisions on people's messages, by who got the turn."),
    "turn": ("turns", "outcome", "Turns that have ended."),
    "probe": ("probe_answers", "level", "Answers to probes."),
    "correction": ("corrections", "effect", "Corrections, by who should have answered."),
    "unposted": ("unposted_replies", "status", "Replies that were refused or could not be posted."),
}


@dataclass(frozen=True, eq=False)
class _Snapshot:
    source: Source
    stats: Stats
    waiting: int

    def collect(self) -> Iterator[Metric]:
        for kind, (name, label, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(f"floorkeeper_{name}", meaning, labels=["bot", label])
            for bot in self.stats.by_bot(kind):
                for detail, total in self.stats.by_detail(kind, bot).items():
                    counter.add_metric([bot or NOBODY, detail], total)
            yield counter
        took = HistogramMetricFamily("floorkeeper_turn_seconds", "How long turns took.", labels=["bot"])
        bounds = [*(str(bound / 1000) for bound in BOUNDS_MS), "+Inf"]
        for bot in self.stats.by_bot("turn"):
            buckets = list(zip(bounds, accumulate(self.stats.durations(bot)), strict=True))
            took.add_metric([bot], buckets, sum(each.seconds for each in self.stats.of("turn", bot)))
        yield took
        yield GaugeMetricFamily("floorkeeper_waiting_messages", "Messages still due a turn.", self.waiting)
        if self.source.live:
            hub = self.source.hub
            up = GaugeMetricFamily("floorkeeper_bot_up", "0 while a bot keeps failing.", labels=["bot"])
            for bot in hub.config.members:
                up.add_metric([bot], hub.health.healthy(bot))
            yield up
            if second_opinion := hub.second_opinion:
                meaning = "Predicted messages since the last reload, by what came of a second opinion."
                asked = CounterMetricFamily("floorkeeper_second_opinions", meaning, labels=["outcome"])
                for outcome, total in second_opinion.outcomes.items():
                    asked.add_metric([outcome], total)
                yield asked


async def scrape(source: Source) -> web.Response:
    store, registry = source.hub.store, CollectorRegistry()
    registry.register(_Snapshot(source, await reporting.overall(store), await message_queries.waiting(store)))
    ProcessCollector(registry=registry)
    return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})
