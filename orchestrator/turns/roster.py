"""The bots in a channel, as the decision code knows them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Profile:
    key: str
    description: str
    examples: tuple[str, ...] = ()
    display_name: str = ""
    aliases: tuple[str, ...] = ()
    avatar_url: str = ""
    roles: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.display_name or self.key

    @property
    def names(self) -> tuple[str, ...]:
        """Everything that people may call it."""
        return (self.key, self.name, *self.aliases)
