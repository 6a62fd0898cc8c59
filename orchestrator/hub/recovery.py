"""What a stopped or crashed process left undone, as the store tells it."""

from dataclasses import dataclass, field

from orchestrator.hub.ports import Partition
from orchestrator.store.records import Reply
from orchestrator.store.store import Store
from orchestrator.turns.messages import Message


@dataclass(slots=True)
class Unfinished:
    unposted: list[Reply] = field(default_factory=list)
    """Replies not known to be posted."""
    cut_off: list[Message] = field(default_factory=list)
    """Their turn had begun, so the person is to be told."""
    joined: list[Message] = field(default_factory=list)
    """They were part of one of those turns."""
    waiting: list[Message] = field(default_factory=list)

    @classmethod
    async def read(cls, store: Store) -> "Unfinished":
        found = cls(await store.unposted())
        lists = {"waiting": found.waiting, "working": found.cut_off, "joined": found.joined}
        for each in await store.unfinished():
            lists[each.progress or "waiting"].append(each.message)
        return found

    def within(self, partition: Partition) -> "Unfinished":
        return Unfinished(
            [each for each in self.unposted if partition.holds(each.place)],
            *(
                [message for message in messages if partition.holds(message.place)]
                for messages in (self.cut_off, self.joined, self.waiting)
            ),
        )
