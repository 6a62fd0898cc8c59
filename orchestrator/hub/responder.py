"""The fourth step: a decision is carried out. Each turn that the gate allows goes to `relay`, in order.

What needs no call to a bot goes to `settling`, and a turn that cannot be had gets a notice.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bots import Bot, Said
from bots.content import Approval, Content
from orchestrator.hub import notices, replies
from orchestrator.hub.availability import Availability
from orchestrator.hub.bot_calls import Brief
from orchestrator.hub.channels import Channels
from orchestrator.hub.feedback import Feedback
from orchestrator.hub.floor import Floor
from orchestrator.hub.hearing import Hearing
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.probes import answer_probe
from orchestrator.hub.relay import Relay
from orchestrator.hub.response import Response, begin, conclude, finish
from orchestrator.hub.settling import Settler
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.turns.decision import Decision
from orchestrator.turns.gate import Gate
from orchestrator.turns.interjections import named
from orchestrator.turns.messages import HUB, Message
from orchestrator.turns.prediction import Prediction
from orchestrator.turns.rules import Ruling
from orchestrator.turns.transitions import Heard, Supposed

log = logging.getLogger(__name__)


@dataclass
class Responder:
    _channels: Channels
    _availability: Availability
    _settler: Settler
    _floor: Floor
    _outbox: Outbox
    _hearing: Hearing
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
        response, shadow = begin(work, decisions, history, controls.rules, files), controls.mode == "shadow"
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
            finish(response)
            with self._floor.dictating(work):
                await self._commit(response)
        self._hearing.tell_others(work, decisions, response.brief.history, response.passed_on)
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
        approved_until: float | None,
        interjection: str,
    ) -> None:
        """The turn that follows a verdict. With no `approval` of the bot's, it has yet to see the request."""
        conversation, member = work.session.conversation, work.config.members[bot]
        approved = approved_until is not None
        ruling = Ruling("approval", "its approval was decided", conversation.state, {bot: "obligation"})
        decision = Decision(work.message, request.text, ruling, Prediction(bot), (bot,), wanted=approved)
        response = begin(work, [decision], history, self._channels.controls(work.session.place).rules)
        code, found = member.runnable, named(member.profile.interjections, interjection)
        handler = found.handler if found else None
        if approval:
            handler = code.approved if approved else code.denied
        response.brief = replace(
            response.brief,
            content=request,
            handler=handler,
            approval=approval,
            cleared=True,
            approved_until=approved_until,
        )
        response.awaited = None
        with self._following_up(response):
            if approved or (approval and type(code).denied is not Bot.denied):
                await self._take_turns(response)
            await self._commit(response)

    @contextlib.contextmanager
    def _following_up(self, response: Response) -> Iterator[None]:
        try:
            yield
        finally:
            for relay in response.relays:
                relay.follow_up()

    async def _commit(self, response: Response) -> None:
        """An overdue turn stays open in the store, so that a restart tells the person what it cut off."""
        overdue = any(each.overdue for each in response.relays)
        still_open = [writes.progress(response.lead.message, "working")] * overdue
        await self._outbox.commit(response.work, *response.ended(), *still_open)

    async def _act(self, response: Response) -> None:
        lead = response.lead
        if lead.bot is None:
            response.work.say(HUB, notices.directory(self._settler.on_offer(response.work)))
        elif lead.probe or lead.settlement:
            await self._answer_for(response, lead.bot)
        else:
            await self._take_turns(response)

    async def _take_turns(self, response: Response) -> None:
        work, available, members = response.work, self._availability, response.work.config.members
        while asked := response.gate.next_turn():
            if response.relays:  # one bot's answer does not wait for the next bot
                await self._outbox.commit(work, *response.begun())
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
                if attempt := await relay.ask(bots, response.begun):
                    await conclude(response, attempt)
                if relay.stopped:
                    return

    async def _answer_for(self, response: Response, bot: str) -> None:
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
