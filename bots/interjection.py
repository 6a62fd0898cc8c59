"""Something a person may say at any point of a task, and what then happens."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bots.turn import Turn


@dataclass(frozen=True, slots=True)
class Interjection:
    """Give it one of `reply`, `handler`, `hand_to` and `branches`."""

    name: str
    condition: str
    """A sentence, such as "The person asks about the privacy policy."."""
    examples: Sequence[str] = ()
    reply: str | None = None
    handler: Callable[[Turn], Awaitable[str | None]] | None = None
    hand_to: str | None = None
    branches: Sequence["Interjection"] = ()
    """A second choice, made on the same message. `reply` then serves for when none of them fits."""
    question: str | None = None
    """How a language model is asked to choose among the branches."""
    then: Literal["resume", "end"] = "resume"
    probability: float = 0.0
    """How often a simulated person says it, per turn."""
    instruction: str = ""
    """What a simulated person is told to say."""
