"""Block Kit for a reply with buttons, for one that is growing, and for the menu that corrects a message."""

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
STOP = "floor_stop"
PROGRESS_LIMIT = 250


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


def growing(sections: Sequence[str], progress: str, post: str) -> list[Payload]:
    line = [{"type": "context", "elements": [_label(progress, PROGRESS_LIMIT)]}] if progress else []
    return [*(_section(text) for text in sections if text.strip()), *line, stop(post)]


def stop(post: str) -> Payload:
    """The block has the post's id, as a stream cannot begin with metadata."""
    button = {"type": "button", "action_id": STOP, "text": _label("Stop")}
    return {"type": "actions", "block_id": f"{STOP}:{post}", "elements": [button]}


def post_id(message: Payload) -> str | None:
    """Of a message with a button to stop it."""
    ids = (block.get("block_id", "").partition(":") for block in message.get("blocks") or ())
    return next((post for kind, _, post in ids if kind == STOP), None)


def task(progress: str, *, done: bool) -> Payload:
    """The progress of a stream. Each takes the place of the last, since they have one id."""
    title = one_line(progress.replace("<", "<\u200b"))
    return {
        "type": "task_update",
        "id": "progress",
        "title": title,
        "status": "complete" if done else "in_progress",
    }


def one_line(text: str, limit: int = PROGRESS_LIMIT) -> str:
    units = (" ".join(text.split()) or "…").encode("utf-16-le", "replace")
    if len(units) > 2 * limit:
        units = units[: 2 * (limit - 1)] + "…".encode("utf-16-le")
    return units.decode("utf-16-le", "ignore")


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
    # Without `expand`, it folds a long text away, and someone could approve what they have not seen.
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}, "expand": True}


def _label(text: str, limit: int = LABEL_LIMIT) -> Payload:
    return {"type": "plain_text", "text": one_line(text, limit)}
