"""Runs a simulation: a real hub on a scratch database, and channels full of simulated people."""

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
from orchestrator.lab.simulation.folds import calls_servers, folds, for_simulation
from orchestrator.lab.simulation.goals import Subject
from orchestrator.lab.simulation.interaction_model import BUILT_IN, InteractionModel
from orchestrator.lab.simulation.nlu import Reader
from orchestrator.lab.simulation.past_dialogues import History, read_history
from orchestrator.lab.simulation.platform import NAME, Channel, OnSimulatedTime, SimulatedPlatform
from orchestrator.lab.simulation.promises import Logged, violations
from orchestrator.lab.simulation.records import Dialogue, Transcript, Violation
from orchestrator.lab.simulation.user import Scenario, SimulatedUser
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
    part: tuple[int, int] = (0, 1)
    """Which part of the channels to simulate, of how many."""


@dataclass(frozen=True, slots=True)
class Simulation:
    plan: Plan
    model: InteractionModel
    transcripts: Sequence[Transcript]
    violations: Sequence[Violation]

    def joined(self, other: Self) -> Self:
        transcripts = sorted([*self.transcripts, *other.transcripts], key=lambda each: each.number)
        return replace(self, transcripts=transcripts, violations=[*self.violations, *other.violations])


async def simulate(
    open_hub: OpenHub, config: Config, plan: Plan, progress: Callable[[int], object] = int
) -> Simulation:
    """`progress` is told how many more dialogues have ended."""
    settings, platform = config.simulation, SimulatedPlatform()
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
        scenarios = [
            Scenario(fold, model, history.transitions, reader, writer)
            for fold in folds(config, history.requests)
        ]
        deciders = [
            OnSimulatedTime(build_decider(scenario.fold.config, encoder, model=plan.model), platform.times)
            for scenario in scenarios
        ]
        channels = _channels(plan, scenarios)
        platform.channels.update((channel.place.channel, channel) for channel in channels.values())
        url = f"sqlite:///{scratch / 'hub.db'}"
        hub = await stack.enter_async_context(
            open_hub(for_simulation(config), deciders[0], url, [*platform.channels])
        )
        hub.inbox.allow(NAME, NAME)
        hub.inbox.attach(platform)
        at_once = _CHANNELS_AT_ONCE_WITH_SERVERS if calls_servers(config) else _CHANNELS_AT_ONCE
        for index, decider in enumerate(deciders):
            hub.use(decider)
            waiting = deque(each for number, each in channels.items() if number % len(deciders) == index)
            await _converse(hub, platform, waiting, at_once, progress)
        logged = await Logged.read(hub.store)
        transcripts = await _transcripts(hub.store, channels, logged, scenarios[0].fold.subjects)
    return Simulation(plan, model, transcripts, violations(platform, logged, config))


def _channels(plan: Plan, scenarios: Sequence[Scenario]) -> dict[int, Channel]:
    channels, (part, parts) = {}, plan.part
    for number, first in [*enumerate(range(0, plan.dialogues, plan.people))][part::parts]:
        random, scenario = Random(f"{plan.seed} {number}"), scenarios[number % len(scenarios)]
        names = random.sample(NAMES, min(plan.people, plan.dialogues - first))
        people = [
            SimulatedUser(f"c{number}-{name}", name, scenario, Random(random.random())) for name in names
        ]
        channels[number] = Channel(f"c{number}", people, random)
    return channels


async def _converse(
    hub: Hub,
    platform: SimulatedPlatform,
    waiting: deque[Channel],
    at_once: int,
    progress: Callable[[int], object],
) -> None:
    live: list[Channel] = []
    while live or waiting:
        while waiting and len(live) < at_once:
            live.append(waiting.popleft())
        await asyncio.gather(*(channel.send(hub, platform.times) for channel in live))
        await hub.settle()
        for channel in live:
            channel.listen()
        progress(sum(len(channel.people) for channel in live if channel.finished))
        live = [channel for channel in live if not channel.finished]


async def _transcripts(
    store: Store, channels: Mapping[int, Channel], logged: Logged, subjects: Sequence[Subject]
) -> list[Transcript]:
    """Hold each goal against what the bots have stored, which may not be what they said."""
    memory: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for row in await store.rows(select(bot_data).where(bot_data.c.kind == "memory", bot_data.c.value != "")):
        memory[row.owner, row.bot][row.key] = json.loads(row.value)

    def dialogue(place: Place, person: SimulatedUser) -> Dialogue:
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
        Transcript(number, channel.lines, [dialogue(channel.place, person) for person in channel.people])
        for number, channel in channels.items()
    ]
