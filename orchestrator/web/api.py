"""The JSON behind the dashboard's pages. Where a bot's key is expected, nobody is the empty key."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import Field, StringConstraints

from orchestrator.config.rulesets import load_rules
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store import dashboard_queries, reporting
from orchestrator.store.reporting import BOUNDS_MS, DAY, HOUR
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Place
from orchestrator.web.entries import Json, entries
from orchestrator.web.source import Source

Asked = TypeVar("Asked", bound=Section)
Word = Annotated[str, StringConstraints(max_length=500)]
Position = Annotated[int, Field(ge=1, lt=2**62, strict=False)]

BY = "dashboard"
"""Who made a correction, in the audit log."""

_PERIODS = {"day": (HOUR, 24), "week": (DAY, 7), "month": (DAY, 30), "quarter": (DAY, 90)}
_MAX_WORDS = 10


class Nothing(Section):
    pass


class _Page(Section):
    platform: Word
    channel: Word
    until: Position | None = None
    count: int = Field(default=dashboard_queries.PAGE, ge=1, le=dashboard_queries.PAGE, strict=False)


class _Search(Section):
    q: Word = ""
    bot: Word | None = None
    before: Position | None = None


class _Period(Section):
    period: Literal["day", "week", "month", "quarter"] = "day"


class _RuleSet(Section):
    name: Word | None = None


class _Correction(Section):
    message: Word
    bot: Word


def endpoint(
    method: str, name: str, model: type[Asked], act: Callable[[Asked], Awaitable[Json]]
) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        if method == "GET":
            return web.json_response(await act(model.model_validate(dict(request.query))))
        return web.json_response(await act(model.model_validate_json(await request.read())))

    return web.route(method, f"/api/{name}", handle)


class Api:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._store = source.hub.store

    def routes(self) -> list[web.RouteDef]:
        return [
            endpoint("GET", "hub", Nothing, self._hub),
            endpoint("GET", "channels", Nothing, self._channels),
            endpoint("GET", "messages", _Page, self._messages),
            endpoint("GET", "review", Nothing, self._review),
            endpoint("GET", "charts", _Period, self._charts),
            endpoint("GET", "search", _Search, self._search),
            endpoint("GET", "rules", _RuleSet, self._rules),
            endpoint("POST", "corrections", _Correction, self._correct),
        ]

    async def _hub(self, _: Nothing) -> Json:
        hub = self._source.hub
        bots = [
            {
                "key": key,
                "name": member.profile.name,
                "examples": member.profile.examples[:1],
                "remote": member.remote,
                "self_hosted": member.self_hosted,
            }
            for key, member in hub.config.members.items()
        ]
        return {
            "bots": bots,
            "live": self._source.live,
            "platforms": hub.connections.names,
            "classifier": hub.config.classifier is not None,
        }

    async def _channels(self, _: Nothing) -> Json:
        stored, found = await self._store.controls(), []
        for row in await dashboard_queries.channels(self._store):
            controls = stored.get(Place(row.platform, row.workspace, row.channel), Controls())
            state = "paused" if controls.paused else controls.mode
            disabled = controls.by_command and not controls.enabled
            found.append(row._asdict() | {"state": "disabled" if disabled else state})
        return {"channels": found}

    async def _messages(self, asked: _Page) -> Json:
        rows = await dashboard_queries.page(
            self._store, asked.platform, asked.channel, asked.until, asked.count
        )
        return {"messages": await entries(self._store, rows), "more": len(rows) == asked.count}

    async def _review(self, _: Nothing) -> Json:
        return {"messages": await entries(self._store, await dashboard_queries.least_certain(self._store))}

    async def _correct(self, asked: _Correction) -> Json:
        await self._source.hub.lessons.correct(asked.message, asked.bot or None, BY)
        return {}

    async def _search(self, asked: _Search) -> Json:
        if len(words := asked.q.replace("\0", " ").split()) > _MAX_WORDS:
            raise OperatorError(f"Search for at most {_MAX_WORDS} words.")
        hits = await dashboard_queries.search(self._store, words, asked.bot, asked.before)
        found = await entries(self._store, hits.rows)
        return {"messages": found, "before": hits.before, "searched": hits.searched}

    async def _charts(self, asked: _Period) -> Json:
        hub, (span, starts) = self._source.hub, _starts(asked.period)
        stats, series = await asyncio.gather(
            reporting.overall(self._store, span, starts[0]), reporting.series(self._store, span, starts[0])
        )
        health = [
            {
                "bot": bot,
                "outcomes": stats.by_detail("turn", bot),
                "median": stats.within(0.5, bot),
                "p95": stats.within(0.95, bot),
                "healthy": hub.health.healthy(bot),
                "status": hub.health.status(bot) if self._source.live else None,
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

    async def _rules(self, asked: _RuleSet) -> Json:
        """Only a set that is in use can be asked for, so a request never names a file to read."""
        hub = self._source.hub
        config, users = hub.config, dict[str, list[str]]()
        users[config.hub.rules] = []
        for place, controls in (await self._store.controls()).items():
            if controls.rules:
                users.setdefault(controls.rules, []).append(place.channel)
        if (name := asked.name or config.hub.rules) not in users:
            raise OperatorError("No channel uses that set of rules.")
        rules = hub.decider.rules
        if name != config.hub.rules:
            rules = await asyncio.to_thread(load_rules, name, config.folder, config.profiles)
        span, starts = _starts("week")
        fired = (await reporting.overall(self._store, span, starts[0])).by_detail("decision")
        file = rules.file.model_dump(exclude_defaults=True)
        return {"name": name, "sets": list(users.items()), "file": file, "fired": fired}


def _starts(period: str) -> tuple[int, list[int]]:
    """The length of a period's steps, and when each begins. The last one is now."""
    span, steps = _PERIODS[period]
    now = int(time.time()) // span
    return span, [step * span for step in range(now - steps + 1, now + 1)]
