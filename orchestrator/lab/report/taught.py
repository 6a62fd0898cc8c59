"""Reads one workspace's lessons from the hub's database, for a replay."""

import asyncio

from orchestrator.config.config import Config
from orchestrator.config.environment import read_environment
from orchestrator.hub.lesson_sync import LessonSync
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import lessons
from orchestrator.store.archive import opened
from orchestrator.store.database import require


def taught(config: Config, encoder: Encoder, workspace: str | None) -> Lessonbook:
    """A book in which they hold for any message. The workspace may be left out if only one has lessons."""
    return asyncio.run(_read(config, encoder, workspace))


async def _read(config: Config, encoder: Encoder, workspace: str | None) -> Lessonbook:
    url = read_environment().database_url()
    await require(url, "Run this where the hub runs, or set FLOORKEEPER_DATABASE_URL.")
    async with opened(url) as store:
        known = await lessons.workspaces(store)
        if not known:
            raise OperatorError("The hub's database holds no lessons. Check FLOORKEEPER_DATABASE_URL.")
        if workspace is None and len(known) == 1:
            [workspace] = known
        if workspace not in known:
            raise OperatorError(
                f"Give --workspace one of those that have lessons: {', '.join(map(repr, known))}."
            )
        (stored := Lessonbook()).use(encoder)
        await LessonSync(stored, store, lambda: config).finish()
    book = Lessonbook()
    book.borrowed = stored, workspace
    return book
