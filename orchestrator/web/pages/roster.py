"""The bots: who would answer a message, what each has been taught, and which are confused."""

import asyncio
from collections import Counter, defaultdict
from functools import partial
from typing import Annotated

from aiohttp import web
from pydantic import Field, StringConstraints

from orchestrator.hub.examples import as_example
from orchestrator.hub.hub import Hub
from orchestrator.lab.trial import opening
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store import reporting
from orchestrator.store.dashboard import roster, verdicts
from orchestrator.store.lessons import Evidence
from orchestrator.store.reporting import DAY
from orchestrator.turns.addressing import Addresser
from orchestrator.web.endpoints import BY, Json, Nothing, Word, endpoint
from orchestrator.web.judged import judged
from orchestrator.web.pages.messages import Named, logged
from orchestrator.web.periods import steps_of
from orchestrator.web.source import Source

_SHOWN = 10
_OF_A_PAIR = 5
_LESSONS = 20
_CORRECTIONS = 1000
_CLOSE = 0.5
"""A call is close if the second bot has this share of the first one's score."""


class _Text(Section):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]
    workspace: Word = ""


class _Bot(Section):
    bot: Word


class _Example(_Bot, Named):
    counter: bool = False


class _Lessons(Section):
    bot: Word | None = None
    offset: int = Field(default=0, ge=0, le=10**9, strict=False)


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "roster", Nothing, partial(_roster, source)),
        endpoint("POST", "roster/who", _Text, partial(_who, source.hub)),
        endpoint("GET", "roster/bot", _Bot, partial(_bot, source.hub)),
        endpoint("GET", "roster/confusions", Nothing, partial(_confusions, source.hub)),
        endpoint("POST", "examples", _Example, partial(_add_example, source.hub)),
        endpoint("POST", "examples/remove", _Example, partial(_remove_example, source.hub)),
        endpoint("GET", "lessons", _Lessons, partial(_lessons, source.hub)),
    ]


async def _roster(source: Source, _: Nothing) -> Json:
    hub, (span, starts) = source.hub, steps_of("week")
    stats = await reporting.overall(hub.store, span, starts[0], "turn")
    today, lessons = await hub.store.usage(int(hub.clock.now() // DAY)), await roster.lesson_counts(hub.store)
    added = Counter(each.bot for each in hub.lessons.examples.in_force)
    bots = [
        {
            "key": key,
            "examples": len(member.profile.examples) + len(member.profile.counter_examples) + added[key],
            "lessons": lessons[key],
            "outcomes": stats.by_detail("turn", key),
            "p95": stats.within(0.95, key),
            "calls": sum(stats.durations(key)),
            "seconds": sum(each.seconds for each in stats.of("turn", key)),
            "today": today.get(key, 0),
            "cap": member.daily_calls,
            "down": source.live and not hub.health.healthy(key),
        }
        for key, member in hub.config.members.items()
    ]
    return {"bots": bots, "workspaces": await hub.lessons.workspaces()}


async def _who(hub: Hub, asked: _Text) -> Json:
    decision = await asyncio.to_thread(opening, hub, asked.text, asked.workspace)
    _, weighed = await hub.lessons.weigh(decision.text, asked.workspace)
    prediction = decision.prediction
    guessed = not (decision.addressed or decision.probe or decision.interjection)
    scores = {**prediction.scores, "": prediction.silence} if guessed else {}
    return {
        "bot": decision.bot or "",
        "then": [*decision.addressed[1:], *(each.bot for each in prediction.also if guessed)],
        "rule": decision.ruling.rule,
        "reason": decision.ruling.reason,
        "probe": decision.probe,
        "interjection": decision.interjection,
        "scores": sorted(scores.items(), key=lambda pair: -pair[1]),
        "examples": [[each.bot, each.text, each.likeness] for each in weighed.examples if guessed],
        "lessons": await _with_lessons(hub, list(weighed.lessons) if guessed else []),
    }


async def _bot(hub: Hub, asked: _Bot) -> Json:
    if (member := hub.config.members.get(asked.bot)) is None:
        raise OperatorError("There is no such bot.")
    profile = member.profile
    return {
        "description": profile.description,
        "examples": profile.examples,
        "counter_examples": profile.counter_examples,
        "added": [each._asdict() for each in hub.lessons.examples.in_force if each.bot == asked.bot],
        "messages": await judged(hub, await roster.given_to(hub.store, asked.bot, _SHOWN)),
    }


async def _confusions(hub: Hub, _: Nothing) -> Json:
    """Pairs of bots, by the corrections from one to the other and then by the close calls between them."""
    corrected, close = (
        defaultdict[frozenset[str], list[str]](list),
        defaultdict[frozenset[str], list[str]](list),
    )
    for each in await verdicts.corrected(hub.store, _CORRECTIONS):
        if each.wrong and each.correction and each.agreeing[0]:
            corrected[frozenset((each.agreeing[0], each.correction))].append(each.message)
    for key, scores in await roster.guesses(hub.store):
        best = sorted(scores, key=scores.__getitem__)[-2:]
        if len(best) == 2 and scores[best[0]] >= _CLOSE * scores[best[1]] > 0:
            close[frozenset(best)].append(key)
    known = [pair for pair in {**corrected, **close} if pair <= hub.config.members.keys()]
    pairs = sorted(known, key=lambda pair: (-len(corrected[pair]), -len(close[pair])))[:_SHOWN]
    keys = {pair: list(dict.fromkeys([*corrected[pair], *close[pair]]))[:_OF_A_PAIR] for pair in pairs}
    found = {each["key"]: each for each in await judged(hub, [k for some in keys.values() for k in some])}
    return {
        "pairs": [
            {
                "bots": sorted(pair),
                "corrected": len(corrected[pair]),
                "close": len(close[pair]),
                "messages": [found[key] for key in keys[pair] if key in found],
            }
            for pair in pairs
        ]
    }


async def _add_example(hub: Hub, asked: _Example) -> Json:
    """Returns who would now answer the same words."""
    await hub.lessons.examples.add(asked.message, asked.bot, BY, counter=asked.counter)
    message = await logged(hub, asked)
    words = as_example(message.text, Addresser(hub.config.profiles))
    return {"bot": (await asyncio.to_thread(opening, hub, words, message.workspace)).bot or ""}


async def _remove_example(hub: Hub, asked: _Example) -> Json:
    await hub.lessons.examples.remove(asked.message, asked.bot, BY)
    return {}


async def _lessons(hub: Hub, asked: _Lessons) -> Json:
    listed = await hub.lessons.listed(None, _LESSONS, asked.offset, asked.bot)
    return {"messages": await _with_lessons(hub, listed), "step": _LESSONS, "more": len(listed) == _LESSONS}


async def _with_lessons(hub: Hub, taught: list[Evidence]) -> list[Json]:
    """Each lesson is its kind, its bot and whether that bot was right."""
    lessons = {
        each.message.key: [["correction", each.correction.bot or "", True]]
        if each.correction
        else [[row.kind, row.bot, row.good] for row in each.feedback]
        for each in taught
    }
    return [entry | {"taught": lessons[entry["key"]]} for entry in await judged(hub, list(lessons))]
