"""The contract between the `/floor` commands and a platform, which only translates."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from orchestrator.turns.messages import Author, Place


@dataclass(frozen=True, slots=True)
class Caller:
    person: Author
    admin: bool
    """The platform says, as of now, that they administer this server or workspace. False if it cannot say."""
    can_see: Callable[[str], Awaitable[bool]]
    """Whether they may read the channel or thread with this id. False if the platform cannot say."""


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    summary: str
    kind: Literal["text", "bot", "message", "channel", "person", "number", "choice"] = "text"
    """A message is given by id or link. A channel or person is given by bare id."""
    required: bool = True
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Spec:
    name: str
    summary: str
    parameters: tuple[Parameter, ...] = ()
    level: Literal["everyone", "admin", "operator"] = "everyone"
    apart: bool = False
    """On Discord it is `/floor-NAME`, since one command takes only 25 subcommands and `/floor` has them."""

    def typed(self, platform: str) -> str:
        return f"/floor{'-' if self.apart and platform == 'discord' else ' '}{self.name}"


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    """Unique for each invocation, and the same if the platform delivers it twice."""
    place: Place
    caller: Caller
    name: str
    arguments: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Answer:
    """Private to the caller. The text is Markdown, may be long, and must ping nobody."""

    text: str
    file: tuple[str, bytes] | None = None
    button: tuple[str, str] | None = None
    """A label, and the text for `Commands.run_text` once it is pressed. The answer must do without it too."""


class Commands(Protocol):
    """Permissions are checked in here. Nothing raises, and `run` may be slow: acknowledge first."""

    @property
    def specs(self) -> Sequence[Spec]: ...

    async def run(self, request: Request) -> Answer: ...

    async def run_text(self, request_id: str, place: Place, caller: Caller, text: str) -> Answer:
        """For platforms without typed options. `text` is all that follows `/floor`."""

    async def suggest(self, request: Request, parameter: str, typed: str) -> Sequence[str]:
        """Values for autocomplete or a menu. Empty for someone who may not run the command."""
