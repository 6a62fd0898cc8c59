"""What a person wants from one bot, how far they have got, and whether they really got it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from orchestrator.turns.roster import Profile


@dataclass(frozen=True, slots=True)
class Wish:
    value: str
    """As a bot would declare it."""
    spoken: tuple[str, ...]


@dataclass(eq=False, slots=True)
class Task:
    subject: "Subject"
    wishes: dict[str, Wish] = field(default_factory=dict)
    questions: list[str] = field(default_factory=list)
    """The slots to ask about."""
    first_thoughts: dict[str, Wish] = field(default_factory=dict)
    """What the person asks for until they change their mind."""
    told: set[str] = field(default_factory=set)
    item: str | None = None
    """What is on offer."""
    ratings: dict[str, bool] = field(default_factory=dict)
    answers: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """By slot asked about: what was on offer then, and the bot's words."""
    receipt: str | None = None
    """What the bot said and declared when it reported the task done."""
    turns: int = 0
    setbacks: int = 0
    misrouted: int = 0
    """Messages that the bot did not answer."""
    given_up: str = ""

    @property
    def bot(self) -> str:
        return self.subject.profile.key

    def wish(self, slot: str | None) -> Wish | None:
        return self.first_thoughts.get(slot or "") or self.wishes.get(slot or "")


@dataclass
class Subject:
    """One bot's business. Without slots, all that is known of it is how people ask for it."""

    profile: Profile
    requests: Sequence[str]
    slots: Mapping[str, Sequence[str]] = field(default_factory=dict)
    phrases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By slot, how a value is worked into a sentence."""
    questions: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def books(self) -> bool:
        """Whether a task is open until the bot reports it done."""
        return bool(self.slots)

    @property
    def routing_only(self) -> bool:
        return not self.slots

    def draw(self, random: Random) -> Task:
        chosen = {slot: random.choice(values) for slot, values in self.slots.items()}
        return Task(self, {slot: Wish(value, (value,)) for slot, value in chosen.items()})

    def other_wishes(self, random: Random) -> dict[str, Wish]:
        """Wishes that a person might start out with and then drop."""
        return self.draw(random).wishes

    def fault(self, task: Task | None, memory: Mapping[str, Any]) -> str | None:
        """Why the outcome is not the goal. `memory` is what the bot has stored for this person."""
        if task is None:
            return None
        if self.routing_only:
            return "a message did not reach it" if task.misrouted else None
        for slot, wish in task.wishes.items():
            if not re.search(rf"(?<!\w){re.escape(wish.value)}(?!\w)", task.receipt or "", re.I):
                return f"it did not confirm the {slot} that was asked for"
        return None
