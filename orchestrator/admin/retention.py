"""Deletes what has outlived the retention period."""

import asyncio

from orchestrator.store import steering
from orchestrator.store.store import Store

_PAUSE_SECONDS = 0.12
"""Between batches. A writer that finds SQLite locked looks again only every 100 ms."""


async def purge(store: Store, before: float) -> int:
    """Delete older messages with their decisions, turns and replies, and older entries of the audit log.

    Corrections hold no text and stay in force. Returns the number of messages and entries deleted.
    """
    total = 0
    for drop in (steering.drop_old_messages, steering.drop_old_changes):
        while dropped := await drop(store, before):
            total += dropped
            await asyncio.sleep(_PAUSE_SECONDS)
    if total:
        await steering.empty_journal(store)
    return total
