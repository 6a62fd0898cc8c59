"""Finds the code in a reply, since nothing in code is markup.

A Markdown parser will not do: it gives no offsets for inline code, and takes a reasoning tag for HTML.
"""

import re
from collections.abc import Iterator

# A fence also starts after a quote's mark, or straight after a tag.
CODE = (
    r"(?:^[ \t]*+(?:(?:[-*+]|\d+[.)])[ \t]++)?|(?<=[>\]▷]) ?)(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)"
    r"(?s:.*?)(?:(?<![`~])(?P<closed>(?P=fence))[`~]*+[ \t\r]*+$|\Z)"
    r"|(?<![`\\A-Za-z0-9])(?P<ticks>`{1,9}+)(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)"
)


def beside_code(pattern: str) -> re.Pattern[str]:
    """A pattern whose matches are either code, or `pattern` outside code as the group `found`."""
    return re.compile(f"{CODE}|(?P<found>{pattern})", re.M)


def outside_code(pattern: re.Pattern[str], text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """For a pattern from `beside_code`."""
    return (match for match in pattern.finditer(text, start) if match["found"])


def with_fence_closed(text: str) -> str:
    for code in re.finditer(CODE, text, re.M):
        if code["fence"] and not code["closed"]:
            line = text[text.rfind("\n", 0, code.start("fence")) + 1 : code.start("fence")]
            return f"{text}\n{re.sub(r'[^>]', ' ', line)}{code['fence']}"
    return text
