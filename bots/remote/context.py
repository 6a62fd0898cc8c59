"""A turn's context, for protocols that have no fields for it: as a transcript, or as metadata."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bots.turn import Said, Turn

HISTORY_CHARACTERS = 8000


def latest(history: Sequence[Said], characters: int = HISTORY_CHARACTERS) -> list[Said]:
    """The newest lines that fit. The oldest of them may be cut short."""
    kept: list[Said] = []
    for said in reversed(history):
        if characters <= 0:
            break
        text = said.text if len(said.text) <= characters else said.text[:characters] + "…"
        kept.append(Said(said.speaker, said.role, text))
        characters -= len(said.text)
    return kept[::-1]


def spoken(speaker: str, text: str) -> str:
    """Later lines are indented, so that nobody can type a line in another's name."""
    return f"{' '.join(speaker.split())}: " + "\n  ".join(text.splitlines())


def with_attachments(turn: Turn) -> str:
    files = (f"[attachment: {file.name} ({file.type}) {file.url}]" for file in turn.attachments)
    return "\n".join([turn.text, *files]).strip()


def metadata(turn: Turn) -> dict[str, Any]:
    return {
        "turn": turn.id,
        "norm": turn.norm,
        "person": asdict(turn.person),
        "history": [asdict(said) for said in latest(turn.history)],
        "attachments": [{"name": file.name, "type": file.type, "url": file.url} for file in turn.attachments],
    }
