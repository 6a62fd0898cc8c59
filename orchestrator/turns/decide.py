"""Decides who answers a person's message. Live traffic and replay both come through here."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from bots import Interjection
from orchestrator.turns import answers
from orchestrator.turns.addressing import Addresser, Addressing, own_words, says_name, without_mentions
from orchestrator.turns.built_ins import CHANGE_TOPIC, START_OVER
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decision import Decision
from orchestrator.turns.expecting import Expecter, nobody, still_asking
from orchestrator.turns.gate import Controls
from orchestrator.turns.interjections import Chooser, find_interjection
from orchestrator.turns.messages import HUB, Author, Line, Message
from orchestrator.turns.prediction import CORRECTED, Prediction, Predictor, Recogniser, Situation
from orchestrator.turns.probes import COOL_DOWN, Standing
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import PERSON, Rules, Ruling, Utterance
from orchestrator.turns.scripts import composed
from orchestrator.turns.transitions import Resumed, ThreadOpened, advance

_UNSTEERED = Controls()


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

    def resume(
        self, stored: Conversation | None, now: float | None, new_id: str, thread_under: Message | None = None
    ) -> Conversation:
        """A stored conversation as it stands now, or in a new thread under one of its messages."""
        event = Resumed(now, new_id, self._bots, self._floor_seconds, self._conversation_seconds)
        conversation = advance(stored or Conversation(""), event)
        if thread_under and (thread_under.author.role == "person" or thread_under.author.id in self._bots):
            return advance(conversation, ThreadOpened(thread_under, now, new_id))
        return conversation

    def under(self, rules: Rules) -> Self:
        decider = copy.copy(self)
        decider.rules = rules
        return decider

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
        typed, open_to_bots = message.content.chosen is None, wanted or not to_person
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
            ruling = self.rules.silence(COOL_DOWN, "probes get silence for now", conversation.state)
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
        decision = Decision(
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
        return self._for_self_hosted(decision) if self._accounts else decision

    def _for_self_hosted(self, decision: Decision) -> Decision:
        """Such a bot answers only the message that it reads, so no request can be kept for it."""
        own = self._accounts.values()
        also = tuple(request for request in decision.prediction.also if request.bot not in own)
        return replace(
            decision, prediction=replace(decision.prediction, also=also), relayed=decision.bot not in own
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

    def after_turn(self, conversation: Conversation, bot: str, hand_off: str | None) -> Ruling:
        """Put a bot's turn through the rules, which say whether another bot may follow it."""
        receivers = (hand_off,) if hand_off in self._bots else ()
        return self._apply(conversation, bot, receivers, PERSON, frozenset())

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
