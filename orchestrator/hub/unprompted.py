"""Messages that answer nothing just said: a bot's later messages, and the hub's own announcements."""

import contextlib
from dataclasses import dataclass, replace

from bots.content import Content
from bots.declining import without_marker
from bots.turn import closing_question
from orchestrator.hub import notices, replies
from orchestrator.hub.bot_calls import BotCalls
from orchestrator.hub.channels import Channels
from orchestrator.hub.generation import Current
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.state import State
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.text import well_formed
from orchestrator.store import writes
from orchestrator.store.records import person_key, unprompted_id
from orchestrator.store.store import Store
from orchestrator.turns.messages import HUB, LOCAL, Author, Message, Place
from orchestrator.turns.transitions import FollowedUp, advance


@dataclass
class Unprompted:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _calls: BotCalls
    _outbox: Outbox

    async def post(
        self, bot: str, place: Place, text: str, request_id: str, person: Author | None
    ) -> str | None:
        # Every reply belongs to a message in the log, so the request itself is stored as one with no text.
        author, now = person or Author(bot, bot, "bot"), self._clock.now()
        request = Message(place, unprompted_id(bot, request_id), author, Content(), now)
        session, text = await self._state.session(request, place), without_marker(well_formed(text))
        work = UnitOfWork(self._current.generation, session, request, self._clock)
        # It waits for another bot's turn for this person, but a bot that waited for its own would hang.
        own_turn = bot != HUB and self._calls.under_way(work, bot)
        async with contextlib.nullcontext() if own_turn else session.stored.claim:
            if earlier := await self._store.replies_to(request):
                return earlier[0] or None
            if bot == HUB:
                work.notice(text)
            else:
                await self._say(work, bot, Content(text, private=work.config.members[bot].settings.private))
            reason = writes.unanswered(request, "unprompted", f"{bot} sent a message of its own accord", now)
            await self._outbox.commit(
                work, writes.message(replace(request, author=replace(author, role="app"))), reason
            )
            return (await self._store.replies_to(request))[0] or None

    async def _say(self, work: UnitOfWork, bot: str, content: Content) -> None:
        if refusal := await self._refusal(work, bot, content):
            work.refuse(bot, [content], refusal)
            return
        request, stored = work.message, work.session.stored
        replies.say(work, bot, content, request.content, None, late=True)
        text = notices.PRIVATE_QUESTION if content.private else content.text
        if request.author.role == "person" and closing_question(content.text):
            old = work.generation.decider.resume(stored.value, request.at, "")
            if (new := advance(old, FollowedUp(None, bot, text, request.at))) != old:
                stored.value = new

    async def _refusal(self, work: UnitOfWork, bot: str, content: Content) -> str | None:
        place, request = work.session.place, work.message
        person = request.author.id if request.author.role == "person" else None
        if refusal := self._channels.controls(place).refusal(bot):
            return refusal
        if barred := work.config.members[bot].barred(place, person):
            return f"the bot {barred}"
        if not content.text:
            return "the text is blank"
        if content.private and person is None:
            return "the bot's replies are private, so give the `turn` of the person whom this is for"
        if work.generation.decider.resume(work.session.stored.value, request.at, "").quiet_since is not None:
            return "the person has asked for a human being"
        own = await self._state.standings.get(person_key(place, f"{LOCAL}{bot}"))
        if (spent := own.value.with_turn(request.at, work.config.hub.turns_per_minute)) is None:
            return "the bot is sending too many messages"
        own.value = spent
        return None
