"""Counts a person's probes and picks the level of the answer: green, yellow or red by default."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, field_validator

from orchestrator.runtime.section import Section
from orchestrator.turns.conversation import elapsed

COOL_DOWN = "cool-down"
"""The rule that a decision names when a probe gets silence."""
OFF_TOPIC = "off_topic"
BUILT_IN_KINDS = ("bot_identity", "bot_remark", "instructions", OFF_TOPIC)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Wordings = Annotated[tuple[Text, ...], Field(min_length=1)]
Colour = Literal["green", "yellow", "red"]


class Ladder(Section):
    """How one bot escalates. A bot's own table overrides the general one key by key."""

    count: Literal["consecutive", "total"] = "consecutive"
    """Which count of a person's probes sets the level."""
    levels: dict[str, PositiveInt] = Field(default_factory=lambda: {"green": 1, "yellow": 3, "red": 4})
    """The count at which each level starts."""
    replies: dict[str, Wordings | dict[str, Wordings]] = Field(default_factory=dict)
    """By level, or by kind and then level."""

    @field_validator("levels")
    @classmethod
    def _in_order(cls, levels: dict[str, int]) -> dict[str, int]:
        if 1 not in levels.values() or len(set(levels.values())) < len(levels):
            raise ValueError("one level must start at 1, and no two at the same count")
        return dict(sorted(levels.items(), key=lambda level: level[1]))

    def level(self, count: "Count") -> str:
        reached = getattr(count, self.count)
        return [name for name, start in self.levels.items() if start <= reached][-1]

    def colour(self, level: str) -> Colour:
        """How a level behaves: the first answers, the last asks whether to end, the others warn."""
        names = list(self.levels)
        if level not in names:  # a bot's own classifier may name any level
            return "green" if level == "green" else "red" if level == "red" else "yellow"
        return "green" if level == names[0] else "red" if level == names[-1] else "yellow"

    def wordings(self, kind: str, level: str) -> tuple[str, ...]:
        for_kind = self.replies.get(kind)
        if isinstance(for_kind, dict) and level in for_kind:
            return for_kind[level]
        for_level = self.replies.get(level)
        return for_level if isinstance(for_level, tuple) else ()


class Kind(Section):
    examples: tuple[Text, ...] = ()
    """What such a probe sounds like."""
    counter: str = "probes"
    """Kinds with the same counter escalate together."""


class ProbeSettings(Ladder):
    expire_seconds: PositiveFloat = 3600
    """How long after the last probe a count lapses."""
    cooldown_seconds: PositiveFloat = 600
    """How long probes get silence once a conversation has ended at red."""
    kinds: dict[str, Kind] = Field(default_factory=dict)
    """Kinds of your own, or more for a built-in one."""

    def counter(self, kind: str) -> str:
        return self.kinds.get(kind, Kind()).counter


@dataclass(frozen=True, slots=True)
class Count:
    consecutive: int = 0
    total: int = 0
    at: float | None = None
    at_red: bool = False


@dataclass(frozen=True, slots=True)
class Standing:
    """One person's probes and rate of turns in one workspace, whichever bot or thread they went to."""

    counts: Mapping[str, Count] = field(default_factory=dict)
    cooling: bool = False
    cooling_since: float | None = None
    turns: float = 0.0
    """A leaky bucket of the turns they have had, as of `turns_at`."""
    turns_at: float | None = None
    told_to_slow_down: bool = False

    def as_of(self, now: float | None, settings: ProbeSettings) -> Self:
        if not self.counts and not self.cooling:
            return self
        counts = {
            name: count
            for name, count in self.counts.items()
            if elapsed(count.at, now) <= settings.expire_seconds
        }
        cooling = self.cooling and elapsed(self.cooling_since, now) <= settings.cooldown_seconds
        return replace(self, counts=counts, cooling=cooling)

    def next_count(self, counter: str, now: float | None) -> Count:
        """The count with one more probe. `at_red` still says how the one before was answered."""
        count = self.counts.get(counter, Count())
        return replace(count, consecutive=count.consecutive + 1, total=count.total + 1, at=now)

    def answered(self, counter: str, count: Count, colour: Colour) -> Self:
        return replace(self, counts={**self.counts, counter: replace(count, at_red=colour == "red")})

    def with_turn(self, now: float | None, per_minute: int) -> Self | None:
        """None if one more turn would be too many."""
        level = max(self.turns - max(elapsed(self.turns_at, now), 0) * per_minute / 60, 0) + 1
        if level > per_minute:
            return None
        told = self.told_to_slow_down and level > per_minute / 2
        return type(self)(self.counts, self.cooling, self.cooling_since, level, now, told)

    def moved_on(self) -> Self:
        """The person got back to business, which ends every run of probes."""
        if not self.counts:
            return self
        counts = {name: replace(count, consecutive=0, at_red=False) for name, count in self.counts.items()}
        return replace(self, counts=counts)

    def cooled(self, now: float | None) -> Self:
        return replace(self.moved_on(), cooling=True, cooling_since=now)
