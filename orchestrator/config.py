"""The TOML config: its tables, and the checks that span them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, StringConstraints, ValidationError

from bots import Bot
from bots.loading import BotNotLoaded, load_bot
from bots.turn import MAX_MESSAGES
from orchestrator.errors import OperatorError
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.settings import PredictorSettings
from orchestrator.section import Section, suggest
from orchestrator.tomlfile import describe, fault, read_toml
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import HUB
from orchestrator.turns.probes import BUILT_IN_KINDS, Ladder, ProbeSettings, Text
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import GROUPS

MAX_BOTS = 500
MAX_EXAMPLES = 1000

_KEY = re.compile(r"\w[\w.-]{0,63}")
_RESERVED = (HUB, *GROUPS)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class HubSettings(Section):
    fallback: str | None = None
    rules: str = "default"
    operators: tuple[str, ...] = ()
    """User ids. They may run every command."""
    admins: tuple[str, ...] = ()
    """User ids to call when someone asks for a person."""
    workspaces: tuple[str, ...] = ()
    """Servers and workspaces whose admins may enable channels, beside those that hold an enabled one."""
    retention_days: PositiveFloat | None = None
    direct_messages: bool = False
    timezone: ZoneInfo | None = None
    floor_seconds: PositiveFloat = 900
    conversation_seconds: PositiveFloat = 86_400
    deadline_seconds: PositiveFloat = 20
    late_seconds: PositiveFloat = 300
    catch_up_seconds: PositiveFloat = 300
    max_messages: int = Field(default=MAX_MESSAGES, ge=1)
    max_hand_offs: int = Field(default=3, ge=0)


class ChannelSettings(Section):
    threads: bool = False


class BotSettings(Section):
    kind: Literal["python", "http", "rasa", "openai", "a2a"] | None = None
    path: str | None = None
    url: str | None = None
    model: str | None = None
    description: Text | None = None
    examples: Annotated[tuple[Text, ...], Field(max_length=MAX_EXAMPLES)] | None = None
    display_name: Name | None = None
    aliases: tuple[Name, ...] | None = None
    avatar_url: Annotated[str, StringConstraints(pattern=r"^https?://", max_length=2048)] | None = None
    roles: tuple[Name, ...] = ()
    deadline_seconds: PositiveFloat | None = None
    probes: Ladder = Ladder()


class ConfigFile(Section):
    hub: HubSettings = HubSettings()
    predictor: PredictorSettings = PredictorSettings()
    learning: LearningSettings = LearningSettings()
    probes: ProbeSettings = ProbeSettings()
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    bots: dict[str, BotSettings] = Field(default_factory=dict, max_length=MAX_BOTS)


@dataclass(frozen=True)
class Member:
    """One bot: how it is routed to, and its code if it has any."""

    profile: Profile
    settings: BotSettings
    ladder: Ladder
    code: Bot | None


@dataclass(frozen=True)
class Config:
    path: Path | None
    folder: Path
    hub: HubSettings
    predictor: PredictorSettings
    learning: LearningSettings
    probes: ProbeSettings
    channels: dict[str, ChannelSettings]
    members: dict[str, Member]

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        return tuple(member.profile for member in self.members.values())

    @cached_property
    def keys_by_name(self) -> dict[str, str]:
        """By every name that a bot has, in its `normal` form."""
        return {normal(name): profile.key for profile in self.profiles for name in profile.names}


def load_config(path: Path | None) -> Config:
    return build_config(read_toml(path, ConfigFile) if path else ConfigFile(), path)


def build_config(file: ConfigFile, path: Path | None = None, code: dict[str, Bot] | None = None) -> Config:
    """Load the bots and check the whole. `code` holds bots that are already instances, by key."""
    folder = path.parent if path else Path()
    hub, predictor, code = file.hub, file.predictor, dict(code or {})
    if not file.bots and not code:
        from bots.travel import BOTS, HOST

        code = {bot.name: bot() for bot in BOTS}
        hub = hub if hub.fallback else hub.model_copy(update={"fallback": HOST})
    if (local := folder / Path(predictor.encoder).expanduser()).is_dir():
        predictor = predictor.model_copy(update={"encoder": str(local)})
    try:
        tables = {key: BotSettings() for key in code} | file.bots
        members = {
            key: _member(key, table, code.get(key) or _code(key, table, folder), file.probes)
            for key, table in tables.items()
        }
        config = Config(path, folder, hub, predictor, file.learning, file.probes, file.channels, members)
        _check_names(config)
        _check_probes(config)
    except _Fault as error:
        raise OperatorError(fault(str(path or "The config"), *error.args)) from error
    return config


class _Fault(Exception):
    """Holds the place in the file, then the cause."""


def _code(key: str, table: BotSettings, folder: Path) -> Bot | None:
    if table.kind != "python":
        if table.path:
            raise _Fault(("bots", key, "path"), 'a path needs kind = "python"')
        return None
    if not table.path:
        raise _Fault(("bots", key), 'a Python bot needs its import path, such as path = "my_bot:MyBot"')
    try:
        return load_bot(table.path, folder)
    except BotNotLoaded as error:
        raise _Fault(("bots", key, "path"), str(error)) from error


def _member(key: str, table: BotSettings, code: Bot | None, general: ProbeSettings) -> Member:
    if not _KEY.fullmatch(key) or key.lower() in _RESERVED:
        words = ", ".join(_RESERVED)
        raise _Fault(("bots", key), f"a key is up to 64 letters, digits, _, - or ., and none of: {words}")
    fields = ("description", "examples", "display_name", "aliases", "avatar_url")
    in_code = {name: value for name in fields if (value := getattr(code, name, None))}
    in_config = table.model_dump(include=set(fields), exclude_none=True)
    try:
        merged = BotSettings.model_validate(in_code | in_config)
    except ValidationError as error:
        raise OperatorError(describe(f"The class of the bot {key}", error)) from error
    if not merged.description:
        raise _Fault(("bots", key), 'add a description, such as description = "Resets passwords."')
    profile = Profile(key, roles=table.roles, **merged.model_dump(include=set(fields), exclude_none=True))
    own = table.probes
    ladder = Ladder(
        count=(own if "count" in own.model_fields_set else general).count,
        levels=(own if "levels" in own.model_fields_set else general).levels,
        replies=own.replies,
    )
    return Member(profile, table, ladder, code)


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
