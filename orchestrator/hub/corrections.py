"""What admins have said about who should have answered: stored, and in force at once."""

from dataclasses import dataclass

from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.generation import Current
from orchestrator.hub.state import State
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import audit, message_queries
from orchestrator.store.message_queries import Found
from orchestrator.store.records import conversation_key, message_from
from orchestrator.store.store import Store
from orchestrator.turns.messages import Message
from orchestrator.turns.prediction import Corrections
from orchestrator.turns.transitions import Lapsed


@dataclass
class Corrector:
    in_force: Corrections
    """The dictionary that the decider reads."""
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _channels: Channels
    _connections: Connections
    _stamp: tuple[int, float] | None = None

    async def correct(self, message_key: str, bot: str | None, by: str) -> Found:
        """Returns the old decision. `bot` is None for nobody, and a bot's post stands for its question.

        The caller checks permissions. Raises `OperatorError` for a message that cannot be corrected.
        """
        if bot is not None and bot not in self._current.config.members:
            raise OperatorError("There is no such bot. `/floor bots` lists them.")
        named = await message_queries.messages(self._store, [message_key])
        message = await message_queries.question(self._store, named[0]) if named else None
        if message is None or message.deleted_at is not None:
            raise OperatorError("That message is no longer in the log, so it cannot be corrected.")
        decision = (await message_queries.decisions(self._store, [message.key])).get(message.key)
        if decision is None or not decision.context:
            raise OperatorError("No prediction was made for that message, so there is nothing to correct.")
        await audit.correct(self._store, message, decision.context, bot, by, self._clock.now())
        self.in_force[message.workspace, decision.context] = bot
        await self._take_the_floor_back(message_from(message), bot)
        return decision

    async def refresh(self) -> None:
        """They are also erased, and made in other processes: `floorkeeper web` or another worker."""
        if (stamp := await self._store.corrections_stamp()) == self._stamp:
            return
        stored = await self._store.corrections()
        for gone in self.in_force.keys() - stored.keys():
            del self.in_force[gone]
        self.in_force.update(stored)
        before, self._stamp = self._stamp, stamp
        for message, bot in await self._store.corrected_since(before[1]) if before else ():
            await self._take_the_floor_back(message, bot)

    async def _take_the_floor_back(self, message: Message, right: str | None) -> None:
        """If the wrong bot is still waiting on that message, saying it again must reach the right one."""
        if not self._connections.get(message.place):
            return  # the process that serves there does it when it sees the correction
        key = conversation_key(self._channels.answer_place(message), message.author.id)
        cell = await self._state.conversations.get(key)
        if (conversation := cell.value) and conversation.floor not in (None, right):
            answered = [old.id for old in conversation.history if old.bot]
            if answered[-1:] == [message.id]:
                await self._store.commit(self._state.changes(key, cell, Lapsed()))
