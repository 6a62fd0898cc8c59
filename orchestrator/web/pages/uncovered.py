"""The requests that no bot covers, in groups."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from aiohttp import web

from orchestrator.hub.hub import Hub
from orchestrator.lab.trial import opening
from orchestrator.lab.uncovered import RequestReader, grouped, shared_words
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dashboard import roster
from orchestrator.store.message_queries import Found
from orchestrator.store.reporting import HOUR
from orchestrator.web.background import Background
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.judged import judged
from orchestrator.web.source import Source

_REQUESTS = 600
_AT_ONCE = 20
_GROUPS = 12
_SHOWN = 8


class _Found(NamedTuple):
    keys: list[str]
    people: int


class _Search:
    def __init__(self, source: Source) -> None:
        self._hub = source.hub
        self._run = Background(source.tasks)
        self._groups: list[_Found] = []

    async def start(self, _: Nothing) -> Json:
        if not self._run.running:
            self._run.start(self._group)
        return {}

    async def show(self, _: Nothing) -> Json:
        if self._run.running:
            return self._run.status()
        keys = [key for group in self._groups for key in group.keys[:_SHOWN]]
        found = {each["key"]: each for each in await judged(self._hub, keys)}
        groups = [
            {
                "words": shared_words([each["text"] for each in shown]),
                "count": len(group.keys),
                "people": group.people,
                "messages": shown,
            }
            for group in self._groups
            if (shown := [found[key] for key in group.keys if key in found])
        ]
        return self._run.status() | {"groups": groups}

    async def _group(self) -> None:
        self._groups = []
        if (space := self._hub.lessons.book.space) is None:
            return
        reader = await asyncio.to_thread(RequestReader, space.encoder)
        hub, rows = self._hub, list[Found]()
        imported = await roster.unanswered_imports(hub.store, list(hub.config.members))
        unanswered = sorted([*await roster.unanswered(hub.store), *imported], key=lambda row: -row.at)
        self._run.total = len(unanswered)
        while len(rows) < _REQUESTS and (some := unanswered[self._run.done :][:_AT_ONCE]):
            rows += await asyncio.to_thread(_requests, hub, some, reader)
            self._run.done += len(some)
        if rows:
            vectors = await asyncio.to_thread(space.encoder.encode_all, [row.text for row in rows])
            groups = [[rows[at] for at in each] for each in await asyncio.to_thread(grouped, vectors, space)]
            self._groups = [
                _Found([row.key for row in group], len({row.author_id for row in group}))
                for group in sorted(groups, key=_occasions, reverse=True)[:_GROUPS]
            ]


def routes(source: Source) -> list[web.RouteDef]:
    search = _Search(source)
    return [
        endpoint("POST", "uncovered", Nothing, search.start),
        endpoint("GET", "uncovered", Nothing, search.show),
    ]


def _requests(hub: Hub, rows: Sequence[Found], reader: RequestReader) -> list[Found]:
    """An import has no decision, and its bots may have heard only mentions. So it is decided on now."""
    return [
        row
        for row in rows
        if row.to_bots or reader.is_request(row.text)
        if not row.key.startswith(IMPORTED) or opening(hub, row.text, row.workspace).ruling.rule == "silence"
    ]


def _occasions(group: Sequence[Found]) -> int:
    """A need comes up again and again, while the questions of one discussion come together."""
    return len({(row.channel, row.at // HOUR) for row in group})
