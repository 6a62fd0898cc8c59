"""Logged messages with their verdicts, for the pages on which the hub is taught."""

from collections.abc import Sequence

from orchestrator.hub.hub import Hub
from orchestrator.store import message_queries
from orchestrator.store.dashboard import verdicts
from orchestrator.web.endpoints import Json
from orchestrator.web.entries import entries


async def judged(hub: Hub, keys: Sequence[str]) -> list[Json]:
    """In the order of the keys, less any that have been erased."""
    rows = {row.key: row for row in await message_queries.messages(hub.store, keys) if row.deleted_at is None}
    found = await entries(hub, [rows[key] for key in dict.fromkeys(keys) if key in rows])
    known = await verdicts.of(hub.store, list(rows))
    for entry in found:
        if verdict := known.get(entry["key"]):
            entry["happened"], entry["agreeing"] = verdict.happened, verdict.agreeing
            entry["verdict"] = "wrong" if verdict.wrong else "right" if verdict.judged else None
    return found
