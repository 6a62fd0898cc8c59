"""Makes the chat show one stored reply: each part is posted once, and edited if the reply has grown.

A post of unknown outcome is looked up before anything else is tried.
"""

import asyncio
import contextlib
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from bots.content import Content
from orchestrator.config.config import Config
from orchestrator.hub import notices
from orchestrator.hub.channels import Channels
from orchestrator.hub.ports import Platform, Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.hub.state import State
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE, retry_outages
from orchestrator.store.records import Posted, Reply, Status
from orchestrator.store.store import Store
from orchestrator.turns.gate import Refusal
from orchestrator.turns.messages import HUB, LOCAL, Author, Line, Message
from orchestrator.turns.roster import Profile

T = TypeVar("T")

HUB_NAME = "Floorkeeper"

_PATIENCE_SECONDS = 600
_MAX_DOUBTS = 3
_QUICK_TO_SPLIT = 1000
_LOOKUP_DELAYS = (0.3, 1.5)  # a post that was taken can be slow to show in the history


class NotPosted(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        self.status: Status = status
        self.reason = reason


@dataclass(slots=True)
class Delivery:
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _platform: Platform
    _config: Config
    _reply: Reply
    _uncertain: bool = False
    """The next part may be in the chat already."""

    async def show(self, *then: writes.Write, patient: bool = True) -> None:
        """`then` commits with the last part. Unless it is `patient`, it lets `PostDeferred` through."""
        parts, posts = await self._parts(), self._reply.posts
        await self.remove(keep=len(parts))
        for index, post in enumerate(parts):
            changes = []
            stale = index < len(posts) and posts[index].content not in (post.content, Content())
            if stale and not post.content.private and await self._update(post, index, patient):
                changes = [writes.edit(logged := self._logged(posts[index]), self._clock.now())]
            elif index == len(posts):
                posts.append(Posted(await self._post(post, patient), post.content))
                changes = [writes.message(logged := self._logged(posts[-1]), reply=self._reply, part=index)]
            if changes and not post.content.partial:
                await self._add_line(logged)
            if changes := [*changes, *then] if post is parts[-1] else changes:
                await self._store.commit(changes)

    async def remove(self, *, keep: int = 0) -> None:
        """The row goes first, or the platform's report of the deletion would erase the whole answer."""
        while len(self._reply.posts) > keep:
            posted = self._reply.posts.pop()
            await self._store.commit([writes.no_message(self._reply.place, posted.id)])
            with contextlib.suppress(NotPosted):
                await self._persist(partial(self._platform.remove, self._whole(), posted.id), gated=False)

    async def close(self) -> None:
        """A post that will grow no more must not look as if it might. It shows no new words."""
        posts = self._reply.posts
        if not posts or not posts[-1].content.partial:
            return
        index, marked = len(posts) - 1, replace(self._whole(), content=notices.cut_off(posts[-1].content))
        with contextlib.suppress(NotPosted):
            await self._persist(
                partial(self._edit, marked.with_text(self._platform.split(marked)[0]), index), gated=False
            )
            await self._store.commit([writes.edit(self._logged(posts[index]), self._clock.now())])

    def _whole(self) -> Post:
        reply, question = self._reply, self._reply.message
        member, in_chat = self._config.members.get(reply.bot), not question.id.startswith(LOCAL)
        return Post(
            f"{reply.id}.0",
            reply.place,
            None if reply.bot == HUB else member.profile if member else Profile(reply.bot, ""),
            reply.content,
            reply.at,
            to=question.author if reply.names_person else None,
            answers=question.id if in_chat else None,
            late=reply.late and in_chat,
            level=reply.level,
            notify=reply.notify,
            acts=reply.acts,
            asker=question.author,
        )

    async def _parts(self) -> Sequence[Post]:
        whole, split = self._whole(), self._platform.split
        if not whole.text:
            return [whole]
        texts = await asyncio.to_thread(split, whole) if len(whole.text) > _QUICK_TO_SPLIT else split(whole)
        if len(texts) == 1 and texts[0] == whole.text:
            return [whole]
        return [
            replace(
                whole,
                id=f"{self._reply.id}.{index}",
                content=whole.content.part(text, last=index == len(texts) - 1),
                notify=() if index else whole.notify,
            )
            for index, text in enumerate(texts)
        ]

    def _logged(self, posted: Posted) -> Message:
        """The log gets neither a private reply's words, nor what is only the hub's or the bot's own."""
        reply, (message_id, content, _) = self._reply, posted
        if content.private:  # the channel's history does not hold it either
            message_id, content = f"{LOCAL}{reply.id}.{reply.posts.index(posted)}", notices.PRIVATE
        elif content.attachments or content.approval:
            files = tuple(replace(file, path="") for file in content.attachments)
            content = replace(content, attachments=files, approval=None)
        member = self._config.members.get(reply.bot)
        name = HUB_NAME if reply.bot == HUB else member.profile.name if member else reply.bot
        author = Author(reply.bot, name, "bot")
        return Message(reply.place, message_id, author, content, self._clock.now(), reply.message.id)

    async def _add_line(self, post: Message) -> None:
        room = await retry_outages(lambda: self._state.rooms.get(post.place))
        if any(line.id == post.id for line in room.value.lines):
            room.value = room.value.reworded(post.id, post.text)
        elif post.text:
            asker = self._reply.message.author.id
            room.value = room.value.with_line(Line(post.id, post.author, post.text, post.at, asker))

    async def _post(self, post: Post, patient: bool) -> str:
        async def look_up() -> str | None:
            for delay in _LOOKUP_DELAYS:
                await self._clock.sleep(delay)
                for candidate in await self._platform.find(post):
                    if not await self._store.message(post.place, candidate):  # else an identical, earlier one
                        return candidate
            return None

        return await self._persist(partial(self._platform.post, post), patient, look_up=look_up)

    async def _update(self, post: Post, index: int, patient: bool) -> bool:
        """False if a draft that cannot be completed was given up, so that the part is to be posted anew."""
        draft = self._reply.posts[index]
        try:
            await self._persist(partial(self._edit, post, index), patient)
        except NotPosted as error:
            growing = self._reply.posts[-1].content.partial
            if error.status == "refused" or self._reply.content.partial or not growing:
                raise
            await self._clock.sleep(_LOOKUP_DELAYS[-1])  # for the news, if someone has deleted it
            stored = await retry_outages(lambda: self._store.message(post.place, draft.id))
            if stored is None or stored.deleted:
                raise
            await self.remove(keep=index)
            return False
        return True

    async def _edit(self, post: Post, index: int) -> None:
        posts = self._reply.posts
        old = posts[index]
        try:
            await self._platform.edit(post, old.id, old.content if old.sure else None)
        except PostUncertain:
            posts[index] = old._replace(sure=False)
            raise
        posts[index] = Posted(old.id, post.content)

    async def _persist(
        self,
        attempt: Callable[[], Awaitable[T]],
        patient: bool = True,
        *,
        gated: bool = True,
        look_up: Callable[[], Awaitable[T | None]] | None = None,
    ) -> T:
        """An attempt that has a `look_up` is not repeated until that has shown that it had no effect."""
        give_up_at, doubts = self._clock.monotonic() + _PATIENCE_SECONDS, 0
        uncertain = self._uncertain and look_up is not None
        self._uncertain &= look_up is None
        while self._clock.monotonic() < give_up_at:
            try:
                if uncertain and look_up and (found := await look_up()):
                    return found
                if doubts >= _MAX_DOUBTS and uncertain:
                    raise NotPosted("failed", "the platform kept failing")
                uncertain = False
                await self._store.connection.confirm()  # or another worker may be posting this very reply
                if gated:
                    self._ask_the_gate()
                return await attempt()
            except PostDeferred as wait:
                if not patient and not uncertain:
                    raise
                # The jitter keeps the conversations of a limited channel from all returning at once.
                await self._clock.sleep(min(wait.seconds, _PATIENCE_SECONDS) * random.uniform(1, 1.2))
            except UNAVAILABLE:
                await self._clock.sleep(RETRY_SECONDS)
            except PostUncertain:
                doubts += not uncertain
                uncertain = True
                if look_up is None:  # which would have waited
                    await self._clock.sleep(_LOOKUP_DELAYS[0] * doubts)
            except PostRefused as error:
                raise NotPosted("unknown" if uncertain else "failed", str(error)) from error
        raise NotPosted("unknown" if uncertain else "failed", "the platform stayed unavailable")

    def _ask_the_gate(self) -> None:
        bot = self._reply.bot
        refusal = self._channels.controls(self._reply.place).refusal(bot)
        if refusal and (bot != HUB or refusal is Refusal.DISABLED):
            raise NotPosted("refused", refusal)
