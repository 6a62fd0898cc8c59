"""What was decided about a person's message, and why."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast

from bots import Interjection
from bots.content import Content, joined
from orchestrator.turns import answers
from orchestrator.turns.built_ins import is_built_in
from orchestrator.turns.conversation import Deferred
from orchestrator.turns.expecting import CONTINUATION
from orchestrator.turns.ignoring import IGNORED
from orchestrator.turns.messages import Message
from orchestrator.turns.prediction import Prediction, Request
from orchestrator.turns.quoting import QUOTE
from orchestrator.turns.rules import Ruling

Settlement = Literal[
    "start_over", "cancel", "what_can_you_do", "change_topic", "get_a_person",  # the built-in interjections
    "aside", "last_word",  # any other with a fixed reply, after which the task resumes or ends
    "go_on", "end", "dismiss",  # answers to the hub's own questions
    "offer",  # the person is asked before the bot is
]  # fmt: skip

_CANDIDATES = 3


@dataclass(frozen=True)
class Decision:
    message: Message
    text: str
    """What the bot is to be given."""
    ruling: Ruling
    prediction: Prediction
    addressed: tuple[str, ...] = ()
    to_person: bool = False
    wanted: bool = False
    alone: bool = True
    probe: str | None = None
    answer: answers.Answer | None = None
    """What the message says to a question of the hub's."""
    context: str = ""
    point: tuple[str | None, str] = (None, "")
    """Of the dialogue: the floor, and the digest of its open question."""
    interjections: tuple[Interjection, ...] = ()
    """The one that the message is, then the branches taken in it."""
    joinable: bool = True
    """Lines that were typed in the same breath may share its turn."""
    asks_first: bool = False
    accepted: Content | None = None
    """The earlier message whose request this one lets through. Its files and quotes go along."""

    @property
    def content(self) -> Content:
        content = self.message.content
        if self.accepted:
            content = replace(joined([self.accepted, content]), chosen=None)
        return content if content.text == self.text else replace(content, text=self.text)

    @property
    def interjection(self) -> str | None:
        return ".".join([each.name for each in self.interjections]) or None

    @cached_property
    def settlement(self) -> Settlement | None:
        """How the hub answers it, if it is no probe and needs no call to a bot."""
        if self.asks_first:
            return "offer"
        if self.answer:
            return None if self.answer == "accept" else self.answer
        if not self.interjections or (last := self.interjections[-1]).handler or last.hand_to:
            return None
        if is_built_in(last):
            return cast(Settlement, last.name)
        return "last_word" if last.then == "end" else "aside"

    @property
    def offer(self) -> Deferred | None:
        """What is kept while the person is asked."""
        if not self.asks_first or self.bot is None:
            return None
        return Deferred(self.message.id, Request(self.bot, self.text), offered=True, whole=True)

    @property
    def ignored(self) -> bool:
        """It was not read further, and leaves the conversation as it was."""
        return self.ruling.rule == IGNORED and not self.prediction.policy

    @property
    def beside_the_task(self) -> bool:
        """The hub answers it in the bot's name, and the predictor's history stays as it was."""
        return bool(self.probe) or self.settlement not in (None, "dismiss", "offer")

    @property
    def sole_bot(self) -> str | None:
        """The bot, if this is a plain turn for exactly one, to which further lines can be joined."""
        special = (
            self.probe or self.interjections or self.settlement or self.message.content.chosen is not None
        )
        obliged = self.ruling.bots("obligation")
        return obliged[0] if len(obliged) == 1 and self.joinable and not special else None

    @property
    def off_topic(self) -> bool:
        """Should its one bot decline it, it is answered as an off-topic probe."""
        return self.wanted and self.prediction.off_topic and not self.addressed[1:]

    @property
    def candidates(self) -> list[str]:
        """The other bots between which the predictor could not choose, likeliest first."""
        if not self.prediction.unsure or self.addressed:
            return []
        scores = self.prediction.scores
        ranked = sorted(scores, key=lambda bot: -scores[bot])[:_CANDIDATES]
        return [bot for bot in ranked if bot != self.bot and scores[bot] >= scores[ranked[0]] / 2]

    @property
    def fits_no_bot(self) -> bool:
        """It was said to the hub, which should say who can help with what."""
        return self.wanted and not self.probe and self.bot is None and self.prediction.bot is None

    @cached_property
    def bot(self) -> str | None:
        """Who gets the first turn. Of several that are merely permitted, the likeliest."""
        if obliged := self.ruling.bots("obligation"):
            return obliged[0]
        scores = self.prediction.scores
        return max(self.ruling.bots("permission"), key=lambda bot: scores.get(bot, 0.0), default=None)

    @property
    def reason(self) -> str:
        if self.ignored:
            return f"{self.ruling.reason} (rule {IGNORED})"
        scores = [*self.prediction.scores.items(), ("silence", self.prediction.silence)]
        best = sorted([pair for pair in scores if pair[1] >= 0.01], key=lambda pair: -pair[1])[:3]
        details = [f"probe {self.probe}"] if self.probe else [f"{who} {score:.2f}" for who, score in best]
        if self.prediction.also and not self.probe:
            details.insert(0, f"the first of {len(self.prediction.also) + 1} requests")
        if self.prediction.policy == QUOTE:
            details.insert(0, "by what it quotes")
        if self.answer:
            details = [f"answer {self.answer}"]
        elif self.interjection:
            details = [f"interjection {self.interjection}"]
        elif self.prediction.policy == CONTINUATION and not self.probe:
            details = ["it continues a request"]
        elif self.fits_no_bot and not self.prediction.withheld:
            details = ["it fits no bot"]
        return f"{self.ruling.reason} (rule {self.ruling.rule}; {', '.join(details)})"
