"""The platforms that this hub can post on just now, each for the partition that it serves."""

from orchestrator.hub.ports import Partition, Platform
from orchestrator.turns.messages import Place


class Connections:
    def __init__(self) -> None:
        self.by_partition: dict[Partition, Platform] = {}

    @property
    def names(self) -> list[str]:
        return sorted({partition.platform for partition in self.by_partition})

    def get(self, place: Place) -> Platform | None:
        for partition, platform in self.by_partition.items():
            if partition.holds(place):
                return platform
        return None

    def at(self, place: Place) -> Platform:
        platform = self.get(place)
        assert platform is not None, "no work is begun for a place until its platform is attached"
        return platform
