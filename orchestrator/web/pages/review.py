"""The queue of decisions to review: doubtful ones, mixed with a random sample of all."""

from collections import Counter
from functools import partial
from itertools import chain, zip_longest

from aiohttp import web

from orchestrator.admin.correcting import correct
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store import lessons
from orchestrator.store.dashboard import review, verdicts
from orchestrator.store.dashboard.entries import answers
from orchestrator.store.dashboard.verdicts import Draw
from orchestrator.store.store import Store
from orchestrator.web.endpoints import BY, Json, Position, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.judged import judged
from orchestrator.web.pages.messages import Named, logged
from orchestrator.web.periods import WEEK, week_of
from orchestrator.web.source import Source

_SAMPLED = 20
_DOUBTED = 10
_ANSWERS = 3


class _Queue(Section):
    draw: Draw | None = None
    """Only these. By default, doubt and the sample together."""
    week: Position | None = None
    """A time in the week to sample. By default, the last with any traffic."""


class _Verdict(Named):
    bot: Word | None = None
    """By default it stands as it is, with any correction."""
    draw: Draw


class _Undo(Named):
    before: lessons.Judgement
    """As the answer to the verdict gave it."""


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "review", _Queue, partial(_queue, source)),
        endpoint("GET", "review/conversation", Named, partial(_conversation, source)),
        endpoint("POST", "review", _Verdict, partial(_judge, source)),
        endpoint("POST", "review/undo", _Undo, partial(_undo, source)),
    ]


async def _queue(source: Source, asked: _Queue) -> Json:
    store, drawn = source.hub.store, dict[str, Draw]()
    week = week_of(asked.week or await review.last_choice_at(store) or source.hub.clock.now())
    if asked.draw == "shadow":
        drawn = {row.key: "shadow" for row in await review.shadow_sample(store, _SAMPLED)}
    elif asked.draw != "doubt":
        drawn = dict.fromkeys(await _sample(store, week), "sample")
    doubted = [] if asked.draw in ("sample", "shadow") else await review.least_certain(store, _DOUBTED)
    sampled = list(drawn)
    mixed = zip_longest([row.key for row in doubted if row.key not in drawn], sampled[::2], sampled[1::2])
    found = await judged(source.hub, [key for key in chain.from_iterable(mixed) if key])
    return {"week": week, "messages": [each | {"draw": drawn.get(each["key"], "doubt")} for each in found]}


async def _sample(store: Store, week: int) -> list[str]:
    """Turns and silences are sampled apart and evenly, as one of them is usually rare."""
    taken = [each for each in await verdicts.reviewed(store, "sample", week) if each.at < week + WEEK]
    counts, places = Counter(bool(each.decided) for each in taken), {}
    for key, bot in dict(map(tuple, await review.sample(store, week, week + WEEK, len(taken)))).items():
        counts[bool(bot)] += 1
        places[key] = counts[bool(bot)]
    return sorted(places, key=places.__getitem__)[:_SAMPLED]


async def _conversation(source: Source, asked: Named) -> Json:
    hub = source.hub
    before = await review.said_before(hub.store, await logged(hub, asked))
    after = await answers(hub.store, [asked.message])
    return {"before": await entries(hub, before), "answers": await entries(hub, after[:_ANSWERS])}


async def _judge(source: Source, asked: _Verdict) -> Json:
    """To agree with what stands teaches nothing, so it cannot change what happens next."""
    hub, key = source.hub, asked.message
    message = await logged(hub, asked)
    if (verdict := (await verdicts.of(hub.store, [key])).get(key)) is None:
        raise OperatorError("The hub made no choice on that message, so there is nothing to review.")
    before = await lessons.judgement(hub.store, key)
    if asked.bot in (None, verdict.correction) or (asked.bot in verdict.agreeing and not verdict.wrong):
        effect = "Kept as it was. That teaches nothing, so no later decision changes."
    elif asked.bot in verdict.agreeing:
        await hub.lessons.take_back(key, BY, feedback=False)
        effect = "The hub was right after all, so the correction is taken back."
    else:
        effect = (await correct(hub, key, asked.bot or None, BY)).effect.replace("`", "")
    await verdicts.record(hub.store, message, asked.draw, hub.clock.now())
    return {"messages": await judged(hub, [key]), "effect": effect, "before": before.model_dump()}


async def _undo(source: Source, asked: _Undo) -> Json:
    await source.hub.lessons.restore(asked.message, asked.before, BY)
    return {}
