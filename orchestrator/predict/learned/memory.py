"""Memoization: what an operator corrected, or wrote as a story, outranks every other policy.

It is keyed by `Situation.context`, a hash of the words, the bot that holds the floor and its open question.
"""

from collections.abc import Collection, Iterator, Sequence

from bots.turn import closing_question
from orchestrator.predict.learned.settings import Story
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.runtime.toml_files import fault
from orchestrator.turns.addressing import normal
from orchestrator.turns.prediction import CORRECTED, Prediction, Predictor, Situation
from orchestrator.turns.rules import NOBODY, PERSON

Stories = dict[tuple[str | None, str], str | None]
"""Who answers, by workspace (None for all) and context."""


class Memoizing:
    def __init__(
        self, predictor: Predictor, bots: Collection[str], stories: Stories, book: Lessonbook
    ) -> None:
        self._predictor = predictor
        self._bots = bots
        self._stories = stories
        self._book = book

    def predict(self, situation: Situation) -> Prediction:
        guess = self._predictor.predict(situation)
        if self._book.is_empty and not self._stories:
            return guess
        context = situation.context
        here = situation.workspace, context
        correction = self._book.corrected(*here)
        for bot, lessons in (
            (correction.bot, (correction.message,)) if correction else ("", ()),
            (self._stories.get(here, ""), ()),
            (self._stories.get((None, context), ""), ()),
        ):
            if bot in self._bots or (bot is None and not situation.wanted):
                opinions = {CORRECTED: {bot or NOBODY: 1.0}, **guess.opinions}
                return Prediction(
                    bot,
                    CORRECTED,
                    {bot: 1.0} if bot else {},
                    float(not bot),
                    opinions=opinions,
                    lessons=lessons,
                )
        return guess


def read_stories(stories: Sequence[Story], keys: dict[str, str], source: str) -> Stories:
    """`keys` has each bot's key by each of its names. `source` names the file, for errors."""
    answers: Stories = {}
    for number, story in enumerate(stories):
        try:
            for context, bot in _answers(story, keys):
                if answers.setdefault((story.workspace, context), bot) != bot:
                    raise ValueError("an earlier line gives the same words to another bot. Remove one")
        except ValueError as error:
            raise OperatorError(fault(source, ("learning", "stories", number), str(error))) from error
    return answers


def _answers(story: Story, keys: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    """The context of each of the person's lines, and who answers it."""
    floor, question, waiting = None, "", None
    for line in story.lines:
        name, _, text = line.partition(":")
        if normal(name) == PERSON:
            if not text.strip():
                raise ValueError(f'give the person some words, such as "{PERSON}: hello"')
            if waiting:
                yield waiting, None
            waiting = Situation(text.strip(), floor=floor, question=question).context
        elif bot := keys.get(normal(name)):
            if waiting:
                yield waiting, bot
            floor, question, waiting = bot, closing_question(text.strip()), None
        else:
            raise ValueError(
                f"a line starts with a speaker and a colon, and {name[:40]!r} is no speaker. "
                + suggest(name, [PERSON, *dict.fromkeys(keys.values())])
            )
    if waiting:
        yield waiting, None
