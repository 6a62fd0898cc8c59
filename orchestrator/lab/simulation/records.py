"""What was said in a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bots import Act
from orchestrator.hub.ports import Post
from orchestrator.lab.simulation.goals import Task
from orchestrator.turns.messages import HUB

Purpose = Literal["task", "closing", "chat", "probe", "interjection", "app"]
Verdict = Literal["right", "wrong bot", "unanswered", "asked which", "interruption"]


@dataclass(eq=False, slots=True)
class Line:
    """One message to the hub, with what the speaker meant by it and all that was posted in answer."""

    speaker: str
    purpose: Purpose
    text: str
    meant: str | None = None
    """The bot that it was for."""
    acts: tuple[Act, ...] = ()
    named: bool = False
    """It addresses that bot."""
    interjection: str = ""
    press: tuple[str, int] | None = None
    """A post's id and a button's index, if it was not typed."""
    id: str = ""
    at: float = 0.0
    posts: list[Post] = field(default_factory=list)
    verdict: Verdict = "right"
    reason: str = ""
    """The hub's, for its decision."""
    taken_for: str | None = None
    """The interjection that the hub took it for."""

    @property
    def bots(self) -> list[str]:
        """Who answered, in order, the hub's notices aside."""
        return list(dict.fromkeys(post.bot.key for post in self.posts if post.bot))


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    tasks: Sequence[Task]
    lines: Sequence[Line]
    faults: Sequence[tuple[str, str]]
    """Each bot that let the person down, and how."""


@dataclass(frozen=True, slots=True)
class Violation:
    promise: str
    message: str
    """Its id."""
    detail: str


@dataclass(frozen=True, slots=True)
class Transcript:
    """All that happened in one channel."""

    number: int
    lines: Sequence[Line]
    dialogues: Sequence[Dialogue]


def author(post: Post) -> str:
    return post.bot.key if post.bot else HUB
