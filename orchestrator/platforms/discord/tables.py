"""Redraws Markdown tables, which Discord shows as raw pipes."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len

from orchestrator.platforms.splitting import outside_code
from orchestrator.platforms.table_cells import cells, escaped, plain

_WIDEST = 56
"""In columns. A code block wraps what does not fit the window, which scrambles a grid."""
_GAP = "  "
_MOST_REPEATED = 10_000
"""Characters of headings. A list repeats them for each row, which could multiply the reply's length."""

_MARGIN = re.compile(r"[ \t>]*")
_RULE = re.compile(r":?-+:?")
_LOST_IN_CODE = re.compile(r"\]\(|://|~~|```|\|\||<[@#:]|<[at]:")
"""Links, struck text, fences, spoilers, mentions, custom emoji and times."""

Row = list[str]


def redraw_tables(text: str) -> str:
    return outside_code(text, lambda prose: "\n".join(_redrawn(prose.split("\n")))) if "|" in text else text


def _redrawn(lines: list[str]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        end = start
        while end < len(lines) and "|" in lines[end]:
            end += 1
        rows = [cells(line.removeprefix(_margin(line))) for line in lines[start:end]]
        heads = [
            index
            for index, rule in enumerate(rows[1:])
            if len(rule) == len(rows[index]) and all(map(_RULE.fullmatch, rule))
        ]
        if heads:
            head = heads[0]
            yield from lines[start : start + head]
            margin = _margin(lines[start + head])
            yield from (
                margin + line for line in _table(rows[head], rows[head + 1], rows[head + 2 :], margin)
            )
        else:
            yield from lines[start:end]
        yield from lines[end : end + 1]
        start = end + 1


def _margin(line: str) -> str:
    return match[0] if (match := _MARGIN.match(line)) else ""


def _table(head: Row, rule: Row, body: list[Row], margin: str) -> list[str]:
    rows = [head, *body]
    fits = all(len(row) <= len(head) and sum(map(len, row)) <= 2 * _WIDEST for row in rows)
    if fits and not margin and not any(_LOST_IN_CODE.search(cell) for row in rows for cell in row):
        grid = [list(map(plain, row)) for row in rows]
        widths = [max(1, *map(cell_len, column)) for column in zip_longest(*grid, fillvalue="")]
        if sum(widths) + len(_GAP) * (len(widths) - 1) <= _WIDEST:
            grid.insert(1, ["-" * width for width in widths])
            return ["```", *(_GAP.join(map(_padded, row, widths, rule)).rstrip() for row in grid), "```"]
    head, *body = (list(map(escaped, row)) for row in rows)
    return list(_listed(head, body))


def _padded(cell: str, width: int, rule: str) -> str:
    room = width - cell_len(cell)
    before = 0 if not rule.endswith(":") else room // 2 if rule.startswith(":") else room
    return " " * before + cell + " " * (room - before)


def _listed(head: Row, body: list[Row]) -> Iterator[str]:
    if not body or sum(map(len, head)) * len(body) > _MOST_REPEATED:
        yield from ("- " + " · ".join(row) for row in (head, *body))
        return
    for row in body:
        title, *rest = (
            f"{label}: {cell}" if label and cell else cell
            for label, cell in zip_longest(head[: len(row)], row, fillvalue="")
        )
        if title or any(rest):
            yield title if "*" in title or title.endswith("\\") else f"**{title or '…'}**"
        yield from (f"- {each}" for each in rest if each)
