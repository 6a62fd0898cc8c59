"""Finds the vectors that are likely to be nearest, in a time that hardly grows with their number.

Only the sign of each dimension is compared, which is one bit in place of 32.
"""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector

T = TypeVar("T")

Signs = NDArray[np.uint64]


def signs(vector: Vector) -> Signs:
    bits = np.zeros(-(-len(vector) // 64) * 64, bool)
    bits[: len(vector)] = vector > 0
    return np.packbits(bits).view(np.uint64)


class Index(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._slots: dict[T, int] = {}
        self._signs: Signs = np.zeros((0, 0), np.uint64)
        """A column for each item, and spare columns."""

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: T, key: Signs) -> None:
        slot = self._slots[item] = len(self._items)
        if slot == self._signs.shape[1]:
            self._signs = np.pad(self._signs.reshape(len(key), slot), ((0, 0), (0, slot + 1)))
        self._signs[:, slot] = key
        self._items.append(item)

    def discard(self, item: T) -> None:
        if (slot := self._slots.pop(item, None)) is None:
            return
        last, end = self._items.pop(), len(self._items)
        if slot != end:
            self._items[slot], self._slots[last] = last, slot
            self._signs[:, slot] = self._signs[:, end]
        self._signs[:, end] = 0

    def near(self, key: Signs, count: int) -> list[T]:
        """In no order."""
        if len(self._items) <= count:
            return list(self._items)
        differing = np.bitwise_count(self._signs[:, : len(self._items)] ^ key[:, None])
        distances = differing.sum(axis=0, dtype=np.int32)
        return [self._items[slot] for slot in distances.argpartition(count)[:count].tolist()]
