"""What reading missed messages comes to on any platform: where to start, and handing them to the hub."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from orchestrator.hub.ports import DIRECT_MESSAGES, Inbox
from orchestrator.store.outages import retry_outages
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

BATCH = 100
"""Messages handed to the hub at once, so that they share a commit."""

_FAULT_DELAYS_SECONDS = (0.2, 1.0, 5.0)


def enabled_since(inbox: Inbox, channel: Place) -> float:
    return inbox.listening_since(DIRECT_MESSAGES if channel.direct else channel.channel)


def start_of_gap(inbox: Inbox, channel: Place, newest: float | None, overlap: float) -> float:
    """A while before the newest stored message, which may have overtaken others that were then lost."""
    return max(enabled_since(inbox, channel), (newest or 0) - overlap)


async def start_of_logged_gap(
    inbox: Inbox, direct: Place, time_of: Callable[[str], float], overlap: float
) -> float:
    """The same for a direct conversation that is new, or too long quiet for `last_seen` to name it."""
    logged = await inbox.logged(direct, enabled_since(inbox, direct))
    return start_of_gap(inbox, direct, max((time_of(id) for _, id in logged), default=None), overlap)


async def hand_over(inbox: Inbox, messages: Sequence[Message], edited: Sequence[Message] = ()) -> None:
    """Returns once all are stored. `edited` are those whose text may have changed since it was stored."""

    async def store() -> None:
        for outcome in await asyncio.gather(*map(inbox.receive, messages), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        for message in edited:
            await inbox.edit(message)

    await persist(store)


async def persist(job: Job) -> None:
    """The platform will not offer this again, so it waits for the database however long that takes."""
    delays = iter(_FAULT_DELAYS_SECONDS)
    while True:
        try:
            return await retry_outages(job)
        except Exception:
            if (delay := next(delays, None)) is None:
                log.exception("Gave up on an event")
                return None
            await asyncio.sleep(delay)


async def last_seen(inbox: Inbox, platform: str) -> Sequence[tuple[Place, str]]:
    """Storing anything before this is known would hide the gap, so it does not give up."""
    return await retry_outages(lambda: inbox.last_seen(platform))
