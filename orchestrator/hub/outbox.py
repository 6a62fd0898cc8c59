"""The last step: replies are stored with the state, and then each is posted once.

A post of unknown outcome is looked up before anything else is tried.
"""

import asyncio
import logging
import random
from dataclasses import dataclass, replace

from orchestrator.config.config import Config
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.floor import Floor, Grant
from orchestrator.hub.ports import Platform, Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.hub.state import State
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE, retry_outages
from orchestrator.store.records import Reply, Status
from orchestrator.store.store import Store
from orchestrator.turns.gate import Refusal
from orchestrator.turns.messages import HUB, LOCAL, Author, Line, Message
from orchestrator.turns.roster import Profile
from orchestrator.turns.transitions import Lapsed

log = logging.getLogger(__name__)

HUB_NAME = "Floorkeeper"

_PATIENCE_SECONDS = 600
_MAX_UNCERTAIN_POSTS = 3
_QUICK_TO_SPLIT = 1000
_LOOKUP_DELAYS = (0.3, 1.5)  # a post that was taken can be slow to show in the history


class _NotPosted(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        self.status: Status = status
        self.reason = reason


@dataclass
class Outbox:
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _connections: Connections
    _floor: Floor

    async def commit(self, work: UnitOfWork, *extra: writes.Write) -> None:
        """Store everything in one transaction, and only then post the replies, in order."""
        work.add_state()
        pending, replies, work.writes, work.unposted = [*work.writes, *extra], work.unposted, [], []
        await self._store.commit(pending)
        for reply in replies:
            status = await self.deliver(reply, work.config)
            if status in ("refused", "failed") and reply.bot != HUB and work.message.text:
                work.withhold(reply.bot, by_operator=status == "refused")
                if work.session.conversation.floor == reply.bot:  # nobody can answer what they never saw
                    work.session.apply(Lapsed())
        if work.unposted:
            await self.commit(work)

    async def checkpoint(self, work: UnitOfWork, *extra: writes.Write) -> None:
        """Commit before a bot is called. Unless something is said, a known conversation can wait."""
        if work.unposted or not work.session.conversation.answered_at:
            await self.commit(work, *extra)
        else:
            pending, work.writes = [*work.writes, *extra], []
            await self._store.commit(pending)

    async def deliver(self, reply: Reply, config: Config, *, resume_at: int | None = None) -> Status:
        """After a restart, `resume_at` is the first part that is not known to have been posted."""
        platform, question = self._connections.at(reply.place), reply.message
        if reply.bot in config.self_hosted and not reply.late:
            self._floor.hand_words(
                Grant(reply.bot, question, reply.place, say=reply.content.text, level=reply.level)
            )
            await self._store.commit(
                [writes.reply_status(reply, "posted", "given to the bot to post itself")]
            )
            return "posted"
        member = config.members.get(reply.bot)
        profile = None if reply.bot == HUB else member.profile if member else Profile(reply.bot, "")
        whole = Post(
            reply.id,
            reply.place,
            profile,
            reply.content,
            reply.at,
            to=question.author if reply.names_person else None,
            answers=None if question.id.startswith(LOCAL) else question.id,
            late=reply.late and not question.id.startswith(LOCAL),
            level=reply.level,
            notify=reply.notify,
            acts=reply.acts,
        )
        author = Author(reply.bot, profile.name if profile else HUB_NAME, "bot")
        room = await retry_outages(lambda: self._state.rooms.get(reply.place))
        try:
            long = len(whole.text) > _QUICK_TO_SPLIT
            parts = [
                *enumerate(await asyncio.to_thread(platform.split, whole) if long else platform.split(whole))
            ]
            for part, text in parts[resume_at:]:
                content = reply.content.part(text, last=part == len(parts) - 1)
                post = replace(whole, id=f"{reply.id}.{part}", content=content)
                posted_id = await self._post(platform, post, reply.bot, uncertain=part == resume_at)
                message = Message(reply.place, posted_id, author, content, self._clock.now(), question.id)
                room.value = room.value.with_line(
                    Line(posted_id, author, text, message.at, question.author.id)
                )
                last = [writes.reply_status(reply, "posted")] if part == len(parts) - 1 else []
                await self._store.commit([writes.message(message, reply=reply, part=part), *last])
        except _NotPosted as error:
            if error.status != "refused":
                log.warning(
                    "A reply from %s in %s is %s: %s",
                    reply.bot,
                    reply.place.channel,
                    error.status,
                    error.reason,
                )
            await self._store.commit([writes.reply_status(reply, error.status, error.reason)])
            return error.status
        return "posted"

    async def _post(self, platform: Platform, post: Post, bot: str, *, uncertain: bool) -> str:
        give_up_at, doubts = self._clock.monotonic() + _PATIENCE_SECONDS, 0
        while self._clock.monotonic() < give_up_at:
            try:
                if uncertain and (found := await self._find(platform, post)):
                    return found
                if doubts >= _MAX_UNCERTAIN_POSTS and uncertain:
                    raise _NotPosted("failed", "the platform kept failing")
                uncertain = False
                await self._store.connection.confirm()  # or another worker may be posting this very reply
                refusal = self._channels.controls(post.place).refusal(bot)
                if refusal and (bot != HUB or refusal is Refusal.DISABLED):
                    raise _NotPosted("refused", refusal)
                return await platform.post(post)
            except PostDeferred as wait:
                # The jitter keeps the conversations of a limited channel from all returning at once.
                await self._clock.sleep(min(wait.seconds, _PATIENCE_SECONDS) * random.uniform(1, 1.2))
            except UNAVAILABLE:
                await self._clock.sleep(RETRY_SECONDS)
            except PostUncertain:
                doubts += not uncertain
                uncertain = True
            except PostRefused as error:
                raise _NotPosted("unknown" if uncertain else "failed", str(error)) from error
        raise _NotPosted("unknown" if uncertain else "failed", "the platform stayed unavailable")

    async def _find(self, platform: Platform, post: Post) -> str | None:
        for delay in _LOOKUP_DELAYS:
            await self._clock.sleep(delay)
            for candidate in await platform.find(post):
                if not await self._store.message(post.place, candidate):  # else an earlier, identical reply
                    return candidate
        return None
