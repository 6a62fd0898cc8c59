"""Whether the messages that were held back justify putting a new model in use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Self

MIN_MESSAGES = 30
MIN_CONVERSATIONS = 5
"""With fewer, not even winning them all would pass the sign test."""
MESSAGES_FOR_A_TIE = 500
"""On this many, doing no worse is enough, and lets a model that has seen the latest log take over."""

_SIGNIFICANCE = 0.05


@dataclass(frozen=True, slots=True)
class Comparison:
    messages: int
    before: int
    after: int
    won: int
    """Conversations, since the messages of one tend to be right or wrong together."""
    lost: int

    @classmethod
    def of(cls, conversations: Sequence[str], before: Sequence[bool], after: Sequence[bool]) -> Self:
        """For each message: its conversation, and whether each model got it right."""
        gains = Counter[str]()
        for conversation, old, new in zip(conversations, before, after, strict=True):
            gains[conversation] += new - old
        won, lost = sum(gain > 0 for gain in gains.values()), sum(gain < 0 for gain in gains.values())
        return cls(len(conversations), sum(before), sum(after), won, lost)

    @property
    def convincing(self) -> bool:
        differing = self.won + self.lost
        by_chance: float = sum(comb(differing, lost) for lost in range(self.lost + 1)) / 2**differing
        return self.after >= self.before and (
            by_chance < _SIGNIFICANCE or self.messages >= MESSAGES_FOR_A_TIE
        )
