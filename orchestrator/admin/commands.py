"""The `/floor` commands. Each takes the caller and the words after its name, and returns the answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from orchestrator.hub.services import Services
from orchestrator.section import suggest
from orchestrator.store import writes
from orchestrator.store.records import conversation_key
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import Author, Place


@dataclass(frozen=True, slots=True)
class Call:
    services: Services
    place: Place
    caller: Author
    operator: bool
    argument: str


@dataclass(frozen=True, slots=True)
class Command:
    run: Callable[[Call], Awaitable[str]]
    summary: str
    argument: str = ""
    operators_only: bool = False


class _Misuse(Exception):
    pass


async def run_command(services: Services, place: Place, caller: Author, text: str, *, operator: bool) -> str:
    name, _, argument = " ".join(text.split()).partition(" ")
    if (command := COMMANDS.get(name.lower() or "help")) is None:
        return f"There is no command {name[:40]!r}. {suggest(name[:40], list(COMMANDS))}"
    if command.operators_only and not operator:
        return "Only an operator may do that."
    try:
        return await command.run(Call(services, place, caller, operator, argument))
    except _Misuse as error:
        return str(error)


async def _help(call: Call) -> str:
    return "\n".join(
        f"`{f'/floor {name} {command.argument}'.strip()}`: {command.summary}"
        for name, command in COMMANDS.items()
        if call.operator or not command.operators_only
    )


async def _bots(call: Call) -> str:
    muted = call.services.channels.controls(call.place).muted
    return "\n".join(
        f"**{bot.name}** (`{bot.key}`{', muted' if bot.key in muted else ''}): {bot.description}"
        for bot in call.services.config.profiles
    )


async def _why(call: Call) -> str:
    room = await call.services.memory.rooms.get(call.place)
    own = [
        line for line in room.value.lines if line.author.role == "person" and line.author.id == call.caller.id
    ]
    explanation = await call.services.store.explain(call.place, own[-1].id) if own else None
    if explanation is None:
        return "There is no recent message of yours to explain."
    who = f"The turn went to {explanation.bot}" if explanation.bot else "No bot had the turn"
    return f"{who}: {explanation}."


async def _reset(call: Call) -> str:
    key = conversation_key(call.place, call.caller.id)
    cell = await call.services.memory.conversations.get(key)
    async with cell.claim:
        if cell.value:
            cell.value = cell.value.closed()
            await call.services.store.commit([writes.conversation(key, cell.value)])
    return "Your conversation here starts afresh. Your bookings are kept."


async def _pause(call: Call) -> str:
    await call.services.channels.pause(call.place, True)
    return "The bots are paused in this channel."


async def _resume(call: Call) -> str:
    await call.services.channels.pause(call.place, False)
    return "The bots may speak again in this channel."


async def _mute(call: Call) -> str:
    await call.services.channels.mute(call.place, bot := _bot(call), True)
    return f"{call.services.name(bot)} is muted in this channel."


async def _unmute(call: Call) -> str:
    await call.services.channels.mute(call.place, bot := _bot(call), False)
    return f"{call.services.name(bot)} may speak again in this channel."


def _bot(call: Call) -> str:
    config, name = call.services.config, normal(call.argument.removeprefix("@"))
    if name not in config.keys_by_name:
        raise _Misuse(f"Name one of the bots. {suggest(name[:80], list(config.members))}")
    return config.keys_by_name[name]


COMMANDS = {
    "help": Command(_help, "list these commands"),
    "bots": Command(_bots, "list the bots"),
    "why": Command(_why, "explain what happened to your last message"),
    "reset": Command(_reset, "start your conversation afresh"),
    "pause": Command(_pause, "silence every bot in this channel", operators_only=True),
    "resume": Command(_resume, "end a pause", operators_only=True),
    "mute": Command(_mute, "silence one bot in this channel", "<bot>", operators_only=True),
    "unmute": Command(_unmute, "let it speak again", "<bot>", operators_only=True),
}
