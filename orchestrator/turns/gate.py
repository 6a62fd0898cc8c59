"""The gate: whose replies to one message may be posted.

It admits one bot at a time and each bot once. A message gets more than one turn only where
several bots were named or one hands off, and hand-offs have a budget.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from orchestrator.turns.rules import Ruling


class Refusal(StrEnum):
    DISABLED = "the channel is not enabled"
    PAUSED = "the channel is paused"
    SHADOW = "the channel is in shadow mode"
    MUTED = "the bot is muted"
    PROHIBITED = "the bot has no leave to speak"
    TAKEN = "another bot has the turn"
    SPOKEN = "the bot has had its turn"
    BUDGET = "the hand-off budget is spent"


@dataclass(frozen=True, slots=True)
class Controls:
    """What an operator has set for a channel. Checked on admission, and again just before posting."""

    enabled: bool = True
    by_command: bool = False
    """A command set `enabled`, so the config no longer decides it."""
    paused: bool = False
    muted: frozenset[str] = frozenset()
    mode: Literal["mentions", "automatic", "shadow"] = "automatic"
    pin: str | None = None
    rules: str | None = None
    """The name of a rule set, in place of the config's."""
    threshold: float | None = None
    """How likely it must be that a bot is wanted, in place of the config's `min_confidence`."""

    def refusal(self, bot: str) -> Refusal | None:
        if not self.enabled:
            return Refusal.DISABLED
        if self.mode == "shadow":
            return Refusal.SHADOW
        if self.paused:
            return Refusal.PAUSED
        return Refusal.MUTED if bot in self.muted else None


class Gate:
    def __init__(self, ruling: Ruling, hand_offs: int) -> None:
        obliged, permitted = ruling.bots("obligation"), ruling.bots("permission")
        self._waiting: list[tuple[str, ...]] = [(bot,) for bot in obliged] or (
            [permitted] if permitted else []
        )
        self._hand_offs = hand_offs
        self._asked: tuple[str, ...] = ()
        self._past: set[str] = set()
        self._spoken = False
        self.speaker: str | None = None

    def next_turn(self) -> tuple[str, ...]:
        """End the current turn and name the bots to ask for the next. Empty when none is due."""
        self._past.update(self._asked if self.speaker is None else [self.speaker])
        self._asked = self._waiting.pop(0) if self._waiting else ()
        self.speaker = None
        return self._asked

    def admit(self, bot: str, controls: Controls) -> Refusal | None:
        """Judge one reply. Among bots that were asked together, the first admitted takes the turn."""
        if bot not in self._asked:
            return Refusal.SPOKEN if bot in self._past else Refusal.PROHIBITED
        if self.speaker not in (None, bot):
            return Refusal.TAKEN
        if refusal := controls.refusal(bot):
            return refusal
        self.speaker, self._spoken = bot, True
        return None

    def is_sure_of(self, bot: str) -> bool:
        """Whether no other bot can take this turn, so that this one's drafts may be shown."""
        return self.speaker == bot or self._asked == (bot,)

    def hand_off(self, bot: str) -> Refusal | None:
        """Make a bot the next to speak."""
        if bot in self._past or bot == self.speaker:
            return Refusal.SPOKEN
        if (bot,) in self._waiting:
            return None
        if self._hand_offs <= 0:
            return Refusal.BUDGET
        self._hand_offs -= 1
        self._waiting.insert(0, (bot,))
        return None

    def second_choice(self, bot: str) -> bool:
        """Ask one more bot, if nobody has spoken and only one was asked."""
        if self._spoken or self._past or self._waiting or bot in self._asked:
            return False
        self._waiting.append((bot,))
        return True
