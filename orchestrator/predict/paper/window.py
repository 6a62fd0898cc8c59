"""The paper's view of a dialogue: the last two utterances go in, and the next speaker comes out.

The paper has one person in each conversation. Here the window holds only that person's exchanges
with the bots, so that one person's "yes" never answers another's question.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrator.predict.policy import Opinion
from orchestrator.predict.samples import Sample
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.prediction import Situation
from orchestrator.turns.rules import NOBODY, PERSON


class Said(NamedTuple):
    speaker: str
    text: str


def previous(situation: Situation) -> Said:
    """The utterance before the person's message. Its speaker is nobody once the floor has lapsed."""
    last = situation.history[-1] if situation.history else None
    if last and last.bot is None:
        return Said(PERSON, last.text)
    if situation.floor is None:
        return Said(NOBODY, "")
    return Said(situation.floor, last.reply if last else situation.question)


def with_classes(samples: Iterable[Sample], keys: Sequence[str]) -> list[tuple[Situation, int]]:
    """A model has a class for each bot, then one for silence. Other bots' samples are left out."""
    classes = {bot: index for index, bot in enumerate([*keys, None])}
    found = [(sample.situation, classes[sample.bot]) for sample in samples if sample.bot in classes]
    if not found:
        raise OperatorError("There is nothing to learn from. Give a log in which these bots answer people.")
    return found


def opinion(keys: Sequence[str], weights: Sequence[float]) -> Opinion:
    """From a positive weight for each class."""
    *bots, silence = weights
    total = sum(bots)
    shares = {key: weight / total for key, weight in zip(keys, bots, strict=True)}
    return Opinion(shares, silence / (total + silence))
