"""Decides beside a running hub: on one message, or on recent traffic under its config and another."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from itertools import islice
from typing import NamedTuple

from bots.content import Content
from orchestrator.config.config import Config
from orchestrator.config.deciders import live_decider
from orchestrator.hub.hub import Hub
from orchestrator.lab.archive import logs_from_database
from orchestrator.lab.replay import Step, replay
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.store import message_queries
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Author, Line, Message, Place
from orchestrator.turns.probes import Standing

_AT_ONCE = 10
_PAUSE_SECONDS = 0.005
"""Between batches, in which the hub has Python's lock to itself."""


class Compared(NamedTuple):
    message: str
    now: str | None
    tried: str | None


def opening(hub: Hub, text: str, workspace: str) -> Decision:
    """The decision on someone's first message in a channel where a colleague has just spoken."""
    now, place = hub.clock.now(), Place("roster", workspace, "")
    message = Message(place, "asked", Author("asker", ""), Content(text), now)
    room = Room((Line("earlier", Author("colleague", ""), "", now - 60), Line.of(message)))
    return hub.decider.decide(message, Conversation(""), room, Standing())


async def compared(
    hub: Hub, now: Config, tried: Config, since: float | None, *, lessons: bool
) -> AsyncGenerator[Compared, None]:
    """Both runs have the hub's model. No bot is called, and nothing is stored."""
    book, space = Lessonbook(), hub.lessons.book.space
    encoder = space.encoder if space else None
    deciders = [
        await asyncio.to_thread(live_decider, each, book, encoder, as_written=False) for each in (now, tried)
    ]
    async for log in logs_from_database(hub.store, now, since=since):
        keys = [entry.key for entry in log.messages]
        for row in await message_queries.messages(hub.store, [key for key in keys if key][-1:]):
            book.borrowed = (hub.lessons.book, row.workspace) if lessons else None
        runs = [
            await asyncio.to_thread(replay, log, decider, config)
            for decider, config in zip(deciders, (now, tried), strict=True)
        ]
        steps = zip(runs[0], runs[1], strict=True)
        while some := await asyncio.to_thread(_next_few, steps):
            for first, second in some:
                if log.messages[first.index].details.repeats is None:  # or it has counted in its channel
                    yield Compared(keys[first.index], first.decision.bot, second.decision.bot)
            await asyncio.sleep(_PAUSE_SECONDS)


def _next_few(steps: Iterator[tuple[Step, Step]]) -> list[tuple[Step, Step]]:
    return list(islice(steps, _AT_ONCE))
