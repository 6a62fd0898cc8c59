"""Caches whose keys are people's words. Erasure empties them all."""

from collections.abc import Callable
from functools import _lru_cache_wrapper, lru_cache
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_caches: "WeakSet[_lru_cache_wrapper[Any]]" = WeakSet()


def text_cache(size: int) -> "Callable[[Callable[..., T]], _lru_cache_wrapper[T]]":
    """As `lru_cache`."""

    def decorate(work: Callable[..., T]) -> "_lru_cache_wrapper[T]":
        _caches.add(cached := lru_cache(size)(work))
        return cached

    return decorate


def clear_text_caches() -> None:
    for cache in list(_caches):
        cache.cache_clear()
