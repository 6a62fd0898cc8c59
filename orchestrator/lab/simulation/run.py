"""Runs a rehearsal: a real hub on a scratch database, and channels full of simulated people."""

import asyncio
import contextlib
import json
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Self

from sqlalchemy import select

from orchestrator.config.config import Config
from orchestrator.config.deciders import build_decider
from orchestrator.hub.hub import Hub, OpenHub
from orchestrator.lab.simulation.cast import calls_servers, casts, for_rehearsal
from orchestrator.lab.simulation.goals import Subject
from orchestrator.lab.simulation.history import History, read_history
from orchestrator.lab.simulation.model import BUILT_IN, InteractionModel
from orchestrator.lab.simulation.person import Person, Script
from orchestrator.lab.simulation.promises import Logged, violations
from orchestrator.lab.simulation.reading import Reader
from orchestrator.lab.simulation.records import Dialogue, Take, Violation
from orchestrator.lab.simulation.stage import NAME, Channel, OnSimulatedTime, Stage
from orchestrator.lab.simulation.writer import Writer
from orchestrator.predict.encoder import Encoder
from orchestrator.runtime.temporary_files import temporary_folder
from orchestrator.store.records import message_key, person_key
from orchestrator.store.store import Store
from orchestrator.store.tables import bot_data
from orchestrator.turns.messages import Place

NAMES = (
    "Ada", "Bruno", "Chen", "Dara", "Emeka", "Freya", "Goran", "Hana", "Imran", "Jonas",
    "Keiko", "Luis", "Mina", "Noor", "Oskar", "Priya", "Quinn", "Rosa", "Sven", "Tariq",
)  # fmt: skip

_CHANNELS_AT_ONCE = 128
_CHANNELS_AT_ONCE_WITH_SERVERS = 4


@dataclass(frozen=True, slots=True)
class Plan:
    dialogues: int
    seed: int
    people: int = 4
    """To a channel."""
    model: Path | None = None
    """A trained model for the router."""
    share: tuple[int, int] = (0, 1)
    """Which part of the channels to play, of how many."""


@dataclass(frozen=True, slots=True)
class Rehearsal:
    plan: Plan
    model: InteractionModel
    takes: Sequence[Take]
    violations: Sequence[Violation]

    def joined(self, other: Self) -> Self:
        takes = sorted([*self.takes, *other.takes], key=lambda take: take.number)
        return replace(self, takes=takes, violations=[*self.violations, *other.violations])


async def rehearse(
    open_hub: OpenHub, config: Config, plan: Plan, progress: Callable[[int], object] = int
) -> Rehearsal:
    """`progress` is told how many more dialogues have ended."""
    settings, stage = config.simulation, Stage()
    model = InteractionModel.load(config.folder / (settings.interaction_model or BUILT_IN))
    encoder = Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
    reader = Reader(encoder)
    async with contextlib.AsyncExitStack() as stack:
        scratch, history, writer = stack.enter_context(temporary_folder()), History(), None
        if settings.history:
            history = await read_history(config.folder / settings.history, config, reader, scratch)
        if settings.writer:
            writer = Writer(settings.writer, config.environ, plan.seed)
            stack.push_async_callback(writer.close)
        scripts = [
            Script(cast, model, history.transitions, reader, writer)
            for cast in casts(config, history.requests)
        ]
        deciders = [
            OnSimulatedTime(build_decider(script.cast.config, encoder, model=plan.model), stage.times)
            for script in scripts
        ]
        channels = _channels(plan, scripts)
        stage.channels.update((channel.place.channel, channel) for channel in channels.values())
        url = f"sqlite:///{scratch / 'hub.db'}"
        hub = await stack.enter_async_context(
            open_hub(for_rehearsal(config), deciders[0], url, [*stage.channels])
        )
        hub.inbox.allow(NAME, NAME)
        hub.inbox.attach(stage)
        at_once = _CHANNELS_AT_ONCE_WITH_SERVERS if calls_servers(config) else _CHANNELS_AT_ONCE
        for fold, decider in enumerate(deciders):
            hub.use(decider)
            waiting = deque(each for number, each in channels.items() if number % len(deciders) == fold)
            await _play(hub, stage, waiting, at_once, progress)
        logged = await Logged.read(hub.store)
        takes = await _takes(hub.store, channels, logged, scripts[0].cast.subjects)
    return Rehearsal(plan, model, takes, violations(stage, logged, config))


def _channels(plan: Plan, scripts: Sequence[Script]) -> dict[int, Channel]:
    channels, (part, parts) = {}, plan.share
    for number, first in [*enumerate(range(0, plan.dialogues, plan.people))][part::parts]:
        random, script = Random(f"{plan.seed} {number}"), scripts[number % len(scripts)]
        names = random.sample(NAMES, min(plan.people, plan.dialogues - first))
        people = [Person(f"c{number}-{name}", name, script, Random(random.random())) for name in names]
        channels[number] = Channel(f"c{number}", people, random)
    return channels


async def _play(
    hub: Hub, stage: Stage, waiting: deque[Channel], at_once: int, progress: Callable[[int], object]
) -> None:
    live: list[Channel] = []
    while live or waiting:
        while waiting and len(live) < at_once:
            live.append(waiting.popleft())
        await asyncio.gather(*(channel.send(hub, stage.times) for channel in live))
        await hub.settle()
        for channel in live:
            channel.listen()
        progress(sum(len(channel.people) for channel in live if channel.finished))
        live = [channel for channel in live if not channel.finished]


async def _takes(
    store: Store, channels: Mapping[int, Channel], logged: Logged, subjects: Sequence[Subject]
) -> list[Take]:
    """Hold each goal against what the bots have stored, which may not be what they said."""
    memory: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for row in await store.rows(select(bot_data).where(bot_data.c.kind == "memory", bot_data.c.value != "")):
        memory[row.owner, row.bot][row.key] = json.loads(row.value)

    def dialogue(place: Place, person: Person) -> Dialogue:
        tasks, faults = {task.bot: task for task in person.tasks}, []
        for subject in subjects:
            task = tasks.get(bot := subject.profile.key)
            stored = memory[person_key(place, person.key), bot]
            if fault := (task and task.given_up) or subject.fault(task, stored):
                faults.append((bot, fault))
        return Dialogue(person.key, person.tasks, person.lines, faults)

    for channel in channels.values():
        for line in channel.lines:
            for decision in logged.decisions[message_key(channel.place, line.id)]:
                line.reason, line.taken_for = decision.reason, decision.interjection
    return [
        Take(number, channel.lines, [dialogue(channel.place, person) for person in channel.people])
        for number, channel in channels.items()
    ]
