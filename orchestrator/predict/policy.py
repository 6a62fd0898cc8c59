"""What every way of guessing the next speaker provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from orchestrator.turns.prediction import Situation


@dataclass(frozen=True, slots=True)
class Opinion:
    shares: Mapping[str, float]
    """If a bot is wanted, the probability that it is each. They add up to one; a bot left out has none."""
    silence: float
    """The probability that no bot is wanted, whatever the situation's `wanted` says."""
    off_topic: bool = False


class Policy(Protocol):
    @property
    def name(self) -> str: ...

    def weigh(self, situation: Situation) -> Opinion: ...
