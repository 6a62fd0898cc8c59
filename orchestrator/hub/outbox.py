"""Posts stored replies, each once. A post of unknown outcome is looked up before anything else is tried."""

import asyncio
import logging
import random
import time
from dataclasses import replace

from orchestrator.config import Config
from orchestrator.hub.attached import Attached
from orchestrator.hub.channels import Channels
from orchestrator.hub.floor import Floor, Grant
from orchestrator.hub.memory import Memory
from orchestrator.platforms.base import Platform, Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE, patiently
from orchestrator.store.records import Reply, Status
from orchestrator.store.store import Store
from orchestrator.turns.gate import Refusal
from orchestrator.turns.messages import HUB, LOCAL, Author, Line, Message
from orchestrator.turns.roster import Profile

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


class Outbox:
    def __init__(
        self,
        config: Config,
        store: Store,
        memory: Memory,
        platforms: Attached,
        channels: Channels,
        floor: Floor,
        clock: Clock,
    ) -> None:
        self._store = store
        self._memory = memory
        self._platforms = platforms
        self._profiles = {profile.key: profile for profile in config.profiles}
        self._self_hosted = {key for key, member in config.members.items() if member.self_hosted}
        self._controls = channels.controls
        self._floor = floor
        self._clock = clock

    async def deliver(self, reply: Reply, *, resume_at: int | None = None) -> Status:
        """After a restart, `resume_at` is the first part that is not known to have been posted."""
        platform, question = self._platforms.at(reply.place), reply.message
        if reply.bot in self._self_hosted and not reply.late:
            self._floor.hand_words(Grant(reply.bot, question, reply.place, say=reply.text, level=reply.level))
            await self._store.commit(
                [writes.reply_status(reply, "posted", "given to the bot to post itself")]
            )
            return "posted"
        profile = None if reply.bot == HUB else self._profiles.get(reply.bot) or Profile(reply.bot, "")
        whole = Post(
            reply.id,
            reply.place,
            profile,
            reply.text,
            reply.at,
            to=question.author if reply.names_person else None,
            answers=None if question.id.startswith(LOCAL) else question.id,
            late=reply.late and not question.id.startswith(LOCAL),
            level=reply.level,
            choices=reply.choices,
            notify=reply.notify,
            acts=reply.acts,
        )
        author = Author(reply.bot, profile.name if profile else HUB_NAME, "bot")
        room = await patiently(lambda: self._memory.rooms.get(reply.place))
        try:
            long = len(whole.text) > _QUICK_TO_SPLIT
            parts = [
                *enumerate(await asyncio.to_thread(platform.split, whole) if long else platform.split(whole))
            ]
            for part, text in parts[resume_at:]:
                post = replace(whole, id=f"{reply.id}.{part}", text=text)
                post = post if part == len(parts) - 1 else replace(post, choices=())
                posted_id = await self._post(platform, post, reply.bot, uncertain=part == resume_at)
                message = Message(reply.place, posted_id, author, text, self._clock.now(), question.id)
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
        give_up_at, doubts = time.monotonic() + _PATIENCE_SECONDS, 0
        while time.monotonic() < give_up_at:
            try:
                if uncertain and (found := await self._find(platform, post)):
                    return found
                if doubts >= _MAX_UNCERTAIN_POSTS and uncertain:
                    raise _NotPosted("failed", "the platform kept failing")
                uncertain = False
                await self._store.link.confirm()  # or another worker may be posting this very reply
                refusal = self._controls(post.place).refusal(bot)
                if refusal and (bot != HUB or refusal is Refusal.DISABLED):
                    raise _NotPosted("refused", refusal)
                return await platform.post(post)
            except PostDeferred as wait:
                # The jitter keeps the conversations of a limited channel from all returning at once.
                await asyncio.sleep(min(wait.seconds, _PATIENCE_SECONDS) * random.uniform(1, 1.2))
            except UNAVAILABLE:
                await asyncio.sleep(RETRY_SECONDS)
            except PostUncertain:
                doubts += not uncertain
                uncertain = True
            except PostRefused as error:
                raise _NotPosted("unknown" if uncertain else "failed", str(error)) from error
        raise _NotPosted("unknown" if uncertain else "failed", "the platform stayed unavailable")

    async def _find(self, platform: Platform, post: Post) -> str | None:
        for delay in _LOOKUP_DELAYS:
            await asyncio.sleep(delay)
            for candidate in await platform.find(post):
                if not await self._store.message(post.place, candidate):  # else an earlier, identical reply
                    return candidate
        return None
