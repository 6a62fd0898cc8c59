"""Sums chosen rows of a table of weights without letting go of the GIL.

NumPy releases it to gather rows, and beside a busy event loop it can take 5 ms to come back. It keeps it
to gather up to 500 single items, so each row is viewed as one.
"""

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector


class Rows:
    def __init__(self, table: Vector) -> None:
        flat = np.ascontiguousarray(table, np.float32).reshape(len(table), -1)
        self._width = flat.shape[1]
        self._items = flat.view((np.void, flat[0].nbytes))[:, 0]

    def total(self, chosen: NDArray[np.intp]) -> Vector:
        return self.weighted(chosen, np.ones(len(chosen), np.float32))

    def weighted(self, chosen: NDArray[np.intp], weights: Vector) -> Vector:
        return weights @ self._items[chosen].view(np.float32).reshape(-1, self._width)
