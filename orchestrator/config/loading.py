"""Reads the config file and loads its bots."""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import ValidationError

from bots import Bot, BotError, Interjection
from bots.loading import BotNotLoaded, load_bot, load_handler
from bots.remote import KINDS, RemoteBot, connector
from orchestrator.config.checks import RESERVED, Fault, check
from orchestrator.config.config import Config, Member
from orchestrator.config.environment import variables
from orchestrator.config.settings import (
    BotSettings,
    ConfigFile,
    HubSettings,
    InterjectionSettings,
)
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.runtime.toml_files import describe, fault, read_toml
from orchestrator.turns.built_ins import BUILT_IN
from orchestrator.turns.probes import Ladder, ProbeSettings
from orchestrator.turns.roster import Profile
from orchestrator.turns.scripts import composed

_KEY = re.compile(r"\w[\w.-]{0,63}")
_EXAMPLES = ("examples", "counter_examples")
_DESCRIBED = ("description", *_EXAMPLES, "display_name", "aliases", "avatar_url")
_DESCRIBE_SECONDS = 10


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
            file.second_opinion,
            file.channels,
            members,
            environ,
        )
        check(config)
    except Fault as error:
        raise OperatorError(fault(str(path or "The config"), *error.args)) from error
    return config


def _code(key: str, table: BotSettings, folder: Path, environ: Mapping[str, str]) -> Bot | None:
    if (table.kind == "python") != bool(table.path):
        raise Fault(("bots", key), 'kind = "python" goes with an import path, such as path = "my_bot:MyBot"')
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
        raise Fault(("bots", key, *first["loc"]), cause) from None
    except BotNotLoaded as error:
        raise Fault(("bots", key, "path"), str(error)) from error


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
                raise Fault(("bots", key), f"{cause}. Start it, or give it a description here") from error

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
    if not _KEY.fullmatch(key) or key.lower() in RESERVED:
        words = ", ".join(RESERVED)
        raise Fault(("bots", key), f"a key is up to 64 letters, digits, _, - or ., and none of: {words}")
    in_code = {name: value for name in _DESCRIBED if (value := getattr(code, name, None))}
    try:
        merged = BotSettings.model_validate(
            in_code | table.model_dump(include=set(_DESCRIBED), exclude_none=True)
        )
    except ValidationError as error:
        raise OperatorError(describe(f"What the bot {key} says of itself", error)) from error
    if not merged.description:
        raise Fault(("bots", key), 'add a description, such as description = "Resets passwords."')
    # Accents are composed as in a message, so that both score alike.
    lists = {name: tuple(map(composed, getattr(merged, name) or ())) for name in _EXAMPLES}
    merged = merged.model_copy(update={"description": composed(merged.description), **lists})
    declared = _interjections(("bots", key, "interjections"), table.interjections, folder)
    by_name: dict[str, Interjection] = {}
    for each in (*declared, *(code.interjections if code else ()), *common):  # the most particular wins
        by_name.setdefault(each.name, each)
    profile = Profile(
        key,
        roles=table.roles,
        accounts=table.accounts,
        prefix=table.prefix or "",
        threshold=table.threshold,
        addressed_only=table.addressed_only,
        ask_first=table.ask_first,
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
            raise Fault(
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
            raise Fault((*place, name, "handler"), str(error)) from error
        branches = _interjections((*place, name, "branches"), table.branches, folder)
        plain = table.model_dump(exclude={"handler", "branches"})
        found.append(Interjection(name, handler=handler, branches=branches, **plain))
    return tuple(found)
