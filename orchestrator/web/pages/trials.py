"""Trying a change on recent traffic, and what shadow mode would have done."""

import asyncio
from collections import Counter
from contextlib import aclosing
from functools import partial

from aiohttp import web
from pydantic import Field

from orchestrator.config.config import Config
from orchestrator.hub.hub import Hub
from orchestrator.lab.estimates import Stratum, estimate
from orchestrator.lab.proposals import Proposal
from orchestrator.lab.trial import Compared, compared
from orchestrator.runtime.section import Section
from orchestrator.store.dashboard import roster, verdicts
from orchestrator.web.background import Background
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.judged import judged
from orchestrator.web.source import Source

MAX_MESSAGES = 10_000

_SHOWN = 25


class _Asked(Section):
    change: Proposal
    messages: int = Field(default=500, ge=1, le=MAX_MESSAGES)
    lessons: bool = True


class _From(Section):
    offset: int = Field(default=0, ge=0, le=10**9, strict=False)


class _Trials:
    """The last trial. Its change is not kept, as that may quote someone."""

    def __init__(self, source: Source) -> None:
        self._hub = source.hub
        self._run = Background(source.tasks)
        self._number = 0
        self._changes: list[Compared] = []

    async def start(self, asked: _Asked) -> Json:
        now = await asyncio.to_thread(self._hub.lessons.examples.added_to, self._hub.config)
        tried = await asyncio.to_thread(asked.change.applied, now)
        self._run.start(partial(self._replay, now, tried, asked))
        self._number, self._changes = self._number + 1, []
        edits = asked.change.edits(self._hub.config)  # without the examples from the log, which stay there
        return {"number": self._number, "edits": [each._asdict() for each in edits]}

    async def stop(self, _: Nothing) -> Json:
        await self._run.stop()
        return {}

    async def show(self, asked: _From) -> Json:
        status = self._run.status() | {"number": self._number, "changed": len(self._changes)}
        if self._run.running:
            return status
        moves = Counter((each.now or "", each.tried or "") for each in self._changes)
        some = {each.message: each for each in self._changes[asked.offset : asked.offset + _SHOWN]}
        found = await judged(self._hub, list(some))
        return status | {
            "moves": [[*move, count] for move, count in moves.most_common()],
            "messages": [each | {"move": [bot or "" for bot in some[each["key"]][1:]]} for each in found],
            "step": _SHOWN,
            "more": asked.offset + _SHOWN < len(self._changes),
        }

    async def _replay(self, now: Config, tried: Config, asked: _Asked) -> None:
        run, count = self._run, asked.messages
        run.total, since = await roster.latest_said(self._hub.store, count)
        async with aclosing(compared(self._hub, now, tried, since, lessons=asked.lessons)) as steps:
            async for step in steps:
                run.done += 1
                if step.now != step.tried:
                    self._changes.append(step)
                if run.done >= count:
                    break


def routes(source: Source) -> list[web.RouteDef]:
    trials = _Trials(source)
    return [
        endpoint("POST", "trial", _Asked, trials.start),
        endpoint("GET", "trial", _From, trials.show),
        endpoint("POST", "trial/stop", Nothing, trials.stop),
        endpoint("GET", "thresholds", Nothing, partial(_thresholds, source.hub)),
        endpoint("GET", "shadow", _From, partial(_shadow, source.hub)),
    ]


async def _thresholds(hub: Hub, _: Nothing) -> Json:
    own = [(bot.key, bot.threshold) for bot in hub.config.profiles]
    return {"thresholds": [("", hub.config.predictor.min_confidence), *own]}


async def _shadow(hub: Hub, asked: _From) -> Json:
    decided = await roster.in_shadow(hub.store)
    turns = list(decided)
    known = list((await verdicts.of(hub.store, await verdicts.among(hub.store, turns))).values())
    sample = [each for each in known if "shadow" in each.draws]
    stratum = Stratum(len(turns), len(sample), sum(not each.wrong for each in sample))
    return {
        "bots": Counter(decided.values()).most_common(),
        "right": sum(not each.wrong for each in known),
        "wrong": sum(each.wrong for each in known),
        "sampled": len(sample),
        "lacking": stratum.lacking,
        "rate": estimate([stratum], len(turns)),
        "messages": await judged(hub, turns[asked.offset : asked.offset + _SHOWN]),
        "step": _SHOWN,
        "more": asked.offset + _SHOWN < len(turns),
    }
