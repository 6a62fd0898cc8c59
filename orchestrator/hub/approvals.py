"""Requests for approval, from their post until their bot has been told. `replies` makes them.

No call waits for one, and all that is known of it is in the store, so it outlasts a restart.
"""

from dataclasses import dataclass, field, replace

from orchestrator.hub import notices
from orchestrator.hub.connections import Connections
from orchestrator.hub.context import Context
from orchestrator.hub.generation import Current
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.outbox import Outbox, amending
from orchestrator.hub.responder import Responder
from orchestrator.hub.state import State
from orchestrator.hub.stopping import Stop, is_about
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.store import approvals, message_queries, writes
from orchestrator.store.approvals import Verdict
from orchestrator.store.message_queries import Found
from orchestrator.store.outages import retry_outages
from orchestrator.store.records import Reply, channel_from, conversation_key, message_key
from orchestrator.store.store import Store
from orchestrator.turns.messages import Author, Message

CHECK_SECONDS = 3
_CLOSED = "That request is no longer open."


@dataclass
class Approvals:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _connections: Connections
    _lifecycle: Lifecycle
    _context: Context
    _responder: Responder
    _outbox: Outbox
    _concluding: set[str] = field(default_factory=set)
    _deciding: set[str] = field(default_factory=set)

    async def press(self, approval: Found, person: Author, index: int) -> str | None:
        """Returns why it does not count."""
        reply = await self._store.reply(approval.reply) if approval.outcome == "open" else None
        if reply is None or index not in (0, 1):
            return _CLOSED
        if lapsed := await self._lapsed(approval, reply):
            await self._decide(approval, lapsed, None)
            return f"{_CLOSED} {notices.verdict(lapsed, '')}"
        verdict: Verdict = "approved" if index == 0 else "denied"
        if refusal := self._refusal(approval.bot, reply, person, verdict):
            return refusal
        return None if await self._decide(approval, verdict, person) else _CLOSED

    async def withdraw(self, message: Message, stop: Stop) -> bool:
        """Void what its author has waiting for approval there. False if there is nothing."""
        voided = False
        for approval in await approvals.open_in(self._store, message.place):
            reply = await self._store.reply(approval.reply) if stop.covers(approval.bot) else None
            if reply and is_about(message, reply.message, reply.place.thread, [reply]):
                voided |= await self._decide(approval, "void", None)
        return voided

    async def follow(self) -> None:
        """Close those that have lapsed, and act on those that were decided just before a crash."""
        while True:
            await self._clock.sleep(CHECK_SECONDS)
            await retry_outages(self._check)

    async def _check(self) -> None:
        due = [each for each in await approvals.due(self._store) if self._serves(each)]
        for approval in due:
            if approval.outcome != "open":
                self._begin_concluding(approval)
        for approval in due:
            reply = await self._store.reply(approval.reply) if approval.outcome == "open" else None
            # One that is still queued would be posted with its buttons, and never amended.
            if reply and reply.status != "queued" and (lapsed := await self._lapsed(approval, reply)):
                await self._decide(approval, lapsed, None)

    def _serves(self, approval: Found) -> bool:
        place = channel_from(approval)
        return self._connections.get(place) is not None and not self._lifecycle.is_draining(place)

    def _refusal(self, bot: str, reply: Reply, person: Author, verdict: Verdict) -> str | None:
        config, own = self._current.config, person.id == reply.message.author.id
        if own and verdict == "denied":  # anyone may withdraw their own request
            return None
        if not config.may_approve(bot, reply.place, person.id):
            return f"You are not one of those who decide requests for {config.name(bot)}."
        if own and not config.members[bot].settings.self_approval:
            return "Someone else must approve your request."
        return None

    async def _lapsed(self, approval: Found, reply: Reply) -> Verdict | None:
        """To start over or to cancel is to withdraw it too."""
        if self._clock.now() >= approval.expires_at:
            return "expired"
        key = conversation_key(reply.place, reply.message.author.id)
        conversation = (await self._state.conversations.get(key)).value
        stands = (
            approval.bot in self._current.config.members
            and reply.status not in ("refused", "failed")
            and (conversation and conversation.id == reply.conversation)
            and await approvals.request_stands(self._store, approval, reply.place)
        )
        return None if stands else "void"

    async def _decide(self, approval: Found, verdict: Verdict, by: Author | None) -> bool:
        if approval.reply in self._deciding:
            return False
        self._deciding.add(approval.reply)
        try:
            decided = await approvals.decide(self._store, approval, verdict, by, self._clock.now())
        finally:
            self._deciding.discard(approval.reply)
        if decided and self._serves(approval):  # a press can come before its platform can post
            self._begin_concluding(approval)
        return decided

    def _begin_concluding(self, approval: Found) -> None:
        if approval.reply not in self._concluding:
            self._concluding.add(approval.reply)
            task = self._lifecycle.turns.spawn(self._conclude(approval.reply), channel_from(approval))
            task.add_done_callback(lambda _: self._concluding.discard(approval.reply))

    async def _conclude(self, reply_id: str) -> None:
        """Once only: a place has one holder, which reads the row anew under the conversation's claim."""
        if (asking := await self._store.reply(reply_id)) is None:
            return
        session = await self._state.session(asking.message, asking.place)
        async with session.stored.claim:
            generation, reply = self._current.generation, await self._store.reply(asking.id)
            approval = await approvals.find(self._store, asking.id)
            if approval and approval.outcome == "approved" and self._clock.now() >= approval.expires_at:
                await self._decide(approval, "expired", None)
                approval = await approvals.find(self._store, asking.id)
            if not approval or not reply or approval.request is None:
                return
            outcome, message, bot = approval.outcome, reply.message, approval.bot
            known = bot in generation.config.members
            if not known or not await approvals.request_stands(self._store, approval, reply.place):
                outcome = "void"  # perhaps only since it was decided
            history = await self._context.before(message, session.room.value, in_full=True)
            work = UnitOfWork(generation, session, message, self._clock, reply.id)
            work.conversation_id, work.asked, work.approval = reply.conversation, approval.messages, reply.id
            closed = replace(reply, content=notices.approval_closed(reply.content, outcome, approval.by_name))
            work.writes += [*amending(closed), approvals.concluded(approval)]
            if outcome == "approved":  # a crash from here on is reported as for any turn
                work.writes.append(writes.progress(message, "working"))
            else:
                name = generation.config.name(bot) if known else bot
                work.notice(notices.not_approved(name, outcome, approval.by_name))
            await self._outbox.commit(work)
            self._lifecycle.turns.spawn(self._outbox.amend(closed, generation.config), reply.place)
            if not known:
                return
            by = "" if outcome == "expired" else approval.by
            own = reply.content.approval and replace(reply.content.approval, by=by)
            request, interjection = approvals.request_of(approval), await self._interjection(reply, bot)
            until = approval.expires_at if outcome == "approved" else None
            await self._responder.resume(
                work, bot, request, own, history, approved_until=until, interjection=interjection
            )

    async def _interjection(self, asking: Reply, bot: str) -> str:
        """The one that the request was taken for, whose handler is then what waits."""
        trail = await message_queries.trail(self._store, message_key(asking.message.place, asking.message.id))
        return next((each.interjection or "" for each in reversed(trail.decisions) if each.bot == bot), "")
