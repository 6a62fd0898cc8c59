"""Keeps a bot from messages that are like its counter-examples, whichever model predicts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.predict.encoder import MAX_CHARACTERS, Encoder
from orchestrator.predict.likeness import Likeness
from orchestrator.turns.courtesies import is_optional
from orchestrator.turns.prediction import Prediction, Predictor, Silence, Situation
from orchestrator.turns.roster import Profile

_ALIKE = 0.45
_SAME_SUBJECT = 0.5
_NEGATION = re.compile(r"\b(?:not|no|never|nobody|dont|avoid|hold off)\b|n['’]t\b", re.IGNORECASE)


class CounterExamples:
    """A message is ruled out if it is like a counter-example, and more so than like what the bot is for."""

    def __init__(self, predictor: Predictor, profiles: Sequence[Profile], encoder: Encoder) -> None:
        self._predictor = predictor
        self._bots = {bot.key: bot for bot in profiles}
        self._purposes = {bot.key: (bot.description, *bot.examples) for bot in profiles}
        self._likeness = Likeness(encoder, ())
        self._likeness.study(self._purposes.values())
        # To an encoder, "do not deploy" is much the same as "deploy". So it stands only for other negations.
        self._against_negated = {bot.key: bot.counter_examples for bot in profiles}
        self._against_plain = {
            bot.key: tuple(text for text in bot.counter_examples if not self._negates(text, bot.key))
            for bot in profiles
        }
        self._likeness.study([*self._against_negated.values(), *self._against_plain.values()])

    def predict(self, situation: Situation) -> Prediction:
        guess, text = self._predictor.predict(situation), situation.text
        if also := guess.also:
            also = tuple(each for each in also if not self._rules_out(each.text, each.bot))
            guess = replace(guess, also=also)
        if guess.runner_up and self._rules_out(text, guess.runner_up):
            guess = replace(guess, runner_up=None)
        bot = guess.bot or guess.likeliest  # a lower threshold, or a second opinion, may yet name it
        mid_task = bot == situation.floor and situation.question and not is_optional(situation.question)
        if bot is None or mid_task or not self._rules_out(text, bot):
            return guess
        if guess.bot and (other := self._taker(text, guess)):
            scores = {**guess.scores, bot: 0.0, other: guess.scores[other] + guess.scores[bot]}
            also = tuple(each for each in also if each.bot != other)
            return replace(guess, bot=other, scores=scores, unsure=False, runner_up=None, also=also)
        reason = f"it is like one of {self._bots[bot].name}'s counter-examples"
        return guess.for_nobody(Silence("counter-example", reason))

    def _rules_out(self, text: str, bot: str) -> bool:
        if not self._against_negated[bot]:
            return False
        negated = _NEGATION.search(text, endpos=MAX_CHARACTERS)
        against = (self._against_negated if negated else self._against_plain)[bot]
        likeness = self._likeness.to_examples(text, against) if against else 0.0
        return likeness >= _ALIKE and likeness > self._fit(text, bot)

    def _taker(self, text: str, guess: Prediction) -> str | None:
        """The next likeliest bot, if the message is like what that one is for."""
        others = [bot for bot in guess.scores if bot != guess.bot]
        bot = max(others, key=guess.scores.__getitem__, default=None)
        return (
            bot if bot and self._fit(text, bot) >= _SAME_SUBJECT and not self._rules_out(text, bot) else None
        )

    def _negates(self, text: str, bot: str) -> bool:
        return bool(_NEGATION.search(text)) and self._fit(text, bot) >= _SAME_SUBJECT

    def _fit(self, text: str, bot: str) -> float:
        return self._likeness.to_examples(text, self._purposes[bot])
