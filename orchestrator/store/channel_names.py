"""What channels are called, for display alone. Everything else goes by their ids."""

from collections.abc import Collection

from sqlalchemy import delete, select

from orchestrator.store.archive import IMPORTED
from orchestrator.store.store import Store
from orchestrator.store.tables import channel_names

_n = channel_names.c


class Names(dict[tuple[str, str], str]):
    def of(self, platform: str, channel: str) -> str | None:
        """An import goes by the live channel's name, which is the later one."""
        return self.get((platform.removeprefix(IMPORTED), channel)) or self.get((platform, channel))


async def read(store: Store, channels: Collection[str]) -> Names:
    rows = await store.rows(select(channel_names).where(_n.channel.in_(channels)))
    return Names({(row.platform, row.channel): row.name for row in rows})


async def erase(store: Store, channel: str) -> None:
    async with store.transaction() as connection:
        await connection.execute(delete(channel_names).where(_n.channel == channel))
