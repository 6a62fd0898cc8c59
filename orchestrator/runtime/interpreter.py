"""Sets Python up for a busy hub. Together these save about a quarter of the time of a turn."""

import contextlib
import gc
import sys
from collections.abc import Iterator

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

__all__ = ["run_loop", "tuned"]

_SWITCH_SECONDS = 0.0002
"""The store's thread lets go of Python's lock for each statement, and would wait 5 ms to get it back."""
_COLLECTION_THRESHOLDS = (50_000, 10, 10)
"""A turn leaves next to no cycles, so the collector would mostly walk the caches."""


@contextlib.contextmanager
def tuned() -> Iterator[None]:
    """Enter once the models are loaded, so that no collection ever walks them."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
