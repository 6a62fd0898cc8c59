"""Logged messages that an operator has added to the bots' examples and counter-examples.

Only the decider is built with them. The config that commands and bots read stays as it was written, so
nobody's words are shown outside the channel in which they were said.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from orchestrator.config.config import Config
from orchestrator.config.deciders import live_decider
from orchestrator.hub.generation import Current
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import examples, message_queries
from orchestrator.store.store import Store
from orchestrator.turns.addressing import Addresser, own_words
from orchestrator.turns.scripts import composed

log = logging.getLogger(__name__)

MAX_ADDED = 100
"""For one bot, of both kinds together."""

_GONE = "That message is no longer in the log."


class Added(NamedTuple):
    message: str
    bot: str
    counter: bool
    text: str


def as_example(text: str, addresser: Addresser) -> str:
    """What the predictor would read of a message."""
    return composed(own_words(addresser.parse(text).text))[:MAX_CHARACTERS].strip()


@dataclass
class Examples:
    _book: Lessonbook
    _current: Current
    _clock: Clock
    _store: Store
    in_force: Sequence[Added] = ()
    borrowed: "Examples | None" = None
    """Another hub's, which then stand in for this one's own."""
    _seen: int | None = None
    """The last change to lessons that has been taken in."""
    _reading: asyncio.Lock = field(default_factory=asyncio.Lock)

    def added_to(self, config: Config) -> Config:
        return _with_added(config, self.in_force)

    async def add(self, message_key: str, bot: str, by: str, *, counter: bool) -> None:
        config, found = self._current.config, await message_queries.messages(self._store, [message_key])
        if bot not in config.members:
            raise OperatorError("There is no such bot.")
        if not found or found[0].deleted_at is not None:
            raise OperatorError(_GONE)
        if found[0].role != "person" or not as_example(found[0].text, Addresser(config.profiles)):
            raise OperatorError("Only a person's message with words of its own can be an example.")
        if sum(each.bot == bot and each.message != message_key for each in self.in_force) >= MAX_ADDED:
            raise OperatorError(
                f"{config.name(bot)} has {MAX_ADDED} examples from the log. Remove one first."
            )
        now = max(self._clock.now(), found[0].edited_at or 0)
        if not await examples.add(self._store, found[0], bot, counter, by, now):
            raise OperatorError(_GONE)
        await self._read()

    async def remove(self, message_key: str, bot: str, by: str) -> None:
        for message in await message_queries.messages(self._store, [message_key]):
            await examples.remove(self._store, message, bot, by, self._clock.now())
        await self._read()

    async def follow(self, change: int | None) -> None:
        """Adding, removing, editing and erasing are all noted as changes to a message's lessons."""
        if self.borrowed:
            await self._adopt(self.borrowed.in_force)
            return
        if change == self._seen:
            return
        try:
            await self._read()
        except OperatorError as error:  # a damaged model must not stop an erasure
            log.warning("The examples in use are kept. %s", error)
        self._seen = change

    async def _adopt(self, added: Sequence[Added]) -> None:
        if added == self.in_force:
            return
        current, space = self._current, self._book.space
        encoder = space.encoder if space else None
        async with current.swapping:
            config = await asyncio.to_thread(_with_added, current.config, added)
            decider = await asyncio.to_thread(live_decider, config, self._book, encoder, as_written=False)
            current.generation, self.in_force = replace(current.generation, decider=decider), added

    async def _read(self) -> None:
        async with self._reading:
            await self._adopt(tuple(Added(*row) for row in await examples.in_force(self._store)))


def _with_added(config: Config, added: Sequence[Added]) -> Config:
    addresser = Addresser(config.profiles)
    for each in added:
        if each.bot in config.members and (text := as_example(each.text, addresser)):
            config = config.with_example(each.bot, text, counter=each.counter)
    return config
