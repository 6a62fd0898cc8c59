"""The bots in a channel, as the decision code knows them."""

from dataclasses import dataclass, field

from bots import Interjection


@dataclass(frozen=True, slots=True)
class Profile:
    key: str
    description: str
    examples: tuple[str, ...] = ()
    display_name: str = ""
    aliases: tuple[str, ...] = ()
    avatar_url: str = ""
    roles: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    """The user ids of a bot that keeps its own Discord or Slack account."""
    interjections: tuple[Interjection, ...] = field(default=(), compare=False)
    """Its own, the operator's and the built-in ones."""
    counter_examples: tuple[str, ...] = ()
    """Messages that it is not for."""
    prefix: str = ""
    """A message that starts with it is a command for this bot."""
    threshold: float | None = None
    addressed_only: bool = False
    ask_first: bool = False

    @property
    def name(self) -> str:
        return self.display_name or self.key

    @property
    def names(self) -> tuple[str, ...]:
        """Everything that people may call it."""
        return (self.key, self.name, *self.aliases)
