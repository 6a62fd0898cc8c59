"""Loads the config and its bots, and makes the checks that span its tables."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from bots import Bot, BotError, Colleague, Interjection
from bots.loading import BotNotLoaded, load_bot, load_handler
from bots.remote import KINDS, RemoteBot, connector
from orchestrator.config.environment import variables
from orchestrator.config.settings import (
    BotSettings,
    ChannelSettings,
    ClassifierSettings,
    ConfigFile,
    HubSettings,
    InterjectionSettings,
)
from orchestrator.config.simulation import SimulationSettings
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.settings import PredictorSettings
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.runtime.toml_files import describe, fault, read_toml
from orchestrator.turns.addressing import normal
from orchestrator.turns.built_ins import BUILT_IN, is_built_in
from orchestrator.turns.messages import HUB, TERMINAL, Place
from orchestrator.turns.probes import BUILT_IN_KINDS, Ladder, ProbeSettings
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import GROUPS
from orchestrator.turns.scripts import composed

__all__ = ["BotSettings", "Config", "ConfigFile", "Member", "build_config", "load_config"]

REMOTE_DAILY_CALLS = 2000
REMOTE_CONCURRENCY = 16
LOCAL_CONCURRENCY = 256

_KEY = re.compile(r"\w[\w.-]{0,63}")
_RESERVED = (HUB, *GROUPS)
_DESCRIBED = ("description", "examples", "display_name", "aliases", "avatar_url")
_DESCRIBE_SECONDS = 10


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
        return self.settings.hears if self.remote else self.code is not None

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
    def keys_by_account(self) -> dict[str, str]:
        return {account: profile.key for profile in self.profiles for account in profile.accounts}

    @cached_property
    def self_hosted(self) -> frozenset[str]:
        return frozenset(self.keys_by_account.values())

    @cached_property
    def hearers(self) -> tuple[str, ...]:
        """The bots to tell about messages that they may not answer."""
        members = self.members.items()
        return tuple(key for key, bot in members if bot.hears and type(bot.runnable).hear is not Bot.hear)

    @property
    def longest_deadline_seconds(self) -> float:
        return max(map(self.deadline_seconds, self.members))

    def deadline_seconds(self, bot: str) -> float:
        return self.members[bot].deadline_seconds or self.hub.deadline_seconds

    def name(self, bot: str) -> str:
        return self.members[bot].profile.name

    def is_operator(self, place: Place, person: str) -> bool:
        return place.platform == TERMINAL or person in self.hub.operators


def check_runnable(config: Config) -> None:
    for key, member in config.members.items():
        if member.settings.kind is None and member.code is None:
            raise OperatorError(
                f"The bot {key} has no kind, so it cannot run. Give it one (see docs/how-to/connectors.md), "
                "or use it only in replay, train and evaluate."
            )


def load_config(path: Path | None) -> Config:
    return build_config(read_toml(path, ConfigFile) if path else ConfigFile(), path)


def build_config(file: ConfigFile, path: Path | None = None, code: dict[str, Bot] | None = None) -> Config:
    """Load the bots and check the whole. `code` holds bots that are already instances, by key."""
    folder, environ = path.parent if path else Path(), variables()
    hub, predictor, given = file.hub, file.predictor, dict(code or {})
    if not file.bots and not given:
        from bots.travel import BOTS, HOST

        given = {bot.name: bot() for bot in BOTS}
        hub = hub if hub.fallback else hub.model_copy(update={"fallback": HOST})
    if (local := folder / Path(predictor.encoder).expanduser()).is_dir():
        predictor = predictor.model_copy(update={"encoder": str(local)})
    try:
        tables = {key: BotSettings() for key in given} | file.bots
        loaded = {key: given.get(key) or _code(key, table, folder, environ) for key, table in tables.items()}
        _ask_for_descriptions(tables, loaded)
        common = _interjections(("interjections",), file.interjections, folder) + _built_ins(hub)
        members = {
            key: _member(key, table, loaded[key], file.probes, common, folder)
            for key, table in tables.items()
        }
        config = Config(
            path,
            folder,
            hub,
            predictor,
            file.learning,
            file.simulation,
            file.probes,
            file.classifier,
            file.channels,
            members,
            environ,
        )
        _check_names(config)
        _check_probes(config)
        for profile in config.profiles:
            _check_interjections(profile.interjections, list(members))
    except _Fault as error:
        raise OperatorError(fault(str(path or "The config"), *error.args)) from error
    return config


class _Fault(Exception):
    """Holds the place in the file, then the cause."""


def _code(key: str, table: BotSettings, folder: Path, environ: Mapping[str, str]) -> Bot | None:
    if (table.kind == "python") != bool(table.path):
        raise _Fault(("bots", key), 'kind = "python" goes with an import path, such as path = "my_bot:MyBot"')
    if (table.kind == "floor") != bool(table.accounts):
        raise _Fault(
            ("bots", key), 'kind = "floor" goes with the bot\'s user ids, such as accounts = ["U012AB3CD"]'
        )
    try:
        if table.kind in KINDS:
            kind = connector(table.kind)
            return kind(key, kind.Settings.model_validate(table.connection), environ)
        return load_bot(table.path, folder) if table.path else None
    except ValidationError as error:
        first = error.errors()[0]
        cause = (
            "this key is required"
            if first["type"] == "missing"
            else first["msg"].removeprefix("Value error, ")
        )
        raise _Fault(("bots", key, *first["loc"]), cause) from None
    except BotNotLoaded as error:
        raise _Fault(("bots", key, "path"), str(error)) from error


def _ask_for_descriptions(tables: Mapping[str, BotSettings], loaded: Mapping[str, Bot | None]) -> None:
    """A bot that cannot be reached stops the start only if the config does not describe it either."""
    bots = {
        key: bot
        for key, bot in loaded.items()
        if isinstance(bot, RemoteBot)
        and bot.describes_itself
        and not (tables[key].description and tables[key].examples)
    }

    def ask(key: str) -> None:
        try:
            asyncio.run(asyncio.wait_for(bots[key].describe(), _DESCRIBE_SECONDS))
        except (BotError, TimeoutError) as error:
            if not tables[key].description:
                cause = f"it could not be asked to describe itself ({str(error) or 'no answer in time'})"
                raise _Fault(("bots", key), f"{cause}. Start it, or give it a description here") from error

    with ThreadPoolExecutor() as threads:
        list(threads.map(ask, bots))


def _member(
    key: str,
    table: BotSettings,
    code: Bot | None,
    general: ProbeSettings,
    common: tuple[Interjection, ...],
    folder: Path,
) -> Member:
    if not _KEY.fullmatch(key) or key.lower() in _RESERVED:
        words = ", ".join(_RESERVED)
        raise _Fault(("bots", key), f"a key is up to 64 letters, digits, _, - or ., and none of: {words}")
    in_code = {name: value for name in _DESCRIBED if (value := getattr(code, name, None))}
    try:
        merged = BotSettings.model_validate(
            in_code | table.model_dump(include=set(_DESCRIBED), exclude_none=True)
        )
    except ValidationError as error:
        raise OperatorError(describe(f"What the bot {key} says of itself", error)) from error
    if not merged.description:
        raise _Fault(("bots", key), 'add a description, such as description = "Resets passwords."')
    # Accents are composed as in a message, so that both score alike.
    examples = tuple(map(composed, merged.examples or ()))
    merged = merged.model_copy(update={"description": composed(merged.description), "examples": examples})
    declared = _interjections(("bots", key, "interjections"), table.interjections, folder)
    by_name: dict[str, Interjection] = {}
    for each in (*declared, *(code.interjections if code else ()), *common):  # the most particular wins
        by_name.setdefault(each.name, each)
    profile = Profile(
        key,
        roles=table.roles,
        accounts=table.accounts,
        interjections=tuple(by_name.values()),
        **merged.model_dump(include=set(_DESCRIBED), exclude_none=True),
    )
    if isinstance(code, RemoteBot):  # a language model is told who it is
        code.description, code.display_name = profile.description, profile.name
    own = table.probes
    ladder = Ladder(
        count=(own if "count" in own.model_fields_set else general).count,
        levels=(own if "levels" in own.model_fields_set else general).levels,
        replies=own.replies,
    )
    return Member(profile, table, ladder, code)


def _built_ins(hub: HubSettings) -> tuple[Interjection, ...]:
    for name in hub.built_in_interjections:
        if name not in BUILT_IN:
            raise _Fault(
                ("hub", "built_in_interjections"), f"there is no {name!r}. {suggest(name, [*BUILT_IN])}"
            )
    return tuple(BUILT_IN[name] for name in hub.built_in_interjections)


def _interjections(
    place: tuple[str, ...], tables: Mapping[str, InterjectionSettings], folder: Path
) -> tuple[Interjection, ...]:
    found = []
    for name, table in tables.items():
        try:
            handler = load_handler(table.handler, folder) if table.handler else None
        except BotNotLoaded as error:
            raise _Fault((*place, name, "handler"), str(error)) from error
        branches = _interjections((*place, name, "branches"), table.branches, folder)
        plain = table.model_dump(exclude={"handler", "branches"})
        found.append(Interjection(name, handler=handler, branches=branches, **plain))
    return tuple(found)


def _check_interjections(interjections: Sequence[Interjection], bots: list[str]) -> None:
    for each in interjections:
        place, actions = (
            ("interjections", each.name),
            (each.reply or each.branches, each.handler, each.hand_to),
        )
        if sum(map(bool, actions)) != 1 and not is_built_in(each):
            raise _Fault(place, "give it one of reply, handler, hand_to and branches")
        if each.hand_to and each.hand_to not in bots:
            raise _Fault(place, f"there is no bot {each.hand_to!r} to hand to. {suggest(each.hand_to, bots)}")
        _check_interjections(each.branches, bots)


def _check_names(config: Config) -> None:
    if (fallback := config.hub.fallback) and fallback not in config.members:
        raise _Fault(
            ("hub", "fallback"), f"there is no bot {fallback!r}. {suggest(fallback, [*config.members])}"
        )
    owners: dict[str, str] = {}
    for profile in config.profiles:
        for name in profile.names:
            if (owner := owners.setdefault(normal(name), profile.key)) != profile.key:
                raise _Fault(("bots", profile.key), f"{owner} is also called {name!r}. Rename one of them")
        for role in profile.roles:
            if role in _RESERVED or role in config.members or role.startswith("$"):
                raise _Fault(("bots", profile.key, "roles"), f"{role!r} already has a meaning in rules")


def _check_probes(config: Config) -> None:
    for name, kind in config.probes.kinds.items():
        if name not in BUILT_IN_KINDS and not kind.examples:
            raise _Fault(("probes", "kinds", name), "a new kind needs a few examples")
    kinds = list(dict.fromkeys([*BUILT_IN_KINDS, *config.probes.kinds]))
    ladders = {("bots", key, "probes"): member.ladder for key, member in config.members.items()}
    all_levels = {level for ladder in (config.probes, *ladders.values()) for level in ladder.levels}
    for place, ladder in [(("probes",), config.probes), *ladders.items()]:
        levels = sorted(all_levels) if ladder is config.probes else list(ladder.levels)
        for name, wordings in ladder.replies.items():
            by_kind = isinstance(wordings, dict)
            if by_kind and name not in kinds:
                raise _Fault((*place, "replies"), f"there is no kind {name!r}. {suggest(name, kinds)}")
            for level in wordings if by_kind else [name]:
                if level not in levels:
                    raise _Fault(
                        (*place, "replies"), f"there is no level {level!r}. {suggest(level, levels)}"
                    )
