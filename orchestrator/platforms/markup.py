"""A message's text, read out of a platform's markup."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ParsedText:
    text: str
    people: tuple[str, ...]
    """Ids of people and groups, or a word for everyone. Never from a quote or from code."""
    to_hub: bool
