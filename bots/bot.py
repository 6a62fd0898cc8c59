"""The base class of every bot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from bots.interjection import Interjection
from bots.turn import Person, Turn


@dataclass(frozen=True, slots=True)
class Probe:
    """A known off-topic remark, such as "are you a bot?". Both counts include this one."""

    kind: str
    text: str
    person: Person
    consecutive: int
    total: int


class BotError(Exception):
    """A failure that needs no traceback. The message goes only to the log. Keep secrets out of it."""

    def __init__(self, message: str, *, harmless: bool = False) -> None:
        """`harmless` means that the request certainly had no effect, as when a connection is refused."""
        super().__init__(message)
        self.harmless = harmless


class Failure(BotError):
    """A failure in Floorkeeper's own words, which hold nothing that a bot or a server sent."""

    def __init__(self, kind: str, advice: str = "", *, quoted: str = "", harmless: bool = False) -> None:
        """People are told the `kind`, and the log gets the `advice` too. Only `doctor` shows `quoted`."""
        super().__init__(f"{kind}. {advice}" if advice else kind, harmless=harmless)
        self.kind, self.advice, self.quoted = kind, advice, quoted


class Bot(ABC):
    """A name, a description, a few example requests and one async handler.

    One instance serves every conversation, so keep what you learn in the turn's `state`, `shared`
    and `memory`, not on `self`.
    """

    name: str
    description: str
    examples: Sequence[str] = ()
    counter_examples: Sequence[str] = ()
    """Messages that it is not for."""
    display_name: str = ""
    aliases: Sequence[str] = ()
    avatar_url: str = ""
    interjections: Sequence[Interjection] = ()
    """Checked while a person is talking with this bot."""
    deadline_seconds: float | None = None
    reads_files: bool = True
    """False if it has no use for the bytes of people's files, so that the hub need not fetch them."""
    repeatable: bool = False
    """True if a turn changes nothing outside its own data, so that it may run again after a crash."""

    @abstractmethod
    async def handle(self, turn: Turn) -> str | None:
        """Take a turn. A returned string is said last. A bot that says nothing has declined."""

    async def approved(self, turn: Turn) -> str | None:
        """Do what `turn.approval` names. It is called at most once for each approval, even across a crash."""
        return await self.handle(turn)

    async def denied(self, turn: Turn) -> str | None:
        """`turn.approval` was denied, has expired or was withdrawn. The hub has told the person."""
        return None

    async def hear(self, turn: Turn) -> None:  # noqa: B027 - optional, so not abstract
        """Hear a message that this bot may not answer. Replies are refused and data is not saved."""

    async def check(self) -> None:  # noqa: B027
        """For `floorkeeper doctor`: raise `BotError` with the cause and the fix if this bot cannot work."""

    async def close(self) -> None:  # noqa: B027
        """Release connections when the hub stops or reloads."""

    def probe_level(self, probe: Probe) -> str | None:
        """Name the level of the answer to a probe, or return None for the configured thresholds."""
        return None

    def probe_reply(self, probe: Probe, level: str) -> str | None:
        """Word the answer at any level, or return None for the configured wording."""
        colour = {"green": self.green, "yellow": self.yellow, "red": self.red}.get(level)
        return colour(probe) if colour else None

    def green(self, probe: Probe) -> str | None:
        """The plain, truthful answer."""
        return None

    def yellow(self, probe: Probe) -> str | None:
        """The warning."""
        return None

    def red(self, probe: Probe) -> str | None:
        """The question whether to move on or end."""
        return None
