"""Remembers what was worked out from the opening of a text."""

from collections.abc import Callable
from typing import Generic, TypeVar

from orchestrator.runtime.caches import text_cache

T = TypeVar("T")


class TextCache(Generic[T]):
    """Texts are cut before they become keys, so that long messages cannot fill the memory."""

    def __init__(self, work: Callable[[str], T], *, characters: int, size: int) -> None:
        self._cached, self._characters = text_cache(size)(work), characters
        self.__wrapped__ = work
        self.cache_info, self.cache_clear = self._cached.cache_info, self._cached.cache_clear

    def __call__(self, text: str) -> T:
        return self._cached(text[: self._characters])
