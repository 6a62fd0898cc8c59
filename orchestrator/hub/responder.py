"""The fourth step: a decision is carried out. Each turn that the gate allows goes to `relay`, in order.

What needs no call to a bot goes to `settling`, and a turn that cannot be had gets a notice.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bots import Bot, Said
from bots.content import Approval, Content, joined
from orchestrator.hub import notices, replies
from orchestrator.hub.availability import Availability
from orchestrator.hub.bot_calls import Attempt, Brief
from orchestrator.hub.channels import Channels
from orchestrator.hub.context import shown
from orchestrator.hub.feedback import Feedback
from orchestrator.hub.floor import Floor
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.probes import answer_probe
from orchestrator.hub.relay import Relay
from orchestrator.hub.settling import Settler
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.turns.decide import Decider
from orchestrator.turns.decision import Decision
from orchestrator.turns.gate import Gate
from orchestrator.turns.interjections import named
from orchestrator.turns.messages import HUB, Message
from orchestrator.turns.prediction import Prediction
from orchestrator.turns.probes import OFF_TOPIC
from orchestrator.turns.rules import Ruling
from orchestrator.turns.transitions import Answered, Finished, Heard, Reworded, Ruled, Supposed

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Response:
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

    def progress(self, progress: str | None) -> list[writes.Write]:
        return [writes.progress(each.message, progress) for each in self.decisions]

    def rule_on(self, bot: str, hand_off: str | None = None) -> Ruling:
        ruling = self.decider.after_turn(self.work.session.conversation, bot, hand_off)
        self.work.session.apply(Ruled(bot, ruling))
        return ruling


@dataclass
class Responder:
    _channels: Channels
    _availability: Availability
    _settler: Settler
    _floor: Floor
    _outbox: Outbox
    _feedback: Feedback
    _relay: Callable[[UnitOfWork, Gate, Brief], Relay]

    async def respond(
        self,
        work: UnitOfWork,
        decisions: Sequence[Decision],
        history: Sequence[Said],
        files: Sequence[Message],
    ) -> None:
        """`files` are the messages with no words that the person sent before these."""
        lead, session, controls = decisions[0], work.session, self._channels.controls(work.session.place)
        response, shadow = _begin(work, decisions, history, controls.rules, files), controls.mode == "shadow"
        before = session.conversation
        for decision in decisions:
            session.apply(Heard(decision))
            work.writes.append(
                writes.decision(decision, work.conversation_id, work.clock.now(), shadow=shadow)
            )
        with self._following_up(response), self._floor.deciding(decisions):
            if shadow:  # nobody is called, but later decisions should be those of a live hub
                session.apply(*map(Supposed, response.joined))
            elif (lead.bot or lead.fits_no_bot) and self._availability.person_may(work, lead):
                await self._act(response)
            _finish(response)
            await self._commit(response)
        self._let_others_hear(response)
        self._feedback.after_turn(lead, before, session.conversation, response.declined)
        where = {"platform": session.place.platform, "channel": session.place.channel, "id": lead.message.id}
        fields = {**where, "bot": lead.bot, "rule": lead.ruling.rule}
        log.info("Message %s went to %s.", lead.message.id, lead.bot or "nobody", extra={"fields": fields})

    async def resume(
        self,
        work: UnitOfWork,
        bot: str,
        request: Content,
        approval: Approval | None,
        history: Sequence[Said],
        *,
        approved: bool,
        interjection: str,
    ) -> None:
        """The turn that follows a verdict. With no `approval` of the bot's, it has yet to see the request."""
        conversation, member = work.session.conversation, work.config.members[bot]
        ruling = Ruling("approval", "its approval was decided", conversation.state, {bot: "obligation"})
        decision = Decision(work.message, request.text, ruling, Prediction(bot), (bot,), wanted=approved)
        response = _begin(work, [decision], history, self._channels.controls(work.session.place).rules)
        code, found = member.runnable, named(member.profile.interjections, interjection)
        handler = found.handler if found else None
        if approval:
            handler = code.approved if approved else code.denied
        response.brief = replace(
            response.brief, content=request, handler=handler, approval=approval, cleared=True
        )
        response.awaited = None
        with self._following_up(response):
            if approved or (approval and type(code).denied is not Bot.denied):
                await self._take_turns(response)
            await self._commit(response)

    @contextlib.contextmanager
    def _following_up(self, response: _Response) -> Iterator[None]:
        try:
            yield
        finally:
            for relay in response.relays:
                relay.follow_up()

    async def _commit(self, response: _Response) -> None:
        """An overdue turn stays open in the store, so that a restart tells the person what it cut off."""
        overdue = any(each.overdue for each in response.relays)
        still_open = [writes.progress(response.lead.message, "working")] * overdue
        await self._outbox.commit(response.work, *response.progress(None), *still_open)

    async def _act(self, response: _Response) -> None:
        lead = response.lead
        if lead.bot is None:
            response.work.say(HUB, notices.directory(self._settler.on_offer(response.work)))
        elif lead.probe or lead.settlement:
            await self._answer_for(response, lead.bot)
        else:
            await self._take_turns(response)

    async def _take_turns(self, response: _Response) -> None:
        work, available, members = response.work, self._availability, response.work.config.members
        while asked := response.gate.next_turn():
            if response.relays:  # one bot's answer does not wait for the next bot
                await self._outbox.commit(work, *response.progress("working"))
                response.relays[-1].follow_up()  # the next bot may be one that has just lost a race
            bots = [
                bot
                for bot in asked
                if available.bot_may(work, bot, response.brief.norm, owed=response.owes(bot))
                and await available.idle(work, bot, response.brief.norm, wait=len(asked) == 1)
            ]
            brief = response.passed_on.get(asked[0], response.brief)
            waiting = [] if brief.cleared else [bot for bot in bots if members[bot].settings.needs_approval]
            if waiting == bots != []:
                replies.ask_approval(work, bots[0], None, brief.content, private=brief.confided)
            elif bots := [bot for bot in bots if bot not in waiting]:
                relay = self._relay(work, response.gate, brief)
                response.relays.append(relay)
                if attempt := await relay.ask(bots, partial(response.progress, "working")):
                    await _conclude(response, attempt)
                if relay.stopped:
                    return

    async def _answer_for(self, response: _Response, bot: str) -> None:
        """In the name of each bot that the gate admits, without calling its handler."""
        work, lead, speakers = response.work, response.lead, []
        while asked := response.gate.next_turn():
            speaker = bot if bot in asked else asked[0]
            free = self._availability.bot_may(
                work, speaker, response.brief.norm, owed=response.owes(speaker), to_call=False
            )
            if free and not response.gate.admit(speaker, self._channels.controls(work.session.place)):
                speakers.append(speaker)
        if not speakers:
            return
        if lead.probe:
            await answer_probe(work, speakers, lead.probe, lead.text)
        elif lead.settlement:
            await self._settler.settle(work, speakers[0], lead, lead.settlement)
            response.answered = lead.settlement == "dismiss"
        response.rule_on(speakers[-1])

    def _let_others_hear(self, response: _Response) -> None:
        work = response.work
        for bot in work.config.hearers:
            if bot not in response.passed_on and self._availability.may_hear(work, bot):
                for decision in response.decisions:
                    if decision.ruling.norms[bot] == "prohibition":
                        brief = Brief(decision.message.content, "prohibition", response.brief.history)
                        self._relay(work, response.gate, brief).tell(bot)


def _begin(
    work: UnitOfWork,
    decisions: Sequence[Decision],
    history: Sequence[Said],
    rules: str | None,
    files: Sequence[Message] = (),
) -> _Response:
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
    gate = Gate(lead.ruling, config.hub.max_hand_offs, config.self_hosted, likeliest=lead.bot)
    decider = work.generation.decider_under(rules)
    return _Response(work, decider, decisions, together, gate, brief, before.awaits(lead.text))


async def _conclude(response: _Response, attempt: Attempt) -> None:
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


def _pass_on(response: _Response, attempt: Attempt) -> None:
    """Ask the rules who may follow the bot that has just finished."""
    work, bot, hand_off = response.work, attempt.record.bot, attempt.hand_off
    refusal: str | None = "the rules do not allow it"
    for successor in reversed(response.rule_on(bot, hand_off.bot if hand_off else None).bots("obligation")):
        if not (refusal := response.gate.hand_off(successor)):
            content = response.brief.content
            text = hand_off.text if hand_off else content.text
            private = response.passed_on.get(bot, response.brief).is_private(work.config.members[bot])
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


async def _after_decline(response: _Response, bot: str) -> None:
    work, lead, prediction = response.work, response.lead, response.lead.prediction
    second = prediction.runner_up if bot == prediction.bot else prediction.bot
    opening = not response.brief.addressed and bot != response.awaited and bot not in response.passed_on
    if opening:
        response.declined.append(bot)
    if opening and second and response.gate.second_choice(second):
        why = f"second choice after {bot} declined"
        response.passed_on[second] = replace(response.brief, candidates=(), why=why, cleared=False)
    elif (
        lead.wanted
        and prediction.off_topic
        and lead.relayed
        and not lead.addressed[1:]
        and not response.passed_on
    ):
        work.session.apply(Reworded(lead.message.id, None))
        if not work.session.standing.value.as_of(lead.message.at, work.config.probes).cooling:
            await answer_probe(work, [bot], OFF_TOPIC, lead.text)
    elif response.owes(bot):
        pending = work.session.conversation.question if bot == response.awaited else ""
        work.notice(notices.declined(work.config.name(bot), pending))


def _finish(response: _Response) -> None:
    """Tell the person of a task that is taken up again, or of a second request that is on offer."""
    work, before = response.work, response.work.session.conversation
    work.session.apply(Finished(response.lead, response.answered))
    after = work.session.conversation
    if (task := before.suspended) and after.id and not after.suspended:
        work.notice(notices.back_to(work.config.name(task.bot), task.text))
    elif after.offer and not before.offer:
        work.notice(notices.offer(work.config.name(after.offer.request.bot)))
