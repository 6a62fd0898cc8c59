"""Where the course of a conversation says more about who is expected than a message's own words do."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.turns import answers
from orchestrator.turns.addressing import says_name
from orchestrator.turns.conversation import Conversation, Room, elapsed
from orchestrator.turns.courtesies import is_greeting
from orchestrator.turns.messages import Author, Line, Message
from orchestrator.turns.ordinary_names import is_said_to_the_room
from orchestrator.turns.prediction import Prediction, Predictor, Situation
from orchestrator.turns.roster import Profile

CONTINUATION = "continuation"

_CONTINUING_SECONDS = 60
_PAUSE_SECONDS = 15
_CHAT_SECONDS = 120
_DETAIL_WORDS = 10
_PLAINLY = 0.7


def still_asking(message: Message, conversation: Conversation, room: Room) -> str | None:
    """The bot that was working on this person's request when they typed the message."""
    asked, at = conversation.asked, message.at
    if asked is None or asked.at is None or at is None or at - asked.at > _CONTINUING_SECONDS:
        return None
    if elapsed(conversation.at, at) > _PAUSE_SECONDS:
        return None
    unseen = not asked.answered or at < (conversation.answered_at or at) or room.answered_after(message)
    return asked.bot if unseen else None


def _carries_on_a_chat(situation: Situation) -> bool:
    """It is more than a detail, from someone who was chatting before the request and has had a reply."""
    if len(situation.text.split()) <= _DETAIL_WORDS:
        return False
    chat = [
        old for old in situation.history[:-1] if not old.bot and elapsed(old.at, situation.at) < _CHAT_SECONDS
    ]
    others = [
        line
        for line in situation.lines
        if line.author.role == "person" and line.author.id != situation.speaker
    ]
    return bool(chat and others) and elapsed(chat[0].at, others[-1].at) > 0


def spoken_to_since(lines: Sequence[Line], person: Author) -> bool:
    """Whether a colleague has called this person by name since a bot last answered them."""
    name = person.name.partition(" ")[0]
    for line in reversed(lines):
        if line.to == person.id:
            break
        colleague = line.author.role == "person" and line.author.id != person.id
        if colleague and says_name(line.text, name):
            return True
    return False


class Expecter:
    """Each method takes the predictor's opinion of the situation, and returns the one to act on."""

    def __init__(self, predictor: Predictor, profiles: Sequence[Profile], fallback: str | None) -> None:
        self._predictor = predictor
        self._fallback = fallback
        self._several = len(profiles) > 1
        self._greeters = {bot.key for bot in profiles if any(map(is_greeting, bot.examples))}

    def while_asking(self, bot: str, situation: Situation, prediction: Prediction) -> Prediction:
        """A further line belongs to the request, unless it is plainly for people or for another bot."""
        turned_away = bool(situation.history) and situation.history[-1].to_person
        if (prediction.bot == bot and not prediction.unsure) or turned_away:
            return prediction
        if is_said_to_the_room(situation.text) or (prediction.bot is None and _carries_on_a_chat(situation)):
            return prediction
        if (other := self._opening(situation, bot)) and other.bot == prediction.bot:
            return prediction
        return Prediction(bot, CONTINUATION, {bot: 1.0})

    def after_offer(self, situation: Situation, prediction: Prediction) -> Prediction:
        """A bot's closing offer gets its yes or no, but has no claim on a request for another bot."""
        floor, text = situation.floor, situation.text
        if floor is None or prediction.bot not in (None, floor):
            return prediction
        if answers.is_bare(text) or answers.opens_with_yes(text):
            return prediction
        unasked = self._predictor.predict(replace(situation, question=""))
        other = unasked.bot not in (None, floor) and self._opening(situation, floor)
        return unasked if other and other.bot == unasked.bot else prediction

    def for_the_hub(self, situation: Situation, prediction: Prediction) -> Prediction:
        """Some bot is always the likeliest, which is no reason to give it a message that fits none."""
        bot = prediction.bot
        if not self._several or bot == self._fallback or (situation.question and bot == situation.floor):
            return prediction
        if is_greeting(situation.text):
            fits = bot in self._greeters
        elif bot == situation.floor and not prediction.off_topic:
            fits = True
        else:
            unprompted = replace(situation, wanted=False, alone=True, lines=())
            fits = not prediction.off_topic and self._predictor.predict(unprompted).bot is not None
        return prediction if fits else replace(prediction.for_nobody(), bot=self._fallback)

    def _opening(self, situation: Situation, than: str) -> Prediction | None:
        """The prediction for these words with no past, if they are plainly a request for another bot."""
        afresh = self._predictor.predict(
            Situation(situation.text, workspace=situation.workspace, alone=False)
        )
        if afresh.bot is None or afresh.bot in (than, self._fallback) or afresh.off_topic:
            return None
        return afresh if afresh.scores.get(afresh.bot, 1.0) >= _PLAINLY else None
