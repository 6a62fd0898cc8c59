"""The few statements that run for every message, as SQL that SQLite and PostgreSQL both take.

Each handles many rows at once. SQLAlchemy's layers, and the wait for Python's lock after each row of an
`executemany`, would cost several times the work itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from pydantic_core import to_json
from sqlalchemy import JSON, Table

from orchestrator.store.dialects import batches

Values = Mapping[str, Any]


class Query(NamedTuple):
    sql: str
    """With a question mark for each parameter."""
    parameters: Sequence[Any] = ()


@dataclass(frozen=True, slots=True)
class Insert:
    table: Table
    existing: Literal["fail", "keep", "replace", "add"] = "fail"
    """What becomes of a row that is there already. "add" sums the columns outside the key."""

    def queries(self, rows: Sequence[Values]) -> Iterator[Query]:
        key, columns = [column.name for column in self.table.primary_key], tuple(rows[0])
        if self.existing == "replace":  # PostgreSQL lets one statement change a row only once
            rows = list(dict(zip(map(itemgetter(*key), rows), rows, strict=True)).values())
        for some in ([row] for row in rows) if self.existing == "add" else batches(rows):
            yield Query(_insert(self, columns, len(some)), _parameters(self.table, columns, some))


@dataclass(frozen=True, slots=True)
class Update:
    table: Table
    key: str
    """Each row names its target under "which", and the rest of it is the new values."""
    only: str = "TRUE"

    def queries(self, rows: Sequence[Values]) -> Iterator[Query]:
        columns = tuple(name for name in rows[0] if name != "which")
        alike: defaultdict[str, list[Values]] = defaultdict(list)
        for row in {row["which"]: row for row in rows}.values():
            alike[repr(itemgetter(*columns)(row))].append(row)
        changes = ", ".join(f'"{name}" = ?' for name in columns)
        start = f"UPDATE {self.table.name} SET {changes} WHERE {self.only} AND {self.key}"
        for some in alike.values():
            yield from among(
                start, [row["which"] for row in some], _parameters(self.table, columns, some[:1])
            )


@dataclass(frozen=True, slots=True)
class Each:
    """A rare statement, run once for each row."""

    sql: str

    def queries(self, rows: Sequence[Values]) -> Iterator[Query]:
        return (Query(self.sql, list(row.values())) for row in rows)


def among(start: str, keys: Sequence[Any], before: Sequence[Any] = ()) -> Iterator[Query]:
    """Ends a statement with `IN (keys)`. `before` are the parameters of its start."""
    return (Query(f"{start} IN {_marks(len(some))}", [*before, *some]) for some in batches(keys))


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"


@lru_cache(256)
def _insert(statement: Insert, columns: tuple[str, ...], rows: int) -> str:
    table, names = statement.table, ", ".join(f'"{name}"' for name in columns)
    sql = f"INSERT INTO {table.name} ({names}) VALUES {', '.join([_marks(len(columns))] * rows)}"
    if statement.existing in ("fail", "keep"):
        return sql + " ON CONFLICT DO NOTHING" * (statement.existing == "keep")
    key = [column.name for column in table.primary_key]
    changes = (
        f'"{name}" = excluded."{name}"' + f' + {table.name}."{name}"' * (statement.existing == "add")
        for name in columns
        if name not in key
    )
    return f"{sql} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {', '.join(changes)}"


def _parameters(table: Table, columns: tuple[str, ...], rows: Sequence[Values]) -> list[Any]:
    flat = (
        [*chain.from_iterable(map(itemgetter(*columns), rows))]
        if columns[1:]
        else [row[columns[0]] for row in rows]
    )
    for first in _json_positions(table, columns):
        flat[first :: len(columns)] = [
            "[]" if value in ((), []) else to_json(value).decode() for value in flat[first :: len(columns)]
        ]
    return flat


@cache
def _json_positions(table: Table, columns: tuple[str, ...]) -> list[int]:
    return [index for index, name in enumerate(columns) if isinstance(table.c[name].type, JSON)]
