"""The requests that no bot covers, in groups."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from aiohttp import web

from orchestrator.lab.uncovered import grouped, reads_as_request, shared_words
from orchestrator.store.dashboard import roster
from orchestrator.store.message_queries import Found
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
        rows = await asyncio.to_thread(_requests, await roster.unanswered(self._hub.store))
        self._groups, self._run.total = [], len(rows)
        if not rows or (space := self._hub.lessons.book.space) is None:
            return
        vectors = []
        for start in range(0, len(rows), _AT_ONCE):
            texts = [row.text for row in rows[start : start + _AT_ONCE]]
            vectors.append(await asyncio.to_thread(space.encoder.encode_all, texts))
            self._run.done += len(texts)
        groups = await asyncio.to_thread(grouped, np.vstack(vectors), space)
        self._groups = [
            _Found([rows[at].key for at in members], len({rows[at].author_id for at in members}))
            for members in groups[:_GROUPS]
        ]


def routes(source: Source) -> list[web.RouteDef]:
    search = _Search(source)
    return [
        endpoint("POST", "uncovered", Nothing, search.start),
        endpoint("GET", "uncovered", Nothing, search.show),
    ]


def _requests(rows: Sequence[Found]) -> list[Found]:
    return [row for row in rows if row.to_bots or reads_as_request(row.text)][:_REQUESTS]
