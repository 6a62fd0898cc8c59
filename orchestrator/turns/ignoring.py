"""The prefixes and patterns that a channel ignores. Patterns are RE2's, which never backtracks."""

from collections.abc import Sequence
from typing import Any

import re2

from orchestrator.runtime.caches import text_cache
from orchestrator.runtime.offloading import offload
from orchestrator.turns.prediction import Silence

IGNORED = "ignored"

READ_CHARACTERS = 2000
MAX_INSTRUCTIONS = 5000
"""In a channel's compiled patterns together. A search takes at most this many steps for each byte read."""
_QUICK_STEPS = 100_000
"""About a millisecond at worst. A longer search leaves the event loop."""


class Ignored:
    def __init__(self, prefixes: Sequence[str] = (), patterns: Sequence[str] = ()) -> None:
        """Raises ValueError, with the cause and the fix, for patterns that cannot be used."""
        self._prefixes = [prefix.casefold() for prefix in prefixes]
        self._patterns = [_compiled(pattern, number) for number, pattern in enumerate(patterns, 1)]
        self._instructions = sum(pattern.programsize for pattern in self._patterns)
        if self._instructions > MAX_INSTRUCTIONS:
            raise ValueError(
                f"together the patterns are over the limit of {MAX_INSTRUCTIONS:,} instructions. "
                "Use fewer, or write + in place of a large count such as {1,500}"
            )
        self._cause = text_cache(256)(self._search)

    def cause(self, text: str) -> Silence | None:
        read = text[:READ_CHARACTERS].lstrip()
        if self._instructions * len(read) < _QUICK_STEPS:
            return self._cause(read)
        return offload(lambda: self._cause(read))

    def _search(self, text: str) -> Silence | None:
        folded = text.casefold()
        for number, prefix in enumerate(self._prefixes, 1):
            if folded.startswith(prefix):
                return Silence(IGNORED, f"it starts with entry {number} of this channel's ignore_prefixes")
        for number, pattern in enumerate(self._patterns, 1):
            if pattern.search(text):
                return Silence(IGNORED, f"it matches entry {number} of this channel's ignore_patterns")
        return None


def _compiled(pattern: str, number: int) -> Any:
    options = re2.Options()
    options.log_errors, options.case_sensitive, options.never_capture = False, False, True
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(
            f"pattern {number} is not valid ({cause}). Use RE2's syntax, which has no look-around and no "
            "back-references, and put a backslash before a mark that stands for itself"
        ) from None
    if compiled.search("") and compiled.search("a") and compiled.search("Z 1"):
        raise ValueError(f"pattern {number} matches any message. Look for a stray | or *")
    return compiled
