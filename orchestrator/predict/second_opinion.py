"""Asks a language model about the few messages on which the predictor is in doubt."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from orchestrator.turns.prediction import Prediction, Silence, Situation
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import NOBODY

SECOND_OPINION = "second-opinion"

Outcome = Literal["sure", "skipped", "agreed", "overruled", "failed"]
SENT: tuple[Outcome, ...] = ("agreed", "overruled", "failed")

_CANDIDATES = 3
_EXAMPLES = 3
_CHARACTERS = 1000
_AT_ONCE = 8
_FAILURES_TO_REST = 3
_REST_SECONDS = 30

_NOBODY = "None of them: it is talk between people, or asks for something that none of these bots does."
_OVERRULED = Silence(SECOND_OPINION, "the predictor was in doubt, and the second opinion was silence")


class SecondOpinion:
    def __init__(
        self,
        pick: Callable[[str, Sequence[str]], int | None],
        profiles: Sequence[Profile],
        *,
        threshold: float,
        margin: float,
    ) -> None:
        """`pick` gives the index of the right answer to a question, or None if it cannot."""
        self._pick = pick
        self._bots = {profile.key: profile for profile in profiles}
        self._threshold = threshold
        self._margin = margin
        self._under_way = 0
        self._failures = 0
        self._rests_until = 0.0
        self.outcomes: Counter[Outcome] = Counter()
        """Of every message that was left to the predictor."""

    def advise(self, situation: Situation, prediction: Prediction) -> Prediction:
        scores = prediction.scores
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
        if not self._in_doubt(situation, prediction, ranked):
            self.outcomes["sure"] += 1
            return prediction
        if self._under_way >= _AT_ONCE or time.monotonic() < self._rests_until:
            self.outcomes["skipped"] += 1
            return prediction
        if (index := self._ask(situation, ranked)) is None:
            self.outcomes["failed"] += 1
            return prediction
        bot = [*ranked, None][index]
        opinions = {
            prediction.policy: {**scores, NOBODY: prediction.silence},
            **prediction.opinions,
            SECOND_OPINION: {bot or NOBODY: 1.0},
        }
        self.outcomes["agreed" if bot == prediction.bot else "overruled"] += 1
        if bot == prediction.bot:
            return replace(prediction, unsure=False, opinions=opinions)
        cleared = prediction.for_nobody(None if bot else _OVERRULED)
        return replace(cleared, bot=bot, policy=SECOND_OPINION, opinions=opinions)

    def summary(self) -> str:
        total, sent = self.outcomes.total(), sum(self.outcomes[outcome] for outcome in SENT)
        return (
            f"{sent:,} of {total:,} predicted messages ({sent / (total or 1):.1%}) were sent for a second "
            f"opinion: {', '.join(f'{self.outcomes[outcome]:,} {outcome}' for outcome in SENT)}"
        )

    def _in_doubt(self, situation: Situation, prediction: Prediction, ranked: list[str]) -> bool:
        """About whether a bot is wanted, or about which. Several requests in one message are no doubt."""
        if not ranked or prediction.also or self._bots[ranked[0]].addressed_only:
            return False
        if not situation.wanted and abs(1 - prediction.silence - self._threshold) < self._margin:
            return prediction.silence > 0
        best, second, *_ = [*(prediction.scores[bot] for bot in ranked), 0.0]
        return prediction.bot is not None and best - second < self._margin

    def _ask(self, situation: Situation, bots: list[str]) -> int | None:
        """A model that keeps failing is left alone for a while, so that nobody waits out its deadline."""
        self._under_way += 1
        try:
            index = self._pick(self._question(situation), [*map(self._describe, bots), _NOBODY])
        finally:
            self._under_way -= 1
        self._failures = self._failures + 1 if index is None else 0
        if self._failures >= _FAILURES_TO_REST:
            self._rests_until = time.monotonic() + _REST_SECONDS
        return index

    def _question(self, situation: Situation) -> str:
        """It holds nobody else's messages, and no person's name."""
        lines = ["People and bots share a channel. A bot should answer only a request that it can serve."]
        last = next((old for old in reversed(situation.history) if old.bot), None)
        if last and last.bot == situation.floor and last.bot in self._bots:
            lines += [f"Person: {_line(last.text)}", f"{self._bots[last.bot].name}: {_line(last.reply)}"]
        lines += [f"Person: {_line(situation.text)}", "", "Who should answer the person's last message?"]
        return "\n".join(lines)

    def _describe(self, key: str) -> str:
        bot = self._bots[key]
        lines = [
            f"{bot.name}: {bot.description}",
            *(f'For example: "{_line(text)}"' for text in bot.examples[:_EXAMPLES]),
            *(f'But not: "{_line(text)}"' for text in bot.counter_examples[:_EXAMPLES]),
        ]
        return "\n   ".join(lines)


def _line(text: str) -> str:
    return " ".join(text[:_CHARACTERS].split())
