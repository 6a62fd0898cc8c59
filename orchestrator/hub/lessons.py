"""Lessons as the commands and the dashboard see them: made, listed, taken back and accounted for.

The caller checks permissions, and whether the person who asks may read the messages that come back.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.config.config import Config
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.examples import Examples
from orchestrator.hub.generation import Current
from orchestrator.hub.lesson_sync import LessonSync
from orchestrator.hub.state import State
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.examples import Example, closest_examples
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError, without_message
from orchestrator.store import lessons, message_queries
from orchestrator.store.lessons import Evidence, Judgement
from orchestrator.store.message_queries import Found
from orchestrator.store.outages import RETRY_SECONDS, UNAVAILABLE
from orchestrator.store.records import conversation_key, message_from
from orchestrator.store.store import Store
from orchestrator.turns.prediction import Prediction, Situation
from orchestrator.turns.transitions import Lapsed

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.4
_STUDIED_AT_START = 200
_GONE = "That message is no longer in the log, so it cannot be corrected."


@dataclass(frozen=True, slots=True)
class Weighed:
    """What counted towards a prediction."""

    examples: Sequence[Example]
    """Those of the config that are closest to the text."""
    lessons: Sequence[Evidence]
    """The weightiest first."""
    gone: int = 0
    """How many more have since been erased or taken back."""
    borrowed: int = 0
    """How many more are another hub's: see `Lessonbook.borrowed`."""


@dataclass
class Lessons:
    book: Lessonbook
    """What the decider reads."""
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _connections: Connections

    def __post_init__(self) -> None:
        self._sync = LessonSync(self.book, self._store, lambda: self._current.config)
        self.examples = Examples(self.book, self._current, self._clock, self._store)

    async def correct(self, message_key: str, bot: str | None, by: str) -> Evidence:
        """Returns what was known before. `bot` is None for nobody, and a bot's post stands for its question.

        Raises `OperatorError` for a message that cannot be corrected.
        """
        if bot is not None and bot not in self._current.config.members:
            raise OperatorError("There is no such bot. `/floor bots` lists them.")
        if (message := await self._question(message_key)) is None:
            raise OperatorError(_GONE)
        if (found := await self.on(message.key)) is None:
            raise OperatorError("No prediction was made for that message, so there is nothing to correct.")
        if not await lessons.correct(
            self._store, message, found.decision.context, bot, by, self._clock.now()
        ):
            raise OperatorError(_GONE)
        await self.refresh()
        return found

    async def take_back(self, message_key: str, by: str, *, feedback: bool = True) -> int:
        """Remove the correction and the feedback on a message. Returns how many there were."""
        message = await self._question(message_key)
        if message is None:
            return 0
        count = await lessons.take_back(self._store, message, by, self._clock.now(), feedback=feedback)
        await self.refresh()
        return count

    async def restore(self, message_key: str, before: Judgement, by: str) -> None:
        """Put a message's correction and reviews back as they were."""
        if message := await self._question(message_key):
            await lessons.restore(self._store, message, before, by, self._clock.now())
            await self.refresh()

    async def on(self, message_key: str) -> Evidence | None:
        """A message with its decision, correction and feedback. None if no prediction was made for it."""
        message = await self._question(message_key)
        return (await lessons.evidence(self._store, [message.key])).get(message.key) if message else None

    async def listed(
        self, workspace: str | None, count: int, offset: int = 0, bot: str | None = None
    ) -> list[Evidence]:
        """The messages with a correction or feedback, the latest lesson first. None is all workspaces."""
        return await self._taught(await lessons.taught(self._store, workspace, count, offset, bot))

    async def workspaces(self) -> list[str]:
        """Those that have lessons, the most recently taught first."""
        return await lessons.workspaces(self._store)

    async def weighed(self, message: Found, decision: Found) -> Weighed:
        """For a decision in the log."""
        return await self._weighed(self._current.config, message.text, decision.bot, decision.lessons or ())

    async def weigh(self, text: str, workspace: str) -> tuple[Prediction, Weighed]:
        """For a text as an opening message among other people, now. Nothing is stored.

        It is for operators, as the examples include those from the log, whatever their workspace.
        """
        situation = Situation(text, workspace=workspace, alone=False)
        prediction = await asyncio.to_thread(self._current.generation.decider.predict, situation)
        config = await asyncio.to_thread(self.examples.added_to, self._current.config)
        return prediction, await self._weighed(config, text, prediction.bot, prediction.lessons)

    async def load(self) -> None:
        """Older lessons hold for the same words at once, and for similar ones as `follow` gets to them."""
        await self._sync.read()
        await self._sync.study(_STUDIED_AT_START)
        await self.examples.follow(self._sync.last_change)

    async def refresh(self) -> None:
        """Put in force what has changed, here or in another process."""
        corrected = await self._sync.read()
        await self._sync.study()
        for found in corrected:
            await self._take_the_floor_back(found)
        await self.examples.follow(self._sync.last_change)

    async def settle(self) -> None:
        """Wait until all that has been taught is in force, with the decisions that were left standing."""
        await self.refresh()
        await self._sync.finish()

    async def follow(self) -> None:
        """Runs for as long as the hub does."""
        while True:
            try:
                await self.refresh()
                until = self._clock.monotonic() + _POLL_SECONDS
                while self._sync.is_behind and self._clock.monotonic() < until:
                    await self._sync.catch_up()
            except Exception as error:
                if not isinstance(error, UNAVAILABLE):  # an outage is reported by what it holds up
                    log.error("Lessons could not be read: %s", without_message(error))
                until = self._clock.monotonic() + RETRY_SECONDS
            await self._clock.sleep(until - self._clock.monotonic())

    async def _question(self, message_key: str) -> Found | None:
        named = await message_queries.messages(self._store, [message_key])
        message = await message_queries.question(self._store, named[0]) if named else None
        return message if message and message.deleted_at is None else None

    async def _taught(self, keys: Sequence[str]) -> list[Evidence]:
        found = await lessons.evidence(self._store, keys)
        return [each for key in keys if (each := found.get(key)) and (each.correction or each.feedback)]

    async def _weighed(self, config: Config, text: str, bot: str | None, keys: Sequence[str]) -> Weighed:
        examples: Sequence[Example] = ()
        if space := self.book.space:
            profiles = [each for each in config.profiles if bot in (None, each.key)]
            examples = await asyncio.to_thread(closest_examples, space, profiles, text)
        taught = await self._taught(keys)
        borrowed = sum(bool(self.book.borrowed and self.book.borrowed[0].on(key)) for key in keys)
        return Weighed(examples, taught, len(keys) - len(taught) - borrowed, borrowed)

    async def _take_the_floor_back(self, found: Evidence) -> None:
        """If the wrong bot is still waiting on that message, saying it again must reach the right one."""
        message = message_from(found.message)
        if not found.correction or not self._connections.get(message.place):
            return  # the process that serves there does it when it sees the correction
        key = conversation_key(self._channels.answer_place(message), message.author.id)
        cell = await self._state.conversations.get(key)
        if (conversation := cell.value) and conversation.floor not in (None, found.correction.bot):
            answered = [old.id for old in conversation.history if old.bot]
            if answered[-1:] == [message.id]:
                await self._store.commit(self._state.changes(key, cell, Lapsed()))
