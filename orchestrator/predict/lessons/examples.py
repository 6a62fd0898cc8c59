"""Finds the examples in the config that a message is closest to, for explaining a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.predict.lessons.book import Space
from orchestrator.turns.roster import Profile

_SHOWN = 2
_WORTH_SHOWING = 0.3


@dataclass(frozen=True, slots=True)
class Example:
    bot: str
    text: str
    likeness: float


def closest_examples(space: Space, profiles: Sequence[Profile], text: str) -> list[Example]:
    """The closest first. A description counts as an example."""
    shown = [(bot.key, each) for bot in profiles for each in (*bot.examples, bot.description) if each]
    if not shown or not text:
        return []
    vectors = space.encoder.encode_all([each for _, each in shown])
    likeness = space.likeness(vectors, space.encoder.encode(text)).tolist()
    found = [Example(bot, each, like) for (bot, each), like in zip(shown, likeness, strict=True)]
    found.sort(key=lambda each: -each.likeness)
    return [each for each in found[:_SHOWN] if each.likeness >= _WORTH_SHOWING]
