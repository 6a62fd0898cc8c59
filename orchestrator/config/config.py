"""A loaded config, and the bots in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bots import Bot, Colleague
from bots.remote import KINDS
from orchestrator.config.settings import (
    BotSettings,
    ChannelSettings,
    ClassifierSettings,
    HubSettings,
    SecondOpinionSettings,
)
from orchestrator.config.simulation import SimulationSettings
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import TERMINAL, Place
from orchestrator.turns.probes import Ladder, ProbeSettings
from orchestrator.turns.receivers import ReceiverFinder
from orchestrator.turns.roster import Profile

REMOTE_DAILY_CALLS = 2000
REMOTE_CONCURRENCY = 16
LOCAL_CONCURRENCY = 256


@dataclass(frozen=True)
class Member:
    """One bot: how it is routed to, and its code if it has any."""

    profile: Profile
    settings: BotSettings
    ladder: Ladder
    code: Bot | None

    @property
    def runnable(self) -> Bot:
        assert self.code is not None, "a hub does not start with a bot that it cannot run"
        return self.code

    @cached_property
    def as_colleague(self) -> Colleague:
        return Colleague(self.profile.name, self.profile.description)

    @cached_property
    def remote(self) -> bool:
        return self.settings.kind in KINDS

    @property
    def self_hosted(self) -> bool:
        """It keeps its own Discord or Slack account, and asks for the floor."""
        return self.settings.kind == "floor"

    @property
    def keeps_memory(self) -> bool:
        """Whether it can use `Turn.memory`. The other protocols have no way to."""
        return self.settings.kind in (None, "python", "http")

    @property
    def repeatable(self) -> bool:
        return bool(self.code and self.code.repeatable)

    @property
    def hears(self) -> bool:
        hears = self.settings.hears if self.remote else self.code is not None
        return hears and not self.settings.needs_approval

    @property
    def reads_files(self) -> bool:
        return bool(self.code and self.code.reads_files)

    @property
    def shares(self) -> bool:
        """Whether it may read and write what other bots put in `Turn.shared`."""
        return self.settings.shares or not self.remote

    @property
    def deadline_seconds(self) -> float | None:
        return self.settings.deadline_seconds or (self.code.deadline_seconds if self.code else None)

    @property
    def concurrency(self) -> int:
        return self.settings.concurrency or (REMOTE_CONCURRENCY if self.remote else LOCAL_CONCURRENCY)

    @property
    def daily_calls(self) -> int | None:
        return self.settings.daily_calls or (REMOTE_DAILY_CALLS if self.remote else None)

    @property
    def floor_token_env(self) -> str:
        name = re.sub(r"\W", "_", self.profile.key).upper()
        return self.settings.floor_token_env or f"FLOORKEEPER_TOKEN_{name}"

    def barred(self, place: Place, person: str | None) -> str | None:
        """Why the config keeps it from this channel or person, worded to follow its name."""
        channels, people = self.settings.channels, self.settings.people
        if channels is not None and place.channel not in channels:
            return "is not available in this channel"
        if people is not None and person is not None and person.casefold() not in map(str.casefold, people):
            return "is not available to you"
        return None

    def barred_to_commands(self, place: Place, person: str) -> str | None:
        """Why a command cannot send it this person's message, worded as `barred` is."""
        if self.self_hosted:
            return "reads the channel itself and cannot see commands. Mention it there"
        return self.barred(place, person)


@dataclass(frozen=True)
class Config:
    path: Path | None
    folder: Path
    hub: HubSettings
    predictor: PredictorSettings
    learning: LearningSettings
    simulation: SimulationSettings
    probes: ProbeSettings
    classifier: ClassifierSettings | None
    second_opinion: SecondOpinionSettings | None
    channels: dict[str, ChannelSettings]
    members: dict[str, Member]
    environ: Mapping[str, str] = field(repr=False)

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        return tuple(member.profile for member in self.members.values())

    @cached_property
    def keys_by_name(self) -> dict[str, str]:
        """By every name that a bot has, in its `normal` form."""
        return {normal(name): profile.key for profile in self.profiles for name in profile.names}

    @cached_property
    def receiver_finder(self) -> ReceiverFinder:
        return ReceiverFinder(self.profiles)

    @cached_property
    def keys_by_account(self) -> dict[str, str]:
        return {account: profile.key for profile in self.profiles for account in profile.accounts}

    @cached_property
    def self_hosted(self) -> frozenset[str]:
        return frozenset(key for key, member in self.members.items() if member.self_hosted)

    @cached_property
    def hearers(self) -> tuple[str, ...]:
        """The bots to tell about messages that they may not answer."""
        members = self.members.items()
        return tuple(key for key, bot in members if bot.hears and type(bot.runnable).hear is not Bot.hear)

    @property
    def models_folder(self) -> Path:
        return self.folder / Path(self.learning.models).expanduser()

    @property
    def vectors_file(self) -> Path:
        return self.models_folder / "examples.npz"

    @property
    def longest_deadline_seconds(self) -> float:
        return max(map(self.deadline_seconds, self.members))

    def deadline_seconds(self, bot: str) -> float:
        return self.members[bot].deadline_seconds or self.hub.deadline_seconds

    def name(self, bot: str) -> str:
        return self.members[bot].profile.name

    def with_profile(self, bot: str, **changes: Any) -> Self:
        member = self.members[bot]
        changed = replace(member, profile=replace(member.profile, **changes))
        return replace(self, members=self.members | {bot: changed})

    def with_example(self, bot: str, text: str, *, counter: bool = False) -> Self:
        kind = "counter_examples" if counter else "examples"
        return self.with_profile(bot, **{kind: (*getattr(self.members[bot].profile, kind), text)})

    def approvers(self, bot: str) -> tuple[str, ...]:
        return self.members[bot].settings.approvers or self.hub.admins or self.hub.operators

    def may_approve(self, bot: str, place: Place, person: str) -> bool:
        """Whose request it is plays no part here."""
        if place.platform == TERMINAL and not self.members[bot].settings.approvers:
            return True
        return person.casefold() in map(str.casefold, self.approvers(bot))

    def is_operator(self, place: Place, person: str) -> bool:
        return place.platform == TERMINAL or person in self.hub.operators
