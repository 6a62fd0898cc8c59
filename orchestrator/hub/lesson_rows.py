"""Makes lessons of what the log holds on a message."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from orchestrator.config.config import Config
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.predict.learned.settings import PolicyName
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.store.lessons import Evidence
from orchestrator.store.message_queries import Found
from orchestrator.turns.addressing import Addresser, own_words
from orchestrator.turns.prediction import CORRECTED, TAUGHT, Situation
from orchestrator.turns.rules import NOBODY
from orchestrator.turns.scripts import composed

_UNKNOWN_QUESTION = "?"


def policy_scores(decision: Found) -> Mapping[str, float]:
    """What the policy thought before any lesson."""
    opinions = {name: scores for name, scores in decision.opinions.items() if name not in (CORRECTED, TAUGHT)}
    plain = {**decision.scores, NOBODY: decision.silence or 0.0}
    return opinions.get(decision.policy) or next(iter(opinions.values()), plain)


class LessonMaker:
    def __init__(self, config: Config) -> None:
        self._addresser = Addresser(config.profiles)
        self._bots = list(config.members)

    def lessons(self, found: Evidence) -> list[Lesson]:
        """An admin's word is the only one on its message. With no word at all, the decision stands."""
        standing, decision = self._standing(found), found.decision
        if row := found.correction:
            return [
                replace(standing, source="correction", by=row.by, at=row.at, bot=row.bot, context=row.context)
            ]
        if decision.probe or decision.interjection:
            return []
        if found.feedback:
            # All of Discord's direct conversations have the same empty workspace, and are strangers'.
            return [
                replace(standing, source=row.kind, by=row.by, at=row.at, bot=row.bot, right=row.good)
                for row in found.feedback
                if row.workspace and not decision.addressed
            ]
        # What a rule or a lesson decided is left out, or a lesson would outlive its removal.
        agreed = decision.policy in get_args(PolicyName) and favourite(standing.scores) == decision.bot
        return [standing] if agreed and not decision.addressed else []

    def _standing(self, found: Evidence) -> Lesson:
        message, decision = found.message, found.decision
        words = self._addresser.parse(message.text).text if decision.addressed else message.text
        text, scores = composed(own_words(words)), policy_scores(decision)
        floor, question = decision.floor, decision.question
        if question is None:
            floor, question = self._point_of(text, decision)
        edited = (message.edited_at or 0) > decision.at
        return Lesson(
            message.key,
            message.workspace,
            "standing",
            message.author_id,
            message.at,
            decision.bot,
            right=True,
            text="" if edited else text[:MAX_CHARACTERS],
            scores=scores,
            floor=floor,
            question=question,
            wanted=bool(decision.addressed or message.to_hub or message.direct),
        )

    def _point_of(self, text: str, decision: Found) -> tuple[str | None, str]:
        """The floor and question of a decision from before revision 0008, as far as its hash shows them."""
        for floor in (None, *self._bots):
            if Situation(text, floor=floor).context == decision.context:
                return floor, ""
        return decision.bot, _UNKNOWN_QUESTION


def favourite(scores: Mapping[str, float]) -> str | None:
    bots = scores.keys() - {NOBODY}
    return None if scores.get(NOBODY, 0.0) > 0.5 else max(bots, key=scores.__getitem__, default=None)
