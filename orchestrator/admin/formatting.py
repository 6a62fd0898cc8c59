"""Small pieces of the commands' answers."""

from collections import Counter
from datetime import UTC, datetime

from orchestrator.config.config import Config
from orchestrator.hub.command_port import Spec
from orchestrator.store.lessons import Evidence
from orchestrator.turns.messages import HUB

_FEEDBACK = {
    ("named", True): "its author then named {}",
    ("decline", False): "{} declined it",
    ("rating", True): "{} got 👍",
    ("rating", False): "{} got 👎",
}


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


def usage(spec: Spec, platform: str = "") -> str:
    words = [spec.typed(platform)]
    for parameter in spec.parameters:
        shown = "|".join(parameter.choices) or parameter.name
        words.append(f"<{shown}>" if parameter.required else f"[{shown}]")
    return f"`{' '.join(words)}`"


def quoted(found: Evidence) -> str:
    """The words that a lesson is on."""
    edited = (found.message.edited_at or 0) > found.decision.at
    return "a message that has since been edited" if edited else code(found.message.text)


def verdicts(config: Config, found: Evidence) -> str:
    """What has been said of a message, without by whom."""
    if found.correction:
        return f"an admin corrected it to {name(config, found.correction.bot)}"
    tally = Counter(_FEEDBACK[row.kind, row.good].format(name(config, row.bot)) for row in found.feedback)
    return ", ".join(said if times == 1 else f"{said} from {times} people" for said, times in tally.items())
