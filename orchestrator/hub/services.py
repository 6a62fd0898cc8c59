"""What the parts of a running hub share."""

import asyncio
import copy
from typing import Self

from orchestrator.config import Config
from orchestrator.hub.attached import Attached
from orchestrator.hub.channels import Channels
from orchestrator.hub.classifying import ChatClassifier
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.floor import Floor
from orchestrator.hub.guard import Guard
from orchestrator.hub.memory import Memory
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.runner import Runner
from orchestrator.hub.tasks import Tasks
from orchestrator.rulesets import load_rules
from orchestrator.store.store import Store
from orchestrator.turns.decide import Decider
from orchestrator.turns.messages import Place
from orchestrator.turns.prediction import Corrections
from orchestrator.turns.rules import Rules


class Work:
    def __init__(self) -> None:
        self.ended = asyncio.Event()
        self.overdue = False


class Services:
    """A reload makes a successor. Turns in flight finish with the config and the bots they began with."""

    def __init__(
        self,
        config: Config,
        decider: Decider,
        store: Store,
        channels: Channels,
        calls_today: dict[str, int],
        corrections: Corrections,
    ) -> None:
        self.clock = channels.clock
        self.store = store
        self.channels = channels
        self.corrections = corrections
        self.corrections_stamp = (0, 0.0)
        self.memory = Memory(store)
        self.floor = Floor()
        self.eraser = Eraser(store, self.memory, self.floor, corrections, self.clock)
        self.guard = Guard(config, calls_today)
        self.platforms = Attached()
        self.background = Tasks()
        """Work that no conversation waits for, and that a shutdown does not wait for either."""
        self.stragglers = Tasks()
        """What a shutdown or a hand-over waits for beside the turns: late calls, later messages, commands."""
        self.working: dict[tuple[str, str], Work] = {}
        """By `Ledger.work_key`: a bot never runs twice at once on the same data."""
        self._adopt(config, decider)

    def successor(self, config: Config, decider: Decider) -> Self:
        services = copy.copy(self)
        services.guard = self.guard.under(config)
        services.channels.config = config
        services._adopt(config, decider)
        return services

    def decider_for(self, place: Place) -> Decider:
        if (name := self.channels.controls(place).rules) is None:
            return self.decider
        if name not in self._rules:
            self._rules[name] = load_rules(name, self.config.folder, self.config.profiles)
        return self.decider.under(self._rules[name])

    def name(self, bot: str) -> str:
        return self.config.members[bot].profile.name

    def deadline_seconds(self, bot: str) -> float:
        return self.config.members[bot].deadline_seconds or self.config.hub.deadline_seconds

    def on_offer(self, place: Place, person: str) -> list[str]:
        """The bots that this person may use here."""
        muted = self.channels.controls(place).muted
        members = self.config.members.items()
        return [key for key, bot in members if key not in muted and not Guard.barred(bot, place, person)]

    async def close_bots(self) -> None:
        await asyncio.gather(*(runner.close() for runner in self.runners.values()))
        if self.classifier:
            await self.classifier.close()

    def _adopt(self, config: Config, decider: Decider) -> None:
        self.config = config
        self.decider = decider
        self.outbox = Outbox(
            config, self.store, self.memory, self.platforms, self.channels, self.floor, self.clock
        )
        self.runners = {
            key: Runner(key, member.code, member.concurrency) for key, member in config.members.items()
        }
        self.classifier = ChatClassifier(config.classifier, config.environ) if config.classifier else None
        self._rules: dict[str, Rules] = {}
