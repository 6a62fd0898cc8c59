"""Reads the cells of a Markdown table, for platforms that draw none.

Cells hold paths, patterns and sums, which a Markdown parser takes for emphasis and escapes. So only code,
links and whole words in bold are markup here, and all else is kept as it was written.
"""

import re

_CODE = r"(?<!`)(?P<ticks>`{1,9}+)(?!`)(?P<code>.{1,1000}?)(?<!`)(?P=ticks)(?!`)"
_LINK = r"!?\[(?P<label>[^][]*+)\]\((?P<address>(?:https?://|mailto:)(?:[^\s()]|\([^\s()]*+\))*+)\)"
_BOLD = r"(?<![^\s(])\*\*(?![\s/.])(?P<bold>[^*]++)(?<![\s/])\*\*(?![^\s.,:;!?)])"
_PIECE = re.compile(rf"\\.|{_CODE}|<br ?/?>|.", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_MARKUP = re.compile(f"{_CODE}|{_LINK}|{_BOLD}")
_MISREAD = re.compile(
    rf"{_MARKUP.pattern}|https?://\S+|<a?:\w+:\d+>|(?P<mark>[\\*]|(?<![^\W_])_|_(?![^\W_]))"
)


def cells(line: str) -> list[str]:
    row = [""]
    for piece in (match[0] for match in _PIECE.finditer(line.strip().removeprefix("|"))):
        if piece == "|":
            row.append("")
        else:
            row[-1] += "; " if _BREAK.fullmatch(piece) else piece.replace("\\|", "|")
    if len(row) > 1 and not row[-1]:
        row.pop()
    return [cell.strip() for cell in row]


def plain(cell: str) -> str:
    """For a code block."""
    return _MARKUP.sub(_unmarked, cell.replace("\t", " "))


def escaped(cell: str) -> str:
    """For Markdown."""
    return _MISREAD.sub(lambda match: f"\\{match[0]}" if match["mark"] else match[0], cell)


def _unmarked(match: re.Match[str]) -> str:
    if address := match["address"]:
        return address if match["label"] in ("", address) else f"{plain(match['label'])} ({address})"
    return match["code"] or plain(match["bold"])
