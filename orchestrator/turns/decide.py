"""Decides who answers a person's message. Live traffic and replay both come through here."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from bots import Interjection
from orchestrator.turns.addressing import own_words
from orchestrator.turns.built_ins import CHANGE_TOPIC, START_OVER
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decision import Decision
from orchestrator.turns.expecting import Expecter, spoken_to_since, still_asking
from orchestrator.turns.gate import Controls
from orchestrator.turns.hub_questions import find_answer
from orchestrator.turns.ignoring import Ignored
from orchestrator.turns.interjections import Chooser, find_interjection
from orchestrator.turns.messages import Author, Message
from orchestrator.turns.prediction import (
    CORRECTED,
    Adviser,
    Prediction,
    Predictor,
    Recogniser,
    Silence,
    Situation,
)
from orchestrator.turns.probes import Standing
from orchestrator.turns.quoting import QUOTE, by_quote
from orchestrator.turns.receivers import ReceiverFinder, Receivers
from orchestrator.turns.restraints import COOLING, QUIET, Restraints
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
        ignored: Mapping[str, Ignored] | None = None,
        step_back: bool = True,
    ) -> None:
        self._bots = {profile.key: profile for profile in profiles}
        self._participants = frozenset((*self._bots, PERSON))
        self._finder = ReceiverFinder(profiles)
        self._restraints = Restraints(profiles, self._finder, predictor, ignored or {}, step_back=step_back)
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

    def predict(self, situation: Situation) -> Prediction:
        """The predictor's opinion alone, before any rule."""
        return self._predictor.predict(situation)

    def decide(
        self,
        message: Message,
        conversation: Conversation,
        room: Room,
        standing: Standing,
        replied_to: Author | None = None,
        controls: Controls = _UNSTEERED,
        chooser: Chooser | None = None,
        adviser: Adviser | None = None,
    ) -> Decision:
        """`chooser` picks interjections in place of the recogniser, and `adviser` gives second opinions."""
        restraints, author = self._restraints, message.author
        to = self._finder.find(message, room.colleagues(author), replied_to)
        if ignored := restraints.ignored(message.place.channel, message.text, to):
            return Decision(message, to.text, self._silence(ignored, conversation), Prediction(None))
        situation = self._situation(message, to, conversation, room)
        if conversation.partner and spoken_to_since(situation.lines, author):
            conversation = replace(conversation, partner=None)

        # Who is expected, by the words and then by the course of the conversation?
        free_text = message.content.chosen is None and not to.command
        probe = self._recogniser.recognise(situation) if free_text else None
        prediction = self._predictor.predict(situation)
        readable = free_text and not probe and to.open_to_bots
        guessed = readable and not to.bots and prediction.policy != CORRECTED
        working = still_asking(message, conversation, room)
        if guessed:
            prediction = self._in_course(prediction, message, to, situation, conversation, working)
        prediction = restraints.weighed(prediction, situation, controls)
        silence = restraints.silence(message, to, conversation, room, controls, prediction.bot)

        # An answer to the hub's own question, or an interjection, stands in for the prediction.
        text, answer, interjections = to.text, None, tuple[Interjection, ...]()
        may_answer = (free_text or not to.bots) and not probe and not to.colleague
        if may_answer and (found := find_answer(author, to, situation, conversation, prediction.bot)):
            text, answer, prediction = found
        elif readable:
            interjections, prediction = self._interject(situation, conversation, to.bots, prediction, chooser)

        # What is still a guess may be checked, and must satisfy the bot's own settings.
        if not answer and not interjections:
            held_back = silence or controls.paused or controls.pin or conversation.quiet_since is not None
            if guessed and not held_back and not prediction.withheld and prediction.policy != QUOTE:
                prediction = self._checked(prediction, situation, working, adviser)
            prediction = restraints.admitted(prediction, conversation, text)

        if probe and standing.cooling:
            silence = COOLING
        elif silence is QUIET and START_OVER in interjections:
            silence = None
        decision = Decision(
            message,
            text,
            self._rule(silence, conversation, to, prediction, probe=bool(probe), alone=situation.alone),
            prediction,
            addressed=to.bots,
            to_person=to.colleague,
            wanted=to.wanted,
            alone=situation.alone,
            probe=probe,
            answer=answer,
            context=situation.context,
            point=(situation.floor, situation.question_digest),
            interjections=interjections,
        )
        return restraints.guarded(decision, conversation)

    def _situation(
        self, message: Message, to: Receivers, conversation: Conversation, room: Room
    ) -> Situation:
        return Situation(
            text=composed(own_words(to.text)),
            speaker=message.author.id,
            at=message.at,
            workspace=message.place.workspace,
            history=conversation.without(message.id),
            floor=conversation.floor,
            question=composed(conversation.question),
            lines=room.before(message),
            alone=not room.others(message.author, message.at, self._floor_seconds),
            wanted=to.wanted,
        )

    def _in_course(
        self,
        prediction: Prediction,
        message: Message,
        to: Receivers,
        situation: Situation,
        conversation: Conversation,
        working: str | None,
    ) -> Prediction:
        if to.in_passing and not to.wanted and not conversation.mid_task:
            return replace(prediction.for_nobody(), scores={}, silence=1.0)
        if working and not spoken_to_since(situation.lines, message.author):
            return self._expecter.while_asking(working, situation, prediction)
        if not conversation.mid_task and (quoted := by_quote(message, situation, self._predictor)):
            return quoted
        if conversation.question and not conversation.mid_task:
            return self._expecter.after_offer(situation, prediction)
        return prediction

    def _checked(
        self, prediction: Prediction, situation: Situation, working: str | None, adviser: Adviser | None
    ) -> Prediction:
        if situation.wanted and prediction.bot != working:
            prediction = self._expecter.for_the_hub(situation, prediction)
        return adviser.advise(situation, prediction) if adviser else prediction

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
            bot = self._fallback or prediction.likeliest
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
        return self._restraints.after_turn(self._apply(conversation, bot, receivers, PERSON, frozenset()))

    def _rule(
        self,
        silence: Silence | None,
        conversation: Conversation,
        to: Receivers,
        prediction: Prediction,
        *,
        probe: bool,
        alone: bool,
    ) -> Ruling:
        """On a person's message. A silence that comes of a withheld prediction gives that as its reason."""
        if silence:
            return self._silence(silence, conversation)
        flags = {"probe": probe, "alone": alone, "wanted": to.wanted, "unsure": prediction.unsure}
        raised = frozenset(name for name in flags if flags[name])
        receivers = to.bots + (PERSON,) * to.colleague
        ruling = self._apply(conversation, PERSON, receivers, prediction.bot or PERSON, raised)
        cause = prediction.withheld
        if (
            cause
            and to.open_to_bots
            and not (probe or ruling.bots("obligation") or ruling.bots("permission"))
        ):
            return replace(ruling, rule=cause.rule, reason=cause.reason)
        return ruling

    def _silence(self, cause: Silence, conversation: Conversation) -> Ruling:
        return self.rules.silence(cause.rule, cause.reason, conversation.state)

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
