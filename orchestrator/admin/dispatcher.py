"""Checks who may run a command, reads its arguments and runs it."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from bots.turn import MAX_CHARACTERS
from orchestrator.admin.commands import lessons, operator, reports, settings, user
from orchestrator.admin.context import Context, Export, Group
from orchestrator.admin.formatting import code, usage
from orchestrator.hub.command_port import Answer, Caller, Request, Spec
from orchestrator.hub.hub import Hub
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.runtime.text import well_formed
from orchestrator.store.outages import UNAVAILABLE
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import Place
from orchestrator.turns.rules import NOBODY

log = logging.getLogger(__name__)

MAX_SUGGESTIONS = 25
_MAX_NAME_WORDS = 8
_NUMBER = re.compile(r"-?[\d.]{1,8}")
_TAKE_NOBODY = ("pin", "correct")
_HEADINGS = {"everyone": "For everyone", "admin": "For admins", "operator": "For the operator"}

_own = Group("everyone")


@_own.add("help", "List the commands that you may use")
async def _help(ctx: Context) -> str:
    lines = []
    for level, heading in _HEADINGS.items():
        if specs := [spec for spec in SPECS if spec.level == level and ctx.may(spec.level)]:
            lines += [
                "",
                f"**{heading}**",
                *(f"{usage(spec, ctx.place.platform)}: {spec.summary}" for spec in specs),
            ]
    return "\n".join(lines).strip()


_GROUPS = (user.commands, _own, settings.commands, lessons.commands, reports.commands, operator.commands)
_COMMANDS = {command.spec.name: command for group in _GROUPS for command in group}
SPECS = tuple(command.spec for command in _COMMANDS.values())
"""Discord takes at most 25 that are not `apart`."""


class Admin:
    specs = SPECS

    def __init__(self, hub: Hub, export: Export) -> None:
        self._hub = hub
        self._export = export

    async def run(self, request: Request) -> Answer:
        return await self._hub.run(self._run(request), request.place)

    async def _run(self, request: Request) -> Answer:
        try:
            ctx = Context(self._hub, self._export, request)
            if (command := _COMMANDS.get(request.name)) is None:
                known = [spec.name for spec in SPECS if ctx.may(spec.level)]
                raise OperatorError(
                    f"There is no command {code(request.name)}. {suggest(request.name[:40], known)}"
                )
            if refusal := _refusal(ctx, command.spec):
                return Answer(refusal)
            answer = await command.run(Context(self._hub, self._export, _checked(request, command.spec)))
        except OperatorError as error:
            return Answer(str(error))
        except UNAVAILABLE as error:
            log.warning("/floor %s met a database outage (%s).", request.name, getattr(error, "orig", error))
            return Answer("The hub cannot use its database just now. Try again, or tell its operator.")
        except Exception:
            log.exception("/floor %s failed", request.name)
            return Answer("That failed in the hub, whose log has the cause. Try again, or tell its operator.")
        return Answer(answer) if isinstance(answer, str) else answer

    async def run_text(self, request_id: str, place: Place, caller: Caller, text: str) -> Answer:
        name, rest = _cut(text, 1)
        name = name.lower() or "help"
        command, names = _COMMANDS.get(name), self._hub.config.keys_by_name
        arguments = _parse(command.spec, rest, names) if command else {}
        return await self.run(Request(request_id, place, caller, name, arguments))

    async def suggest(self, request: Request, parameter: str, typed: str) -> Sequence[str]:
        command = _COMMANDS.get(request.name)
        if command is None or _refusal(Context(self._hub, self._export, request), command.spec):
            return []
        found = next((each for each in command.spec.parameters if each.name == parameter), None)
        values: dict[str, tuple[str, ...]] = {choice: (choice,) for choice in found.choices} if found else {}
        if found and found.kind == "bot":
            values = {NOBODY: (NOBODY,)} if request.name in _TAKE_NOBODY else {}
            values |= {bot.key: bot.names for bot in self._hub.config.profiles}
        wanted = normal(typed).removeprefix("@")
        matching = [value for value, names in values.items() if any(wanted in normal(name) for name in names)]
        return matching[:MAX_SUGGESTIONS]


def _refusal(ctx: Context, spec: Spec) -> str | None:
    """Anyone may have themselves erased, even where the hub has since been withdrawn."""
    if not ctx.welcome and spec.name != "forget-me":
        return (
            "The hub's operator has not opened it to this server, workspace or direct message. "
            "They can do so with `workspaces` or `direct_messages` under `[hub]` in the config."
        )
    if ctx.may(spec.level):
        return None
    if spec.level == "admin":
        return "Only an admin of this server or workspace may do that."
    return (
        "Only the hub's operator may do that. "
        f"To become one, add {code(ctx.person.id)} to `operators` under `[hub]` in the config and restart."
    )


def _checked(request: Request, spec: Spec) -> Request:
    given = {name: well_formed(value).strip() for name, value in request.arguments.items() if value.strip()}
    if any(len(value) > MAX_CHARACTERS for value in given.values()):
        raise OperatorError(f"An argument may hold at most {MAX_CHARACTERS:,} characters.")
    if extra := given.keys() - {parameter.name for parameter in spec.parameters}:
        raise OperatorError(
            f"{code(given[extra.pop()])} is more than it takes. Use {usage(spec, request.place.platform)}."
        )
    for parameter in spec.parameters:
        value = given.get(parameter.name)
        if value is None and parameter.required:
            raise OperatorError(f"Give the {parameter.name}. Use {usage(spec, request.place.platform)}.")
        if value and parameter.choices:
            if value.lower() not in parameter.choices:
                raise OperatorError(
                    f"{code(value)} is not known. {suggest(value[:80], [*parameter.choices])}"
                )
            given[parameter.name] = value.lower()
    return replace(request, arguments=given)


def _parse(spec: Spec, text: str, bot_names: Collection[str]) -> dict[str, str]:
    """Arguments come in order, and the last takes the rest. An optional choice or number may be left out."""
    arguments = {}
    for parameter in spec.parameters[:-1]:
        words = 1
        if parameter.kind == "bot":  # a display name may have spaces
            lengths = range(_MAX_NAME_WORDS, 1, -1)
            words = next((n for n in lengths if normal(_bare(_cut(text, n)[0])) in bot_names), 1)
        value, rest = _cut(text, words)
        number = parameter.kind == "number" and _NUMBER.fullmatch(value)
        if parameter.required or number or value.lower() in parameter.choices:
            arguments[parameter.name], text = _bare(value) if parameter.kind == "bot" else value, rest
    return arguments | {spec.parameters[-1].name if spec.parameters else "": text}


def _cut(text: str, words: int) -> tuple[str, str]:
    """The first words, and the rest as it was typed."""
    pieces = text.split(maxsplit=words)
    return " ".join(pieces[:words]), "".join(pieces[words:])


def _bare(name: str) -> str:
    return name.removeprefix("@").rstrip(":,")
