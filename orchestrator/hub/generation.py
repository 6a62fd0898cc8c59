"""All that a reload replaces, as one value. A message is seen through with the one that it began with."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from orchestrator.config.config import Config
from orchestrator.config.rulesets import load_rules
from orchestrator.hub.classifier import ChatAdviser, ChatClassifier
from orchestrator.hub.runner import Runner
from orchestrator.turns.decide import Decider
from orchestrator.turns.rules import Rules


@dataclass(frozen=True, slots=True)
class Generation:
    config: Config
    decider: Decider
    runners: Mapping[str, Runner]
    classifier: ChatClassifier | None
    adviser: ChatAdviser | None
    _rules: dict[str, Rules] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Config, decider: Decider) -> Self:
        runners = {key: Runner(key, bot.code, bot.concurrency) for key, bot in config.members.items()}
        classifier = ChatClassifier(config.classifier, config.environ) if config.classifier else None
        return cls(
            config, decider, runners, classifier, ChatAdviser(config) if config.second_opinion else None
        )

    def decider_under(self, rules: str | None) -> Decider:
        """For a channel that has picked a rule set in place of the config's."""
        if rules is None:
            return self.decider
        if rules not in self._rules:
            self._rules[rules] = load_rules(rules, self.config.folder, self.config.profiles)
        return self.decider.under(self._rules[rules])

    async def close(self) -> None:
        await asyncio.gather(*(runner.close() for runner in self.runners.values()))
        await asyncio.gather(*(model.close() for model in (self.classifier, self.adviser) if model))


@dataclass(slots=True)
class Current:
    """Parts that outlive a reload hold this, and never the config itself."""

    generation: Generation
    swapping: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the next generation is built."""

    @property
    def config(self) -> Config:
        return self.generation.config
