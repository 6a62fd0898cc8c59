"""Decides who answers a person's message. Live traffic and replay both come through here."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from bots import Interjection
from orchestrator.turns import answers
from orchestrator.turns.addressing import Addresser, Addressing, own_words, says_name, without_mentions
from orchestrator.turns.built_ins import CHANGE_TOPIC, START_OVER
from orchestrator.turns.conversation import Asked, Conversation, Room, elapsed
from orchestrator.turns.courtesies import is_greeting
from orchestrator.turns.expecting import CONTINUATION, Expecter, nobody, still_asking
from orchestrator.turns.gate import Controls
from orchestrator.turns.haste import slow_step
from orchestrator.turns.interjections import Chooser, find_interjection
from orchestrator.turns.messages import HUB, Author, Line, Message
from orchestrator.turns.prediction import CORRECTED, Exchange, Prediction, Predictor, Recogniser, Situation
from orchestrator.turns.probes import Colour, Count, Standing
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import PERSON, Rules, Ruling, Utterance
from orchestrator.turns.scripts import composed
from orchestrator.values import value

QUIET_SECONDS = 3600

_QUICKLY_READ_CHARACTERS = 1000
_UNSTEERED = Controls()


@value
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
    interjections: tuple[Interjection, ...] = ()
    """The one that the message is, then the branches taken in it."""

    @property
    def interjection(self) -> str | None:
        return ".".join([each.name for each in self.interjections]) or None

    @property
    def beside_the_task(self) -> bool:
        """The hub answers it in the bot's name, and the predictor's history stays as it was."""
        last = self.interjections[-1] if self.interjections else None
        settled = last is not None and not last.handler and not last.hand_to
        return bool(self.probe) or settled or self.answer in ("go_on", "end")

    @property
    def fits_no_bot(self) -> bool:
        """It was said to the hub, which should say who can help with what."""
        return self.wanted and not self.probe and self.bot is None and self.prediction.bot is None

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
        best = sorted([pair for pair in scores if pair[1] >= 0.01], key=lambda pair: -pair[1])[:3]
        details = [f"probe {self.probe}"] if self.probe else [f"{who} {score:.2f}" for who, score in best]
        if self.prediction.also and not self.probe:
            details.insert(0, f"the first of {len(self.prediction.also) + 1} requests")
        if self.answer:
            details = [f"answer {self.answer}"]
        elif self.interjection:
            details = [f"interjection {self.interjection}"]
        elif self.prediction.policy == CONTINUATION and not self.probe:
            details = ["it continues a request"]
        elif self.fits_no_bot:
            details = ["it fits no bot"]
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
        self._bots = {profile.key: profile for profile in profiles}
        self._participants = frozenset((*self._bots, PERSON))
        self._accounts = {account: profile.key for profile in profiles for account in profile.accounts}
        self._addresser = Addresser(profiles)
        self.rules = rules
        self._predictor = predictor
        self._expecter = Expecter(predictor, profiles, fallback)
        self._recogniser = recogniser
        self._chooser = recogniser if isinstance(recogniser, Chooser) else None
        self._fallback = fallback
        self._floor_seconds = floor_seconds
        self._conversation_seconds = conversation_seconds

    def resume(self, stored: Conversation | None, now: float | None, new_id: str) -> Conversation:
        """A stored conversation as it stands now, without what has expired or names a removed bot."""
        if stored is None or not stored.id or elapsed(stored.at, now) > self._conversation_seconds:
            return Conversation(new_id, now)
        if elapsed(stored.quiet_since, now) > QUIET_SECONDS:
            stored = replace(stored, quiet_since=None)
        mentioned = {stored.floor, stored.partner, stored.suspended and stored.suspended.bot}
        mentioned.update([deferred.request.bot for deferred in stored.deferred])
        mentioned.add(stored.asked and stored.asked.bot)
        if not mentioned - {None} <= self._bots.keys():
            return replace(stored.lapsed(), deferred=())
        if elapsed(stored.answered_at, now) > self._floor_seconds:
            return replace(stored.lapsed(), asked=stored.asked)
        return stored

    def under(self, rules: Rules) -> Self:
        decider = copy.copy(self)
        decider.rules = rules
        return decider

    def names_bot(self, text: str) -> bool:
        return bool(self._addresser.parse(text).bots)

    def decide(
        self,
        message: Message,
        conversation: Conversation,
        room: Room,
        standing: Standing,
        replied_to: Author | None = None,
        controls: Controls = _UNSTEERED,
        chooser: Chooser | None = None,
    ) -> Decision:
        """`chooser` picks interjections in place of the recogniser."""
        if len(message.text) > _QUICKLY_READ_CHARACTERS:
            slow_step()
        author = message.author
        named = self._addresser.parse(message.text, room.colleagues(author))
        text, addressed, to_person, wanted = self._receivers(message, named, replied_to)
        situation = Situation(
            text=composed(own_words(text)),
            speaker=author.id,
            at=message.at,
            workspace=message.place.workspace,
            history=conversation.without(message.id),
            floor=conversation.floor,
            question=composed(conversation.question),
            lines=room.before(message),
            alone=not room.others(author, message.at, self._floor_seconds),
            wanted=wanted,
        )
        if conversation.partner and _spoken_to_since(situation.lines, author):
            conversation = replace(conversation, partner=None)
        typed, open_to_bots = message.chosen is None, wanted or not to_person
        probe = self._recogniser.recognise(situation) if typed else None
        prediction = self._predictor.predict(situation)
        guessed = typed and not probe and not addressed and open_to_bots and prediction.policy != CORRECTED
        working = still_asking(message, conversation, room)
        if guessed and named.in_passing and not wanted and not conversation.mid_task:
            prediction = replace(nobody(prediction), scores={}, silence=1.0)
        elif guessed and working and not _spoken_to_since(situation.lines, author):
            prediction = self._expecter.while_asking(working, situation, prediction)
        elif guessed and conversation.question and not conversation.mid_task:
            prediction = self._expecter.after_offer(situation, prediction)
        prediction = self._steered(prediction, situation, controls)
        answer, interjections = None, tuple[Interjection, ...]()
        if typed and not probe and not to_person:
            text, answer, prediction = _as_answer(text, conversation, addressed, prediction)
        if typed and open_to_bots and not probe and not answer:
            interjections, prediction = self._interject(
                situation, conversation, addressed, prediction, chooser
            )
        held_back = controls.paused or controls.pin or conversation.quiet_since is not None
        if guessed and wanted and not (answer or interjections or held_back or prediction.bot == working):
            prediction = self._expecter.for_the_hub(situation, prediction)

        flags = {
            "probe": bool(probe),
            "alone": situation.alone,
            "wanted": wanted,
            "unsure": prediction.unsure,
        }
        if probe and standing.cooling:
            ruling = self.rules.silence("cool-down", "probes get silence for now", conversation.state)
        elif controls.mode == "mentions" and not wanted:
            ruling = self.rules.silence("mentions", "bots answer only mentions here", conversation.state)
        elif conversation.quiet_since is not None and not wanted and START_OVER not in interjections:
            ruling = self.rules.silence("quiet", "the person has asked for a human being", conversation.state)
        else:
            ruling = self._apply(
                conversation,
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
            addressed=addressed,
            to_person=to_person,
            wanted=wanted,
            alone=situation.alone,
            probe=probe,
            answer=answer,
            context=situation.context,
            interjections=interjections,
        )

    def _receivers(
        self, message: Message, named: Addressing, replied_to: Author | None
    ) -> tuple[str, tuple[str, ...], bool, bool]:
        """The text without names, the bots addressed, whether a colleague is, and whether a bot is wanted."""
        by_account = [self._accounts[who] for who in message.people if who in self._accounts]
        addressed = tuple(dict.fromkeys([*named.bots, *by_account]))
        to_person = (named.colleague and not by_account) or len(message.people) > len(by_account)
        wanted = message.to_hub or message.place.direct
        if replied_to and replied_to.role == "bot":
            wanted |= replied_to.id == HUB and not to_person
            # Replying to a bot's post while naming someone else is showing it to them.
            if replied_to.id in self._bots and not addressed and not to_person:
                addressed = (replied_to.id,)
        elif replied_to and replied_to.id != message.author.id:
            to_person = True
        text = named.text if named.bots else without_mentions(named.text, len(by_account))
        return text, addressed, to_person, wanted or bool(addressed)

    def _steered(self, prediction: Prediction, situation: Situation, controls: Controls) -> Prediction:
        if controls.pin in self._bots:
            return Prediction(controls.pin, "pin", {controls.pin: 1.0}, off_topic=prediction.off_topic)
        if controls.threshold is None or situation.wanted:
            return prediction
        if 1 - prediction.silence < controls.threshold:
            return nobody(prediction)
        return replace(prediction, bot=prediction.bot or _likeliest(prediction))

    def _interject(
        self,
        situation: Situation,
        conversation: Conversation,
        addressed: tuple[str, ...],
        prediction: Prediction,
        chooser: Chooser | None,
    ) -> tuple[tuple[Interjection, ...], Prediction]:
        """Only someone who is talking to the bots can interject. The result stands in for the prediction."""
        chooser = chooser or self._chooser
        bot = addressed[0] if addressed else conversation.partner or prediction.bot
        if bot is None and (situation.alone or conversation.quiet_since is not None):
            bot = self._fallback or _likeliest(prediction)
        if chooser is None or bot is None or len(addressed) > 1:
            return (), prediction
        options = [  # the addressed bot answers, so its turn is not given away
            each
            for each in self._bots[bot].interjections
            if each.hand_to is None or (each.hand_to != bot and not addressed)
        ]
        found = find_interjection(chooser, situation, conversation, options)
        if not found:
            return (), prediction
        if found[0] is CHANGE_TOPIC and not addressed:  # the second question is "to what?"
            afresh = self._predictor.predict(replace(situation, history=(), floor=None, question=""))
            if afresh.bot not in (None, bot, self._fallback) and not afresh.off_topic and not afresh.unsure:
                return (), afresh
        bot = bot if addressed else found[-1].hand_to or bot
        return found, Prediction(bot, "interjection", {bot: 1.0})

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
        variables: dict[str, tuple[str, ...]] = {
            name: (who,) for name, who in single.items() if who and who in self._participants
        }
        variables["receivers"] = receivers
        return self.rules.apply(conversation.state, Utterance(variables, flags))


def after_message(conversation: Conversation, decision: Decision) -> Conversation:
    """The conversation once the person's message has been decided, and before any bot answers."""
    message = decision.message
    conversation = replace(conversation, at=message.at, state=decision.ruling.state, last_sender=PERSON)
    if (decision.to_person or not decision.alone) and decision.bot is None:
        conversation = replace(conversation, partner=None, at_red=False)
    if decision.beside_the_task:
        return replace(conversation, asked=None)
    if (bot := decision.bot) and not is_greeting(decision.text):
        old = conversation.asked
        unanswered = old if old and not old.answered and decision.prediction.policy == CONTINUATION else None
        conversation = replace(conversation, asked=unanswered or Asked(bot, message.at))
    return conversation.heard(Exchange(message.id, decision.text, message.at, decision.to_person))


def after_probe(
    conversation: Conversation, standing: Standing, bot: str, counter: str, count: Count, colour: Colour
) -> tuple[Conversation, Standing]:
    """Both once a probe has been answered. Probing on after red ends the conversation."""
    standing = standing.answered(counter, count, colour)
    if count.at_red:
        return conversation.closed(), standing.cooled(count.at)
    return conversation.probed(bot, count.at, at_red=colour == "red"), standing


def _likeliest(prediction: Prediction) -> str | None:
    return max(prediction.scores, key=prediction.scores.__getitem__, default=None)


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
        # Nor does "yes, more detail please", where the floor has made an offer of its own.
        unclaimed = (None, bot) if conversation.question else (None, bot, conversation.floor)
        if answers.is_bare(text) or prediction.bot in unclaimed:
            answer = answers.after_offer(text)
    if answer is None or bot is None or addressed not in ((), (bot,)):
        return text, None, prediction
    if answer == "accept" and (offer := conversation.offer):
        text = offer.request.text if answers.is_bare(text) else f"{offer.request.text}\n{text}"
    return text, answer, Prediction(bot, "answer", {bot: 1.0})


def _spoken_to_since(lines: Sequence[Line], person: Author) -> bool:
    """Whether a colleague has called this person by name since a bot last answered them."""
    name = person.name.partition(" ")[0]
    for line in reversed(lines):
        if line.to == person.id:
            break
        colleague = line.author.role == "person" and line.author.id != person.id
        if colleague and says_name(line.text, name):
            return True
    return False
