"""The third step: the next message in a queue gets its conversation, and `turns.decide` says who answers.

Lines that were typed in the same breath are joined to it. Next: `responder`.
"""

import logging
import secrets
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from orchestrator.hub import notices
from orchestrator.hub.approvals import Approvals
from orchestrator.hub.buttons import Buttons
from orchestrator.hub.channels import Channels
from orchestrator.hub.context import Context
from orchestrator.hub.floor import Floor
from orchestrator.hub.generation import Current, Generation
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.responder import Responder
from orchestrator.hub.scheduler import Scheduler
from orchestrator.hub.state import Session, State
from orchestrator.hub.stopping import Stop
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import without_message
from orchestrator.store import writes
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE, retry_outages
from orchestrator.store.records import Reply, conversation_key, stable_id
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.decide import Decider
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.prediction import Silence
from orchestrator.turns.stopping import STOPPED, WITHDRAWN
from orchestrator.turns.transitions import Attached, Heard, Lapsed, Supposed, advance

log = logging.getLogger(__name__)

_MAX_JOINED = 20
_FAILED = Silence("given-up", "the hub failed on this message")
_OVERTAKEN = Silence(_FAILED.rule, "the bot has asked something else since")


@dataclass(slots=True)
class Waiting:
    message: Message
    place: Place
    """Where it is to be answered."""
    at: float
    edited: bool = False
    sent_to: str = ""
    """The bot, where an admin has sent it a message that went elsewhere."""
    stop: Stop | None = None
    """What it asks, if it asks to stop and found no turn under way."""
    followed_by: Stop | None = None


@dataclass(slots=True)
class Queue:
    waiting: deque[Waiting] = field(default_factory=deque)
    recovered: deque[Reply | Message] = field(default_factory=deque)
    """From before a restart: replies to finish posting, and messages whose turn was cut off."""
    taken: list[Waiting] = field(default_factory=list)
    """Being decided, but not yet acted on."""
    answering_in: Place | None = None
    counted: int = 0

    def answer_in(self, place: Place) -> None:
        """What was typed in the same breath goes to the same new thread, if there is one."""
        self.answering_in = place
        for item in self.waiting:
            if item.place != item.message.place:
                item.place = place


@dataclass
class Dispatcher:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _scheduler: Scheduler
    _context: Context
    _buttons: Buttons
    _floor: Floor
    _approvals: Approvals
    _responder: Responder
    _outbox: Outbox

    async def serve(self, queue: Queue) -> None:
        """Do the next thing that the queue holds."""
        if not queue.recovered:
            await self._serve_next(queue)
        elif isinstance(recovered := queue.recovered.popleft(), Message):
            await self._give_up(recovered, notices.INTERRUPTED)
        else:
            await self._outbox.recover(await self._afterwards(recovered.message, recovered.place), recovered)

    async def pass_over(self, message: Message, rule: str, reason: str) -> None:
        """Store the silence for a message that never reaches the rules."""
        self._floor.decided(message, set())
        silence = writes.unanswered(message, rule, reason, self._clock.now())
        await self._store.commit([silence, writes.progress(message, None)])

    async def close(self, messages: Sequence[Message]) -> None:
        await self._store.commit([writes.progress(each, None) for each in messages])

    async def _serve_next(self, queue: Queue) -> None:
        queue.taken = [item := queue.waiting.popleft()]
        try:
            content = item.message.content
            if not (content.text or content.attachments or content.quotes or item.message.to_hub):
                await self.pass_over(item.message, "no-text", "the message has no text")
            elif not await self._is_needless(item):
                await self._answer(item, queue)
        except Exception as error:
            taken, queue.taken = queue.taken, []
            if taken and isinstance(error, UNAVAILABLE):  # nothing has been done about them yet
                queue.waiting.extendleft(reversed(taken))
                await self._clock.sleep(RETRY_SECONDS)
                return
            log.error(
                "Message %s in %s failed: %s", item.message.id, item.place.channel, without_message(error)
            )
            queue.waiting.extendleft(reversed(taken[1:]))
            await self._give_up(item.message, notices.HUB_FAULT if queue.answering_in else None)

    async def _answer(self, item: Waiting, queue: Queue) -> None:
        generation, message = self._current.generation, item.message
        session = await self._state.session(message, item.place)
        async with session.stored.claim:  # in a channel that answers in threads, two queues can meet in one
            session.stored.value = await self._resumed(generation.decider, message, session)
            if await self._buttons.overtaken(message, session.conversation):
                await self._give_up(message, notices.CHOICE_GONE, _OVERTAKEN)
                return
            if item.stop and await self._has_stopped(message, item.stop, session.conversation):
                await self.pass_over(message, STOPPED.rule, STOPPED.reason)
                return
            if not message.text and not message.to_hub and not self._awaits_files(session, message):
                await self._hold(message, session)
                return
            lead = await self._decide(generation, message, session, session.conversation)
            if lead.bot:
                queue.answer_in(item.place)
            decisions = await self._joined(generation, lead, queue, session) if queue.waiting else [lead]
            history = await self._context.before(message, session.room.value, in_full=bool(lead.bot))
            files = await self._context.along_with(lead, session.conversation)
            taken, queue.taken = queue.taken, []
            if any(
                each.message is not decision.message for each, decision in zip(taken, decisions, strict=True)
            ):
                queue.waiting.extendleft(reversed(taken))  # edited or deleted meanwhile, so decide again
                return
            if (stop := item.followed_by) and (bot := lead.sole_bot) and self._keeps_back(stop, bot, session):
                queue.waiting.extendleft(reversed(taken[1:]))
                await self._withdraw(lead, bot, stop)
                return
            await self._responder.respond(
                UnitOfWork(generation, session, message, self._clock, item.sent_to), decisions, history, files
            )
        if message.place.thread and lead.bot and not lead.beside_the_task:
            await self._close_parents_question(session, message, lead.bot)

    async def _has_stopped(self, message: Message, stop: Stop, conversation: Conversation) -> bool:
        """While a bot's question is open, the message is an answer to it or an interjection."""
        return stop.done or (not conversation.question and await self._approvals.withdraw(message, stop))

    def _keeps_back(self, stop: Stop, bot: str, session: Session) -> bool:
        """Only from a bot that would be called, or a channel that is to be silent would get a notice."""
        controls = self._channels.controls(session.place)
        return stop.covers(bot) and controls.mode != "shadow" and not controls.refusal(bot)

    async def _withdraw(self, lead: Decision, bot: str, stop: Stop) -> None:
        """The rest of a request that has been stopped needs no notice of its own."""
        notice = notices.not_passed_on(self._current.config.name(bot))
        told, stop.bot, stop.done = stop.done and not lead.wanted, bot, True
        await self._give_up(lead.message, None if told else notice, WITHDRAWN)

    def _awaits_files(self, session: Session, message: Message) -> bool:
        automatic = self._channels.controls(session.place).mode != "mentions"
        return (automatic or session.place.direct) and session.conversation.awaits_files(message.at)

    async def _hold(self, message: Message, session: Session) -> None:
        await self._store.commit(self._state.changes(session.key, session.stored, Attached(message)))
        await self.pass_over(message, "no-text", "the message has no text")

    async def _resumed(self, decider: Decider, message: Message, session: Session) -> Conversation:
        """A new thread may carry on the conversation in which its first message was said."""
        place, person, new_id = message.place, message.author.id, stable_id(message)
        root = (
            await self._store.message(place, place.thread)
            if place.thread and not session.stored.value
            else None
        )
        if root is None or person not in (root.person, root.message.author.id):
            return decider.resume(session.stored.value, message.at, new_id)
        parent = await self._state.conversations.get(conversation_key(root.message.place, person))
        return decider.resume(parent.value, message.at, new_id, thread_under=root.message)

    async def _close_parents_question(self, session: Session, message: Message, bot: str) -> None:
        """What has been answered in the thread is no longer open in the channel."""
        key = conversation_key(replace(session.place, thread=""), message.author.id)
        cell = await self._state.conversations.get(key)
        if (parent := cell.value) is None or parent.id != session.conversation.id:
            return
        if parent.question_of(bot) or (parent.offer and parent.offer.request.bot == bot):
            await self._store.commit(self._state.changes(key, cell, Lapsed()))

    async def _decide(
        self, generation: Generation, message: Message, session: Session, conversation: Conversation
    ) -> Decision:
        replied_to = None
        if not message.text and not message.to_hub and conversation.floor:  # files that it waits for
            replied_to = Author(conversation.floor, "", "bot")
        elif message.reply_to:
            known = [line.author for line in session.room.value.lines if line.id == message.reply_to]
            stored = None if known else await self._store.message(message.place, message.reply_to)
            replied_to = known[0] if known else stored.message.author if stored else None
        standing = session.standing.value.as_of(message.at, generation.config.probes)
        controls = self._channels.controls(session.place)
        decider = generation.decider_under(controls.rules)
        room, models = session.room.value, (generation.classifier, generation.adviser)
        decide = partial(decider.decide, message, conversation, room, standing, replied_to, controls, *models)
        decision = await self._scheduler.decide(message, decide, waits=any(models))
        if decision.answer == "accept" and (offer := conversation.offer):
            earlier = await self._store.message(message.place, offer.message_id)
            return replace(decision, accepted=earlier.message.content if earlier else None)
        return decision

    async def _joined(
        self, generation: Generation, lead: Decision, queue: Queue, session: Session
    ) -> list[Decision]:
        """With what else the person has typed, for as long as it is for the same bot or for a colleague."""
        decisions, bot, conversation = [lead], lead.sole_bot, session.conversation
        question = conversation.question if conversation.floor == bot else ""
        while bot and queue.waiting and len(decisions) < _MAX_JOINED:
            item, last = queue.waiting[0], decisions[-1]
            if (
                item.edited
                or item.sent_to
                or item.stop
                or not item.message.text
                or item.place != session.place
            ):
                break
            conversation = advance(advance(conversation, Heard(last)), Supposed(last, question))
            decision = await self._decide(generation, item.message, session, conversation)
            # A line that is for nobody may well be for the bot once its answer is known.
            if decision.message is not item.message or not (
                decision.sole_bot == bot if decision.bot else decision.to_person
            ):
                break
            decisions.append(decision)
            queue.taken.append(queue.waiting.popleft())
        return decisions

    async def _is_needless(self, item: Waiting) -> bool:
        if item.sent_to:
            return await self._store.has_had_turn(item.message, item.sent_to)
        return item.edited and await self._was_answered(item.message)

    async def _was_answered(self, message: Message) -> bool:
        """A turn that left nothing but a decline does not count."""
        earlier = await self._store.explain(message.place, message.id)
        return bool(earlier and earlier.bot and (not earlier.events or await self._store.replies_to(message)))

    async def _afterwards(self, message: Message, place: Place) -> UnitOfWork:
        """A message can be cut off more than once, as when an approval gives it a second turn."""
        session = await retry_outages(lambda: self._state.session(message, place))
        purpose = f"cut off {secrets.token_hex(8)}"
        return UnitOfWork(self._current.generation, session, message, self._clock, purpose)

    async def _give_up(self, message: Message, notice: str | None, cause: Silence = _FAILED) -> None:
        work = await self._afterwards(message, self._channels.answer_place(message))
        if notice:
            work.notice(notice)
        if not await retry_outages(lambda: self._store.explain(message.place, message.id)):
            work.writes.append(writes.unanswered(message, cause.rule, cause.reason, self._clock.now()))
        await self._outbox.commit(work, writes.progress(message, None))
