"""Finds the stored messages that were deleted in chat while no hub was there to be told."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from orchestrator.platforms.base import Platform, Share
from orchestrator.store.archive import IMPORTED
from orchestrator.store.store import Store
from orchestrator.turns.messages import Place


async def find_deletions(
    store: Store, platform: Platform, share: Share, delete: Callable[[Place, str], Awaitable[None]]
) -> None:
    """One pass over the log, the latest places and messages first. The platform sets the pace."""
    for stored in await store.places([share.platform, IMPORTED + share.platform]):
        place = replace(stored, platform=share.platform)
        if share.holds(place):
            async for ids in store.message_ids(stored):
                async for deleted in platform.missing(place, ids):
                    await delete(place, deleted)
