"""Decides who answers a person's message. Live traffic and replay both come through here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.turns import answers
from orchestrator.turns.addressing import Addresser
from orchestrator.turns.conversation import Conversation, Room, elapsed
from orchestrator.turns.messages import HUB, Author, Message
from orchestrator.turns.prediction import Exchange, Prediction, Predictor, Recogniser, Situation
from orchestrator.turns.probes import Colour, Count, Standing
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import PERSON, Rules, Ruling, Utterance


@dataclass(frozen=True, slots=True)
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
    interjection: str | None = None

    @property
    def bot(self) -> str | None:
        """Who gets the first turn. Of several that are merely permitted, the likeliest."""
        if obliged := self.ruling.bots("obligation"):
            return obliged[0]
        scores = self.prediction.scores
        return max(self.ruling.bots("permission"), key=lambda bot: scores.get(bot, 0.0), default=None)

    @property
    def reason(self) -> str:
        scores = [*self.prediction.scores.items(), ("silence", self.prediction.silence)]
        best = sorted((pair for pair in scores if pair[1] >= 0.01), key=lambda pair: -pair[1])[:3]
        details = [f"probe {self.probe}"] if self.probe else [f"{who} {score:.2f}" for who, score in best]
        if self.answer:
            details = [f"answer {self.answer}"]
        return f"{self.ruling.reason} (rule {self.ruling.rule}; {', '.join(details)})"


class Decider:
    def __init__(
        self,
        profiles: Sequence[Profile],
        rules: Rules,
        predictor: Predictor,
        recogniser: Recogniser,
        *,
        fallback: str | None,
        floor_seconds: float,
        conversation_seconds: float,
    ) -> None:
        self._bots = {profile.key for profile in profiles}
        self._addresser = Addresser(profiles)
        self._rules = rules
        self._predictor = predictor
        self._recogniser = recogniser
        self._fallback = fallback
        self._floor_seconds = floor_seconds
        self._conversation_seconds = conversation_seconds

    def resume(self, stored: Conversation | None, now: float | None, new_id: str) -> Conversation:
        """A stored conversation as it stands now, without what has expired or names a removed bot."""
        if stored is None or not stored.id or elapsed(stored.at, now) > self._conversation_seconds:
            return Conversation(new_id, now)
        known = {None, *self._bots}
        if not known.issuperset([stored.floor, stored.partner, *(d.request.bot for d in stored.deferred)]):
            return replace(stored.lapsed(), deferred=())
        return stored.lapsed() if elapsed(stored.answered_at, now) > self._floor_seconds else stored

    def names_bot(self, text: str) -> bool:
        return bool(self._addresser.parse(text).bots)

    def decide(
        self,
        message: Message,
        conversation: Conversation,
        room: Room,
        standing: Standing,
        replied_to: Author | None = None,
    ) -> Decision:
        author = message.author
        named = self._addresser.parse(message.text, room.colleagues(author))
        addressed = named.bots
        to_person = named.colleague or bool(message.people)
        wanted = message.to_hub or message.place.direct
        if replied_to and replied_to.role == "bot":
            wanted |= replied_to.id == HUB and not to_person
            # Replying to a bot's post while naming someone else is showing it to them.
            if replied_to.id in self._bots and not addressed and not to_person:
                addressed = (replied_to.id,)
        elif replied_to and replied_to.id != author.id:
            to_person = True

        situation = Situation(
            text=named.text,
            speaker=author.id,
            at=message.at,
            workspace=message.place.workspace,
            history=tuple(old for old in conversation.history if old.id != message.id),
            floor=conversation.floor,
            question=conversation.question,
            lines=room.before(message),
            alone=not room.others(author, message.at, self._floor_seconds),
            wanted=wanted or bool(addressed),
        )
        probe = self._recogniser.recognise(situation)
        prediction = self._predictor.predict(situation)
        text, answer = named.text, None
        if not probe and not to_person:
            text, answer, prediction = _as_answer(text, conversation, addressed, prediction)

        partner = None if _spoken_to_since(room, author) else conversation.partner
        flags = {
            "probe": bool(probe),
            "alone": situation.alone,
            "wanted": situation.wanted,
            "unsure": prediction.unsure,
        }
        if probe and standing.cooling:
            ruling = self._rules.silence("cool-down", "probes get silence for now", conversation.state)
        else:
            ruling = self._apply(
                replace(conversation, partner=partner),
                PERSON,
                addressed + (PERSON,) * to_person,
                prediction.bot or PERSON,
                frozenset(name for name, raised in flags.items() if raised),
            )
        return Decision(
            message,
            text,
            ruling,
            prediction,
            addressed,
            to_person,
            situation.wanted,
            situation.alone,
            probe,
            answer,
            situation.context,
        )

    def after_turn(
        self, conversation: Conversation, bot: str, hand_off: str | None
    ) -> tuple[Conversation, Ruling]:
        """Put a bot's turn through the rules, which say whether another bot may follow it."""
        receivers = (hand_off,) if hand_off in self._bots else ()
        ruling = self._apply(conversation, bot, receivers, PERSON, frozenset())
        return replace(conversation, state=ruling.state, last_sender=bot), ruling

    def _apply(
        self,
        conversation: Conversation,
        sender: str,
        receivers: tuple[str, ...],
        predicted: str,
        flags: frozenset[str],
    ) -> Ruling:
        single = {
            "sender": sender,
            "last_sender": conversation.last_sender,
            "predicted": predicted,
            "floor": conversation.floor,
            "partner": conversation.partner,
            "fallback": self._fallback,
        }
        variables = {
            name: (who,) for name, who in single.items() if who is not None and who in (*self._bots, PERSON)
        }
        return self._rules.apply(conversation.state, Utterance({**variables, "receivers": receivers}, flags))


def after_message(conversation: Conversation, decision: Decision) -> Conversation:
    """The conversation once the person's message has been decided, and before any bot answers."""
    message = decision.message
    conversation = replace(conversation, at=message.at, state=decision.ruling.state, last_sender=PERSON)
    if decision.bot is None and (decision.to_person or not decision.alone):
        conversation = replace(conversation, partner=None, at_red=False)
    if decision.probe or decision.answer in ("go_on", "end"):
        return conversation
    return conversation.heard(Exchange(message.id, decision.text, message.at, decision.to_person))


def after_probe(
    conversation: Conversation, standing: Standing, bot: str, counter: str, count: Count, colour: Colour
) -> tuple[Conversation, Standing]:
    """Both once a probe has been answered. Probing on after red ends the conversation."""
    standing = standing.answered(counter, count, colour)
    if count.at_red:
        return conversation.closed(), standing.cooled(count.at)
    return conversation.probed(bot, count.at, at_red=colour == "red"), standing


def _as_answer(
    text: str, conversation: Conversation, addressed: tuple[str, ...], prediction: Prediction
) -> tuple[str, answers.Answer | None, Prediction]:
    """Where the hub has a question open and this answers it, the answer stands in for the prediction."""
    answer, bot = None, None
    if conversation.at_red:
        answer, bot = answers.after_red(text), conversation.partner
    elif offer := conversation.offer:
        bot = offer.request.bot
        # "Yes, and I need a train" accepts nothing: it is a request of its own.
        if answers.is_bare(text) or prediction.bot in (None, bot, conversation.floor):
            answer = answers.after_offer(text)
    if answer is None or bot is None or addressed not in ((), (bot,)):
        return text, None, prediction
    if answer == "accept" and (offer := conversation.offer):
        text = offer.request.text if answers.is_bare(text) else f"{offer.request.text}\n{text}"
    return text, answer, Prediction(bot, "answer", {bot: 1.0})


def _spoken_to_since(room: Room, person: Author) -> bool:
    """Whether a colleague has called this person by name since a bot last answered them."""
    name = re.escape(person.name.partition(" ")[0])
    for line in reversed(room.lines):
        if line.to == person.id:
            break
        colleague = line.author.role == "person" and line.author.id != person.id
        if colleague and re.search(rf"(?<!\w){name}(?!\w)", line.text, re.IGNORECASE):
            return True
    return False
