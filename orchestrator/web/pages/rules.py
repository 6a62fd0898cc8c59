"""The rules in use, and how often each fired."""

import asyncio
from functools import partial

from aiohttp import web

from orchestrator.config.rulesets import load_rules
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store import channel_names, reporting
from orchestrator.turns.messages import Place
from orchestrator.web.endpoints import Json, Word, endpoint
from orchestrator.web.periods import steps_of
from orchestrator.web.silences import causes
from orchestrator.web.source import Source


class _RuleSet(Section):
    name: Word | None = None


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "rules", _RuleSet, partial(_rules, source))]


async def _rules(source: Source, asked: _RuleSet) -> Json:
    """Only a set that is in use can be asked for, so a request never names a file to read."""
    hub = source.hub
    config, users = hub.config, dict[str, list[Place]]()
    users[config.hub.rules] = []
    for place, controls in (await hub.store.controls()).items():
        if controls.rules:
            users.setdefault(controls.rules, []).append(place)
    if (name := asked.name or config.hub.rules) not in users:
        raise OperatorError("No channel uses that set of rules.")
    rules = hub.decider.rules
    if name != config.hub.rules:
        rules = await asyncio.to_thread(load_rules, name, config.folder, config.profiles)
    span, starts = steps_of("week")
    stats = await reporting.overall(hub.store, span, starts[0])
    names = await channel_names.read(hub.store, [place.channel for each in users.values() for place in each])
    return {
        "name": name,
        "sets": [
            (key, [names.of(place.platform, place.channel) or place.channel for place in places])
            for key, places in users.items()
        ],
        "file": rules.file.model_dump(exclude_defaults=True),
        "since": starts[0],
        "fired": stats.by_detail("decision"),
        "silences": await causes(hub, rules.file, stats, starts[0]),
    }
