"""Reads the state that a message needs, for everyone who is waiting in one query."""

import json
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from orchestrator.runtime.batching import Batches
from orchestrator.store.connection import Connection, Rows
from orchestrator.store.prepared import Query, among
from orchestrator.store.records import Namespace, Stored, message_key, stored_from
from orchestrator.store.writes import CONVERSATION, STANDING
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import Place
from orchestrator.turns.probes import Standing

Namespaces = dict[Namespace, dict[str, str]]

_MOST_KEYS = 128
_MOST_PLACES = 32

_Message = namedtuple(
    "_Message",
    "key platform workspace channel thread direct id author_id author_name role text at reply_to people "
    "to_hub attachments chosen progress deleted_at person reply extras",
)
_MESSAGES = f"SELECT {', '.join(_Message._fields)} FROM messages WHERE"
_LATEST = f"{_MESSAGES} platform = ? AND channel = ? AND thread = ? ORDER BY at DESC, seq DESC LIMIT ?"


class Loader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._conversations = self._by_key("SELECT key, state FROM conversations WHERE key")
        self._standings = self._by_key("SELECT person, state FROM standings WHERE person")
        self._data = self._by_key(
            "SELECT owner, kind, bot, key, value FROM bot_data "
            "WHERE kind IN ('state', 'shared', 'memory') AND value IS NOT NULL AND owner"
        )
        self._messages = self._by_key(f"{_MESSAGES} key")
        self._latest: Batches[tuple[str, str, str, int], list[Stored]] = Batches(self._places, _MOST_PLACES)

    async def message(self, place: Place, message_id: str) -> Stored | None:
        rows = await self._messages.submit(message_key(place, message_id))
        return _stored(rows[0]) if rows else None

    async def latest(self, place: Place, count: int) -> list[Stored]:
        """The newest messages in a channel or thread, oldest first."""
        return await self._latest.submit((place.platform, place.channel, place.thread, count))

    async def conversation(self, key: str) -> Conversation | None:
        rows = await self._conversations.submit(key)
        return CONVERSATION.validate_json(rows[0][1]) if rows else None

    async def standing(self, person: str) -> Standing:
        rows = await self._standings.submit(person)
        return STANDING.validate_json(rows[0][1]) if rows else Standing()

    async def data(self, owner: str) -> Namespaces:
        """All that bots keep for one conversation, or for one person."""
        namespaces: Namespaces = {}
        for _, kind, bot, key, value in await self._data.submit(owner):
            namespaces.setdefault(Namespace(kind, owner, bot), {})[key] = value
        return namespaces

    async def close(self) -> None:
        for batches in (self._conversations, self._standings, self._data, self._messages, self._latest):
            await batches.finish()
        await self._connection.close()

    async def _places(self, asked: list[tuple[str, str, str, int]]) -> list[list[Stored]]:
        most = {each[:3]: each[3] for each in sorted(asked)}
        found: dict[tuple[str, str, str], list[Stored]] = {where: [] for where in most}
        for row in await self._connection.run(
            [Query(_LATEST, [*where, count]) for where, count in most.items()]
        ):
            place = (stored := _stored(row)).message.place
            found[place.platform, place.channel, place.thread].append(stored)
        return [found[each[:3]][: each[3]][::-1] for each in asked]

    def _by_key(self, start: str) -> Batches[str, Rows]:
        """The query's first column is the key."""

        async def load(keys: list[str]) -> list[Rows]:
            found: dict[str, list[Sequence[object]]] = {key: [] for key in keys}
            for row in await self._connection.run(list(among(start, list(found)))):
                found[row[0]].append(row)
            return [found[key] for key in keys]

        return Batches(load, _MOST_KEYS)


def _stored(values: Sequence[Any]) -> Stored:
    row = _Message(*values)
    lists = {"people": json.loads(row.people), "attachments": json.loads(row.attachments)}
    return stored_from(row._replace(direct=bool(row.direct), to_hub=bool(row.to_hub), **lists))
