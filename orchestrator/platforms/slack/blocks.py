"""Block Kit for a reply with buttons, and for the menu that corrects a message."""

from collections.abc import Sequence

from bots import Choice
from orchestrator.platforms.slack.api import Payload

SECTION_LIMIT = 3000
LABEL_LIMIT = 75
MAX_BUTTONS = 25
CHOICE = "floor_choice_"
"""Starts a button's action id, and its index follows."""
CORRECTION = "floor_correction"
TYPED = "floor_typed"
"""Of a button that stands for a command, whose text is its value."""


def with_buttons(text: str, choices: Sequence[Choice]) -> list[Payload]:
    """A button carries only its index. The hub holds the values, so that none can be forged."""
    buttons = [
        {"type": "button", "action_id": f"{CHOICE}{index}", "text": _label(choice.label)}
        for index, choice in enumerate(choices[:MAX_BUTTONS])
    ]
    return [*([_section(text)] if text.strip() else []), {"type": "actions", "elements": buttons}]


def with_command(text: str, label: str, command: str) -> list[Payload]:
    button = {"type": "button", "action_id": TYPED, "text": _label(label), "value": command}
    return [_section(text), {"type": "actions", "elements": [button]}]


def with_menu(text: str, message_id: str, bots: Sequence[str]) -> list[Payload]:
    menu = {
        "type": "static_select",
        "action_id": CORRECTION,
        "placeholder": _label("Choose a bot"),
        "options": [{"text": _label(bot), "value": bot} for bot in bots],
    }
    return [_section(text), {"type": "actions", "block_id": message_id, "elements": [menu]}]


def _section(text: str) -> Payload:
    # Without `verbatim`, Slack turns a plain @here or @name in a block into a ping.
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _label(text: str) -> Payload:
    units = (" ".join(text.split()) or "…").encode("utf-16-le", "replace")
    if len(units) > 2 * LABEL_LIMIT:
        units = units[: 2 * (LABEL_LIMIT - 1)] + "…".encode("utf-16-le")
    return {"type": "plain_text", "text": units.decode("utf-16-le", "ignore")}
