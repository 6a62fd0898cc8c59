"""What is known, after the fact, of who should have answered one message."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Source = Literal["correction", "named", "rating", "decline", "standing"]
"""An admin's word; three kinds of feedback; and a decision that nobody has objected to."""


@dataclass(frozen=True, slots=True)
class Lesson:
    message: str
    """Its key in the log."""
    workspace: str
    source: Source
    by: str
    """Whose influence it counts towards."""
    at: float
    bot: str | None
    """None for silence."""
    right: bool
    """False if all that is known is that this bot was the wrong one."""
    text: str
    """Empty if the words that were decided on are gone, which leaves only `context` to go by."""
    scores: Mapping[str, float]
    """What the policy thought before any lesson. Silence has the key "nobody"."""
    context: str = ""
    floor: str | None = None
    question: str = ""
    """See `Situation.question_digest`."""
    wanted: bool = False
    """A bot was certainly wanted, so it says nothing of whether such words want one."""

    @property
    def is_feedback(self) -> bool:
        return self.source not in ("correction", "standing")
