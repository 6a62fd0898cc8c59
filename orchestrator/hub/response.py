"""One message from its decision until its last turn, and what follows from how each turn ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bots import Said
from bots.content import joined
from orchestrator.hub import notices
from orchestrator.hub.bot_calls import Attempt, Brief
from orchestrator.hub.context import shown
from orchestrator.hub.probes import answer_probe
from orchestrator.hub.relay import Relay
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.turns.decide import Decider
from orchestrator.turns.decision import Decision
from orchestrator.turns.gate import Gate
from orchestrator.turns.messages import Message
from orchestrator.turns.probes import OFF_TOPIC
from orchestrator.turns.rules import Ruling
from orchestrator.turns.transitions import Answered, Finished, Reworded, Ruled


@dataclass(slots=True)
class Response:
    """One message, from its decision until its last turn."""

    work: UnitOfWork
    decider: Decider
    decisions: Sequence[Decision]
    """The first leads. Later ones are silences, or add their words to the same turn."""
    joined: tuple[Decision, ...]
    gate: Gate
    brief: Brief
    awaited: str | None
    """The bot whose question the message answers."""
    passed_on: dict[str, Brief] = field(default_factory=dict)
    """For the bots that are asked after a hand-off or a decline."""
    relays: list[Relay] = field(default_factory=list)
    answered: bool = False
    declined: list[str] = field(default_factory=list)
    """The bots that were only predicted, and would not answer."""

    @property
    def lead(self) -> Decision:
        return self.decisions[0]

    def owes(self, bot: str) -> bool:
        """Whether the person is waiting for this bot in particular, and must be told if it stays silent."""
        if bot in self.passed_on and self.passed_on[bot].handed_from:
            return True
        wanted = bot == self.awaited or any(each.wanted for each in self.joined)
        return wanted and self.brief.norm == "obligation"

    def begun(self) -> list[writes.Write]:
        """After a crash, the lead alone gets a notice."""
        others = (writes.progress(each.message, "joined") for each in self.decisions[1:])
        return [writes.progress(self.lead.message, "working"), *others]

    def ended(self) -> list[writes.Write]:
        return [writes.progress(each.message, None) for each in self.decisions]

    def rule_on(self, bot: str, hand_off: str | None = None) -> Ruling:
        ruling = self.decider.after_turn(self.work.session.conversation, bot, hand_off)
        self.work.session.apply(Ruled(bot, ruling))
        return ruling


def begin(
    work: UnitOfWork,
    decisions: Sequence[Decision],
    history: Sequence[Said],
    rules: str | None,
    files: Sequence[Message] = (),
) -> Response:
    lead, config, before = decisions[0], work.config, work.session.conversation
    together = tuple([each for each in decisions if each.bot == lead.bot])
    if not work.approval:
        work.asked = [each.id for each in (*(decision.message for decision in together), *files)]
    brief = Brief(
        joined([*(each.content for each in files), *(each.content for each in together)]),
        "obligation" if lead.ruling.bots("obligation") else "permission",
        lambda bot: shown(config.members[bot], lead, before, history),
        addressed=[bot for each in together for bot in each.addressed],
        candidates=lead.candidates if lead.bot == config.hub.fallback else (),
        handler=lead.interjections[-1].handler if lead.interjections else None,
    )
    gate = Gate(lead.ruling, config.hub.max_hand_offs)
    decider = work.generation.decider_under(rules)
    return Response(work, decider, decisions, together, gate, brief, before.awaits(lead.text))


async def conclude(response: Response, attempt: Attempt) -> None:
    work, bot = response.work, attempt.record.bot
    busy_elsewhere = work.approval and work.session.conversation.awaits("") not in (None, bot)
    if attempt.said and not busy_elsewhere:
        whole = joined(attempt.said).text
        text = joined([notices.PRIVATE if each.private else each for each in attempt.said]).text
        confided = "" if text == whole else whole
        work.session.apply(Answered(response.joined, bot, text, attempt.question, work.clock.now(), confided))
        response.answered = attempt.outcome == "answered"
    if attempt.outcome == "answered":
        _pass_on(response, attempt)
    elif attempt.outcome == "declined":
        await _after_decline(response, bot)
    elif attempt.outcome == "late":
        work.notice(notices.slow(work.config.name(bot)))
    elif attempt.outcome == "failed":
        work.notice(notices.failed(work.config.name(bot), harmless=attempt.harmless))


def _pass_on(response: Response, attempt: Attempt) -> None:
    """Ask the rules who may follow the bot that has just finished."""
    work, bot, hand_off = response.work, attempt.record.bot, attempt.hand_off
    ruling = response.rule_on(bot, hand_off.bot if hand_off else None)
    refusal: str | None = ruling.refusal
    for successor in reversed(ruling.bots("obligation")):
        if not (refusal := response.gate.hand_off(successor)):
            content = response.brief.content
            text = hand_off.text if hand_off else content.text
            private = response.passed_on.get(bot, response.brief).is_private(work.config.members[bot])
            private |= bool(hand_off and hand_off.private)
            response.passed_on[successor] = Brief(
                replace(content, text=text, chosen=None),
                "obligation",
                response.brief.history,
                response.brief.addressed,
                handed_from=bot,
                why=f"handed over by {bot}",
                confided=private and text != content.text,
            )
    if hand_off and refusal:
        reason = (
            f"its hand-off to {hand_off.bot} was refused: {refusal}"
            if hand_off.bot in work.config.members
            else "its hand-off was refused: there is no such bot"  # the name may be anyone's words
        )
        work.end_turn(attempt.record, "answered", reason, attempt.question)
        work.notice(notices.not_handed_off(work.config.name(bot)))


async def _after_decline(response: Response, bot: str) -> None:
    work, lead, prediction = response.work, response.lead, response.lead.prediction
    second = prediction.runner_up if bot == prediction.bot else prediction.bot
    opening = not response.brief.addressed and bot != response.awaited and bot not in response.passed_on
    if opening:
        response.declined.append(bot)
    if opening and second and response.gate.second_choice(second):
        why = f"second choice after {bot} declined"
        response.passed_on[second] = replace(response.brief, candidates=(), why=why, cleared=False)
    elif lead.off_topic and not response.passed_on:
        work.session.apply(Reworded(lead.message.id, None))
        if not work.session.standing.value.as_of(lead.message.at, work.config.probes).cooling:
            await answer_probe(work, [bot], OFF_TOPIC, lead.text)
    elif response.owes(bot):
        pending = work.session.conversation.question if bot == response.awaited else ""
        work.notice(notices.declined(work.config.name(bot), pending))


def finish(response: Response) -> None:
    """Tell the person of a task that is taken up again, or of a second request that is on offer."""
    work, before = response.work, response.work.session.conversation
    work.session.apply(Finished(response.lead, response.answered))
    after = work.session.conversation
    if (task := before.suspended) and after.id and not after.suspended:
        work.notice(notices.back_to(work.config.name(task.bot), task.text))
    elif after.offer and not before.offer:
        work.notice(notices.offer(work.config.name(after.offer.request.bot)))
