"""Words what an import did. Names from the history are quoted, so they cannot steer a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.lab.importing.bots import BotMap

_LISTED = 20


@dataclass(slots=True)
class Tally:
    new: int = 0
    repeated: int = 0
    """Messages that an earlier import or the hub had stored."""
    expired: int = 0
    erased: int = 0
    """Messages that were deleted or forgotten, and the answers to them."""
    private: int = 0
    """Conversations that were left out."""


def summary(tally: Tally, bots: BotMap) -> Iterator[str]:
    yield f"Imported {tally.new:,} new messages; {tally.repeated:,} were already in the database."
    if tally.private:
        yield f"Private conversations left out: {tally.private:,}. Add --include-private to import them."
    if tally.erased:
        yield f"Left out as deleted or forgotten, with the answers to them: {tally.erased:,}."
    if tally.expired:
        yield (
            f"Left out as older than retention_days: {tally.expired:,}. To train on them, import into "
            "another file (FLOORKEEPER_DATABASE_URL) with a config that has no retention_days."
        )
    speakers = bots.speakers.most_common()
    if mapped := [f"{name!r} as {key} ({count:,})" for (name, key), count in speakers if key]:
        yield f"Mapped bots: {_some(mapped)}."
    if unmapped := [f"{name!r} ({count:,})" for (name, key), count in speakers if not key]:
        yield f"Unmapped bots: {_some(unmapped)}."
        yield "To learn from their answers, import again with --config FILE or --map THEIRS=OURS."
    if bots.unused:
        yield f"--map names no bot of this history: {_some([repr(name) for name in bots.unused])}."


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
