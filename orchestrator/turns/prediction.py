"""What the decision code asks of a predictor. It cannot overturn a rule."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Protocol

from orchestrator.turns.messages import Line
from orchestrator.turns.scripts import composed

_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Exchange:
    """One of a person's earlier messages, and the answer if it got one. Probes are left out."""

    id: str
    text: str
    at: float | None
    to_person: bool = False
    """It named or replied to a colleague."""
    bot: str | None = None
    reply: str = ""
    replied_at: float | None = None
    earlier: tuple[tuple[str, str], ...] = ()
    """Where several bots answered, the others and their replies."""
    confided: str = ""
    """The whole of a reply that was partly or wholly private, for its own bot's history alone."""

    def reply_of(self, bot: str) -> str | None:
        return self.confided or self.reply if bot == self.bot else dict(self.earlier).get(bot)

    def with_reply(self, bot: str, reply: str, at: float | None, confided: str = "") -> "Exchange":
        earlier = (*self.earlier, (self.bot, self.reply)) if self.bot and self.bot != bot else self.earlier
        return Exchange(self.id, self.text, self.at, self.to_person, bot, reply, at, earlier, confided)


@dataclass(frozen=True, slots=True)
class Situation:
    """A person's message with everything known before it."""

    text: str
    """Without the names by which it addressed bots."""
    speaker: str = ""
    at: float | None = None
    workspace: str = ""
    history: tuple[Exchange, ...] = ()
    """This person's latest messages in this conversation, oldest first."""
    floor: str | None = None
    """The bot that last answered this person, until that lapses."""
    question: str = ""
    """What that bot is waiting to hear from this person, if anything."""
    lines: tuple[Line, ...] = ()
    """The latest messages here from anyone, oldest first."""
    alone: bool = True
    """No other person has spoken here lately."""
    wanted: bool = False
    """A bot is certainly wanted: the message is direct, or addresses a bot or the hub."""

    @property
    def context(self) -> str:
        """Names these words in this state of the dialogue, so that a correction applies to both at once."""
        if not self.text:  # a bare quotation or mention, which says nothing to recognise it by
            return ""
        texts = map(composed, (self.text, self.question))
        words = [_WORD.findall(text.casefold()) or text.split() for text in texts]
        return blake2b(repr((words, self.floor)).encode(), digest_size=12).hexdigest()

    @property
    def question_digest(self) -> str:
        """Tells open questions apart without keeping their words. Empty if there is none."""
        return self.question and Situation(self.question).context


CORRECTED = "memory"
"""The policy of a prediction that repeats what an operator or an example has said."""

TAUGHT = "lessons"
"""Among the opinions, the deciding policy's own once lessons have moved it."""

Opinions = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, slots=True)
class Request:
    """The part of a message that is meant for one bot."""

    bot: str
    text: str


@dataclass(frozen=True, slots=True)
class Silence:
    """A particular cause for which nobody answers, as it is stored with the decision."""

    rule: str
    reason: str


@dataclass(frozen=True, slots=True)
class Prediction:
    bot: str | None
    """The bot expected to answer, or None for silence. A predictor names one if a bot is certainly wanted."""
    policy: str = ""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Probabilities by bot. With `silence` they add up to one."""
    silence: float = 0.0
    unsure: bool = False
    """A bot is wanted, but `bot` is little likelier than the next."""
    runner_up: str | None = None
    """A plausible second choice, should `bot` decline."""
    also: tuple[Request, ...] = ()
    """Further requests in the same message, for other bots."""
    off_topic: bool = False
    """The text plainly belongs to no bot's subject."""
    opinions: Opinions = field(default_factory=dict)
    """Where several policies were asked, each one's probabilities. Silence has the key "nobody"."""
    lessons: tuple[str, ...] = ()
    """The keys of the messages whose corrections or feedback weighed most."""
    withheld: Silence | None = None
    """Why the bot that the scores favour is not named."""

    @property
    def likeliest(self) -> str | None:
        return max(self.scores, key=self.scores.__getitem__, default=None)

    def for_nobody(self, cause: Silence | None = None) -> "Prediction":
        return replace(self, bot=None, unsure=False, runner_up=None, also=(), withheld=cause)


class Predictor(Protocol):
    """The hub calls it on its event loop and from threads. It must `offload` whatever is slow."""

    def predict(self, situation: Situation) -> Prediction: ...


class Adviser(Protocol):
    def advise(self, situation: Situation, prediction: Prediction) -> Prediction:
        """The prediction after a second opinion, if it needs one. Asked at most once for a decision."""


class Recogniser(Protocol):
    def recognise(self, situation: Situation) -> str | None:
        """The kind of probe that the message is, or None."""
