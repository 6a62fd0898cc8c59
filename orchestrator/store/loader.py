"""Reads the state that a message needs, for everyone who is waiting in one query."""

import json
from collections import namedtuple
from collections.abc import Sequence
from typing import Any, cast

from sqlalchemy import Select, bindparam, select

from orchestrator.runtime.batching import Batches
from orchestrator.store import tables as t
from orchestrator.store.connection import Connection, Rows
from orchestrator.store.prepared import KEYS, Prepared
from orchestrator.store.records import KINDS, Namespace, Stored, message_key, stored_from
from orchestrator.store.writes import CONVERSATION, STANDING
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import Place
from orchestrator.turns.probes import Standing

Namespaces = dict[Namespace, dict[str, str]]

_MOST_KEYS = 128
_MOST_PLACES = 32

_m, _data = t.messages.c, t.bot_data.c
_COLUMNS = [column for column in _m if column is not _m.seq]  # so the key comes first
_Message = cast(Any, namedtuple("_Message", [column.name for column in _COLUMNS]))
_LATEST = Prepared(
    select(*_COLUMNS)
    .filter_by(platform=bindparam("platform"), channel=bindparam("channel"), thread=bindparam("thread"))
    .order_by(_m.at.desc(), _m.seq.desc())
    .limit(bindparam("count"))
)


class Loader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._conversations = self._by_key(select(t.conversations.c.key, t.conversations.c.state))
        self._standings = self._by_key(select(t.standings))
        kept = _data.kind.in_(KINDS) & _data.value.is_not(None)
        self._data = self._by_key(
            select(_data.owner, _data.kind, _data.bot, _data.key, _data.value).where(kept)
        )
        self._messages = self._by_key(select(*_COLUMNS))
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
        queries = [
            _LATEST(platform=platform, channel=channel, thread=thread, count=count)
            for (platform, channel, thread), count in most.items()
        ]
        for row in await self._connection.run(queries):
            place = (stored := _stored(row)).message.place
            found[place.platform, place.channel, place.thread].append(stored)
        return [found[each[:3]][: each[3]][::-1] for each in asked]

    def _by_key(self, query: Select[*tuple[Any, ...]]) -> Batches[str, Rows]:
        """The query's first column is the key."""
        prepared = Prepared(query.where(query.selected_columns[0].in_(KEYS)))

        async def load(keys: list[str]) -> list[Rows]:
            found: dict[str, list[Sequence[object]]] = {key: [] for key in keys}
            for row in await self._connection.run(prepared.among(list(found))):
                found[row[0]].append(row)
            return [found[key] for key in keys]

        return Batches(load, _MOST_KEYS)


def _stored(values: Sequence[Any]) -> Stored:
    row = _Message(*values)
    lists = {"people": json.loads(row.people), "attachments": json.loads(row.attachments)}
    return stored_from(row._replace(direct=bool(row.direct), to_hub=bool(row.to_hub), **lists))
