"""Small pieces of the commands' answers."""

from datetime import UTC, datetime

from orchestrator.config.config import Config
from orchestrator.hub.command_port import Spec
from orchestrator.turns.messages import HUB


def code(text: str, limit: int = 80) -> str:
    """Someone's words on one line, where no platform takes them for markup."""
    line = " ".join(text[: 4 * limit].replace("`", "'").split()) or "…"
    return f"`{line[: limit - 1]}…`" if len(line) > limit else f"`{line}`"


def name(config: Config, bot: str | None) -> str:
    """The log may name a bot that has since been removed."""
    if bot is None:
        return "nobody"
    return "the hub" if bot == HUB else config.members[bot].profile.name if bot in config.members else bot


def clock(config: Config, at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC).astimezone(config.hub.timezone):%d %b %H:%M %Z}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def usage(spec: Spec) -> str:
    words = [f"/floor {spec.name}"]
    for parameter in spec.parameters:
        shown = "|".join(parameter.choices) or parameter.name
        words.append(f"<{shown}>" if parameter.required else f"[{shown}]")
    return f"`{' '.join(words)}`"
