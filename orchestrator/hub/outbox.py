"""The last step: replies are stored with the state, and then each is handed to `delivery`, in order."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.config.config import Config
from orchestrator.hub import notices
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.delivery import Delivery, NotPosted
from orchestrator.hub.files import Files
from orchestrator.hub.state import State
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.records import Reply, Status
from orchestrator.store.store import Store
from orchestrator.turns.messages import HUB
from orchestrator.turns.transitions import Lapsed

log = logging.getLogger(__name__)


@dataclass
class Outbox:
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _connections: Connections
    _files: Files

    async def commit(self, work: UnitOfWork, *extra: writes.Write) -> None:
        """Store everything in one transaction, and only then post the replies."""
        work.add_state()
        pending, replies, work.writes, work.unposted = [*work.writes, *extra], work.unposted, [], []
        await self._store.commit(pending)
        await self._deliver_all(work, replies)

    async def checkpoint(self, work: UnitOfWork, *extra: writes.Write) -> None:
        """Commit before a turn ends. Unless something is said, a known conversation can wait."""
        if work.unposted or not work.session.conversation.answered_at:
            await self.commit(work, *extra)
        else:
            pending, work.writes = [*work.writes, *extra], []
            await self._store.commit(pending)

    async def recover(self, work: UnitOfWork, reply: Reply) -> None:
        """Finish what a restart cut off. A post is looked up by the words that it had then."""
        if reply.content.partial:
            with contextlib.suppress(NotPosted):
                await self.delivery(reply, work.config, uncertain=True).show()
            reply = replace(reply, content=notices.cut_off(reply.content))
            await self._store.commit([writes.reply_content(reply, reply.content)])
        elif reply.content.attachments and not await self._files.has(reply.content):
            reply = replace(reply, content=notices.files_lost(reply.content))
        await self._deliver_all(work, [reply], uncertain=True)

    async def amend(self, reply: Reply, config: Config) -> None:
        """Change the post of a reply that `amending` has stored, if the platform will."""
        if reply.posts:
            if (platform := self._connections.get(reply.place)) and platform.edits:
                with contextlib.suppress(NotPosted):
                    await self.delivery(reply, config).show()
            await self._store.commit([writes.reply_status(reply, "posted")])

    async def withdraw(self, reply: Reply, config: Config) -> None:
        """Take back a partial reply. Should the hub die meanwhile, its post is found by its words again."""
        if len(reply.posts) == 1:
            await self._store.commit([writes.reply_content(reply, reply.posts[0].content)])
        await self.delivery(reply, config).remove()
        await self._store.commit([writes.no_reply(reply)])

    def delivery(self, reply: Reply, config: Config, *, uncertain: bool = False) -> Delivery:
        platform = self._connections.at(reply.place)
        return Delivery(
            self._clock, self._store, self._state, self._channels, platform, config, reply, uncertain
        )

    async def _deliver_all(
        self, work: UnitOfWork, replies: Sequence[Reply], *, uncertain: bool = False
    ) -> None:
        """That a reply was not posted is stored together with the notice that says so."""
        failures: list[writes.Write] = []
        for reply in replies:
            delivery = self.delivery(reply, work.config, uncertain=uncertain)
            try:
                await delivery.show(*_ended(reply, "posted"))
            except NotPosted as error:
                await delivery.close()
                failures += _ended(reply, error.status, error.reason)
                _report(work, reply, error)
            if reply.content.attachments:
                await self._files.discard(reply.content)
        if failures:
            await self.commit(work, *failures)


def amending(reply: Reply) -> list[writes.Write]:
    """A posted reply's new content. It is queued again, so that a restart finishes the edit."""
    queued = [writes.reply_status(reply, "queued")] if reply.posts else []
    return [writes.reply_content(reply, reply.content), *queued]


def _report(work: UnitOfWork, reply: Reply, error: NotPosted) -> None:
    status = error.status
    if status != "refused":
        log.warning("A reply from %s in %s is %s: %s", reply.bot, reply.place.channel, status, error.reason)
    if status != "unknown" and reply.bot != HUB and not reply.unprompted:
        work.withhold(reply.bot, by_operator=status == "refused", private=reply.content.private)
        if work.session.conversation.floor == reply.bot:  # nobody can answer what they never saw
            work.session.apply(Lapsed())


def _ended(reply: Reply, status: Status, reason: str = "") -> list[writes.Write]:
    """A private reply's words are kept only for as long as they may have to be posted."""
    blanked = [writes.reply_content(reply, notices.PRIVATE)] if reply.content.private else []
    return [*blanked, writes.reply_status(reply, status, reason)]
