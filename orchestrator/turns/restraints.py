"""What keeps bots from a message that the predictor or the rules would give them. Each has its own reason.

They act at three points: on the message (`ignored`, `silence`), on the prediction (`weighed`, `admitted`) and
on the decision (`guarded`, `after_turn`). Only a cool-down overrides a message that addresses a bot.

A self-hosted bot answers only the message that it reads, and cannot be stopped once it has the floor. So it
gets a first turn that is its alone, and is never in a race, a second choice, an offer or a hand-off.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.turns import answers
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decision import Decision
from orchestrator.turns.expecting import CONTINUATION
from orchestrator.turns.gate import Controls
from orchestrator.turns.helping import is_bare_detail, read_thread
from orchestrator.turns.ignoring import Ignored
from orchestrator.turns.messages import Line, Message
from orchestrator.turns.prediction import Prediction, Predictor, Silence, Situation
from orchestrator.turns.probes import COOL_DOWN
from orchestrator.turns.receivers import ReceiverFinder, Receivers
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import Mode, Ruling

PIN = "pin"
ASK_FIRST = "ask-first"

COOLING = Silence(COOL_DOWN, "probes get silence for now")
MENTIONS = Silence("mentions", "bots answer only mentions here")
QUIET = Silence("quiet", "the person has asked for a human being")
STEPPED_BACK = Silence("stepped-back", "a colleague is helping in this thread, so bots wait to be addressed")


class Restraints:
    def __init__(
        self,
        profiles: Sequence[Profile],
        finder: ReceiverFinder,
        predictor: Predictor,
        ignored: Mapping[str, Ignored],
        *,
        step_back: bool,
    ) -> None:
        """`ignored` is by channel."""
        self._bots = {profile.key: profile for profile in profiles}
        self._finder = finder
        self._predictor = predictor
        self._ignored = ignored
        self._step_back = step_back
        self._guarded = {bot.key for bot in profiles if bot.addressed_only or bot.ask_first or bot.threshold}
        self._self_hosted = {bot.key for bot in profiles if bot.accounts}
        self._never_offered = {bot.key for bot in profiles if bot.addressed_only} | self._self_hosted
        self._never_second = self._guarded | self._self_hosted

    def ignored(self, channel: str, text: str, receivers: Receivers) -> Silence | None:
        entries = self._ignored.get(channel)
        return entries.cause(text) if entries and not receivers.wanted else None

    def silence(
        self,
        message: Message,
        receivers: Receivers,
        conversation: Conversation,
        room: Room,
        controls: Controls,
        expected: str | None,
    ) -> Silence | None:
        """Why no bot may answer here unless one is addressed."""
        if receivers.wanted:
            return None
        if controls.mode == "mentions":
            return MENTIONS
        if conversation.quiet_since is not None:
            return QUIET
        in_thread = self._step_back and message.place.thread
        if in_thread and self._has_stepped_back(message, receivers, conversation, room, expected):
            return STEPPED_BACK
        return None

    def weighed(self, prediction: Prediction, situation: Situation, controls: Controls) -> Prediction:
        """By the channel's pin or threshold, or else by a bot's threshold that is below the config's."""
        if controls.pin in self._bots:
            return Prediction(controls.pin, PIN, {controls.pin: 1.0}, off_topic=prediction.off_topic)
        if situation.wanted or prediction.withheld:
            return prediction
        if controls.threshold is None:
            bot = prediction.likeliest if self._guarded and prediction.bot is None else None
            reached = bot and prediction.scores[bot] >= (self._bots[bot].threshold or float("inf"))
            return replace(prediction, bot=bot) if reached else prediction
        if 1 - prediction.silence >= controls.threshold:
            return replace(prediction, bot=prediction.bot or prediction.likeliest)
        cause = Silence("threshold", f"it is below this channel's threshold of {controls.threshold:g}")
        return prediction.for_nobody(cause if prediction.bot else None)

    def admitted(self, prediction: Prediction, conversation: Conversation, text: str) -> Prediction:
        """By the predicted bot's own settings. No bot that has any is a second choice."""
        if prediction.also or prediction.runner_up in self._never_second:
            prediction = replace(
                prediction,
                also=tuple(each for each in prediction.also if each.bot not in self._never_offered),
                runner_up=None if prediction.runner_up in self._never_second else prediction.runner_up,
            )
        if prediction.bot not in self._guarded or _is_due(prediction.bot, prediction, conversation, text):
            return prediction
        bot = self._bots[prediction.bot]
        if bot.addressed_only:
            return prediction.for_nobody(Silence("addressed-only", f"{bot.name} answers only when addressed"))
        if bot.threshold and prediction.scores.get(bot.key, 1.0) < bot.threshold:
            reason = f"it is below {bot.name}'s own threshold of {bot.threshold:g}"
            return prediction.for_nobody(Silence("bot-threshold", reason))
        return prediction

    def guarded(self, decision: Decision, conversation: Conversation) -> Decision:
        decision = self._by_settings(decision, conversation)
        return self._first_turn_only(decision) if self._self_hosted and decision.bot else decision

    def after_turn(self, ruling: Ruling) -> Ruling:
        if barred := self._self_hosted.intersection(ruling.bots("obligation")):
            return replace(ruling.prohibiting(barred), refusal="that bot keeps its own account")
        return ruling

    def _first_turn_only(self, decision: Decision) -> Decision:
        ruling, prediction = decision.ruling, decision.prediction
        racing = () if ruling.bots("obligation") else ruling.bots("permission")
        rivals = {bot for bot in racing if bot != decision.bot}
        if prediction.bot != decision.bot and prediction.bot in self._self_hosted:
            prediction = replace(prediction, bot=None)
        if decision.bot not in self._self_hosted:
            return replace(
                decision, ruling=ruling.prohibiting(rivals & self._self_hosted), prediction=prediction
            )
        prediction = replace(prediction, off_topic=False)  # once it has declined, it would post no answer
        return replace(decision, ruling=ruling.prohibiting(rivals), prediction=prediction, joinable=False)

    def _by_settings(self, decision: Decision, conversation: Conversation) -> Decision:
        """A rule file may permit bots that were not predicted, and a bot may want the person asked first."""
        if not self._guarded or decision.addressed:
            return decision
        ruling, prediction = decision.ruling, decision.prediction
        if barred := self._guarded.intersection(ruling.bots("permission")) - {prediction.bot}:
            ruling = ruling.prohibiting(barred)
            decision = replace(decision, ruling=ruling)
        if self._asks_first(decision.bot, decision, conversation):
            assert decision.bot
            norms: dict[str, Mode] = dict.fromkeys(self._bots, "prohibition")
            norms[decision.bot] = "obligation"
            reason = "the bot was only predicted, and it has the person asked first"
            ruling = replace(ruling, rule=ASK_FIRST, reason=reason, norms=norms)
            return replace(decision, ruling=ruling, asks_first=True)
        if decision.bot and self._asks_first(prediction.bot, decision, conversation):
            # Or it would get the message unasked, should the bot that the rules chose decline.
            return replace(decision, prediction=replace(prediction, bot=None))
        return decision

    def _asks_first(self, bot: str | None, decision: Decision, conversation: Conversation) -> bool:
        if bot is None or not self._bots[bot].ask_first:
            return False
        if decision.probe or decision.answer or decision.interjections:
            return False
        thanked = bot == conversation.floor and answers.is_thanks(decision.text)
        return not thanked and not _is_due(bot, decision.prediction, conversation, decision.text)

    def _has_stepped_back(
        self,
        message: Message,
        receivers: Receivers,
        conversation: Conversation,
        room: Room,
        expected: str | None,
    ) -> bool:
        lines, person = room.before(message), message.author
        if all(who in (None, person.id) for line in lines for who in (line.to, _person(line))):
            return False
        authors = {line.id: line.author for line in lines}

        def receivers_of(line: Line) -> Receivers | None:
            found = self._finder.find(line, room.colleagues(line.author), authors.get(line.reply_to or "-"))
            return None if self.ignored(message.place.channel, line.text, found) else found

        thread = read_thread(lines, receivers_of)
        answering = expected and conversation.awaits(receivers.text) == expected
        if thread.helpers:
            is_next = any(old.bot for old in conversation.without(message.id)[-1:])
            asked = (answering and is_next) or (conversation.offer and answers.is_bare(receivers.text))
            return not (asked and is_bare_detail(receivers.text, person, lines))
        if expected and not thread.bots:  # its first message was answered in the channel, or not at all
            subject = self._predictor.predict(Situation(lines[0].text, workspace=message.place.workspace))
            thread = replace(thread, bots=frozenset(filter(None, [subject.bot])))
        return not answering and thread.helps(person.id, receivers, expected)


def _person(line: Line) -> str | None:
    return line.author.id if line.author.role == "person" else None


def _is_due(bot: str | None, prediction: Prediction, conversation: Conversation, text: str) -> bool:
    """Whether the bot has more claim to the message than a guess: a pin, or a task under way."""
    pinned_or_working = prediction.bot == bot and prediction.policy in (PIN, CONTINUATION)
    return pinned_or_working or conversation.awaits(text) == bot
