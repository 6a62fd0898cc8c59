"""Who serves what, kept in PostgreSQL's advisory locks. They end with the session, and so with the worker."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from zlib import crc32

from sqlalchemy import Function, case, column, func, select, table, text

from orchestrator.hub.ports import Partition
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.connection import Connection
from orchestrator.store.prepared import Prepared


class _Lock(IntEnum):
    HOLDS = 0x464B01
    WILLING = 0x464B02
    SHARDS = 0x464B03
    JOINING = 0x464B04


_locks = table("pg_locks", *map(column, ("classid", "objid", "pid"))).c
_GRANTED = text("""locktype = 'advisory' AND objsubid = 2 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""")
_OTHERS = Prepared(select(*_locks).where(_GRANTED, _locks.pid != func.pg_backend_pid()))


@dataclass(slots=True)
class Peers:
    """The other workers, by the id of their session."""

    holders: dict[int, int] = field(default_factory=dict)
    willing: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))

    def taken(self, partition: Partition) -> bool:
        return _key(partition) in self.holders

    def rivals(self, partition: Partition) -> set[int]:
        return self.willing[_key(partition)]

    def least_load(self, partition: Partition) -> float:
        """How many partitions the least busy of the others that could serve this one holds."""
        loads = Counter(self.holders.values())
        return min((loads[worker] for worker in self.rivals(partition)), default=float("inf"))


class Locks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def peers(self) -> Peers:
        peers = Peers()
        for kind, key, worker in await self._connection.run([_OTHERS()]):
            if kind == _Lock.HOLDS:
                peers.holders[key] = worker
            elif kind == _Lock.WILLING:
                peers.willing[key].add(worker)
        return peers

    async def agree_on(self, shards: int) -> None:
        """Workers that divided Discord differently would serve the same places under different locks.

        They look one at a time, and one that is refused takes no lock, so it cannot turn another away.
        """
        alone = select(func.pg_advisory_xact_lock(_Lock.JOINING, 0))
        take = case((func.count() == 0, func.pg_try_advisory_lock_shared(_Lock.SHARDS, shards)))
        differing = (_GRANTED, _locks.classid == _Lock.SHARDS, _locks.objid != shards)
        look = select(func.min(_locks.objid), take).where(*differing)
        *_, (theirs, taken) = await self._connection.run([Prepared(alone)(), Prepared(look)()], writing=True)
        if not taken:
            raise OperatorError(
                f"Another worker runs with DISCORD_SHARDS={theirs}, and this one with {shards}. "
                "Give them all the same. To change it, stop them all first."
            )

    async def volunteer(self, partition: Partition) -> None:
        await self._call(func.pg_advisory_lock_shared(_Lock.WILLING, _key(partition)))

    async def withdraw(self, partition: Partition) -> None:
        await self._call(func.pg_advisory_unlock_shared(_Lock.WILLING, _key(partition)))

    async def claim(self, partition: Partition) -> bool:
        return bool(await self._call(func.pg_try_advisory_lock(_Lock.HOLDS, _key(partition))))

    async def release(self, partition: Partition) -> None:
        await self._call(func.pg_advisory_unlock(_Lock.HOLDS, _key(partition)))

    async def _call(self, function: Function[object]) -> object:
        return (await self._connection.run([Prepared(select(function))()]))[0][0]


def _key(partition: Partition) -> int:
    return crc32(str(partition).encode()) >> 1
