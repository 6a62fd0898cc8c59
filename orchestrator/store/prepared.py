"""SQLAlchemy statements that are compiled once and then run straight on the driver.

This is for what runs for every message, where SQLAlchemy's execution takes about three times the CPU
(`python -m benchmarks.statements`), and for what a worker must run on the session that holds its locks.
Everything else uses `Store.rows` and `Store.transaction`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from pydantic_core import to_json
from sqlalchemy import (
    JSON,
    BindParameter,
    ClauseElement,
    Column,
    ColumnElement,
    Table,
    bindparam,
    delete,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.engine.interfaces import BindTyping

from orchestrator.store.dialects import batches

Values = Mapping[str, Any]

KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
"""For `column.in_(KEYS)` in a statement that is run with `Prepared.among`."""

_DIALECT = PGDialect(paramstyle="qmark")  # type: ignore[no-untyped-call]
_DIALECT.bind_typing = BindTyping.NONE  # without casts, SQLite takes the same SQL


class Query(NamedTuple):
    sql: str
    """With a question mark for each parameter."""
    parameters: Sequence[Any] = ()


class Prepared:
    def __init__(self, statement: ClauseElement) -> None:
        self.compiled: Any = statement.compile(dialect=_DIALECT)

    def __call__(self, **values: Any) -> Query:
        """Takes a value for each `bindparam`, in the form that the driver needs."""
        state = self.compiled.construct_expanded_state(values)
        return Query(state.statement, state.positional_parameters)

    def among(self, keys: Sequence[Any], **values: Any) -> list[Query]:
        return [self(keys=some, **values) for some in batches(keys)]


@dataclass(frozen=True, eq=False)
class Insert:
    table: Table
    existing: Literal["fail", "keep", "replace", "add"] = "fail"
    """What becomes of a row that is there already. "add" sums the columns outside the key."""

    def statement(self, names: tuple[str, ...]) -> ClauseElement:
        statement, key = insert(self.table).values(_bound(names)).inline(), self.table.primary_key
        if self.existing in ("fail", "keep"):
            return statement.on_conflict_do_nothing() if self.existing == "keep" else statement
        new = {name: statement.excluded[name] for name in names if name not in key.columns}
        sums = {name: value + self.table.c[name] for name, value in new.items() if self.existing == "add"}
        return statement.on_conflict_do_update(index_elements=key, set_=new | sums)

    def queries(self, rows: Sequence[Values]) -> Iterator[Query]:
        """Many rows to a statement: SQLite's `executemany` would wait for Python's lock after each."""
        compiled = _prepared(self, tuple(rows[0])).compiled
        marks = f"({', '.join('?' * len(rows[0]))})"
        if self.existing == "replace":  # PostgreSQL lets one statement change a row only once
            key = itemgetter(*self.table.primary_key.columns.keys())
            rows = list({key(row): row for row in rows}.values())
        for some in ([row] for row in rows) if self.existing == "add" else batches(rows):
            sql = compiled.string.replace(marks, ", ".join([marks] * len(some)))
            yield Query(sql, _flat(self.table, tuple(compiled.positiontup), some))


@dataclass(frozen=True, eq=False)
class Update:
    key: Column[str]
    """Each row names its target under "which", and the rest of it is the new values."""
    only: ColumnElement[bool] = field(default_factory=true)

    def statement(self, names: tuple[str, ...]) -> ClauseElement:
        return update(self.key.table).where(self.only, self.key.in_(KEYS)).values(_bound(names))

    def queries(self, rows: Sequence[Values]) -> Iterator[Query]:
        names = tuple(name for name in rows[0] if name != "which")
        alike: defaultdict[str, list[Values]] = defaultdict(list)
        for row in {row["which"]: row for row in rows}.values():
            alike[repr(itemgetter(*names)(row))].append(row)
        for some in alike.values():
            values = dict(zip(names, _flat(self.key.table, names, some[:1]), strict=True))
            yield from _prepared(self, names).among([row["which"] for row in some], **values)


@dataclass(frozen=True, eq=False)
class Delete:
    key: Column[str]

    def statement(self, names: tuple[str, ...]) -> ClauseElement:
        return delete(self.key.table).where(self.key.in_(KEYS))

    def queries(self, rows: Sequence[Values]) -> list[Query]:
        return _prepared(self, ()).among([row["which"] for row in rows])


@cache
def _prepared(change: Insert | Update | Delete, names: tuple[str, ...]) -> Prepared:
    return Prepared(change.statement(names))


def _bound(names: tuple[str, ...]) -> dict[str, Any]:
    return {name: bindparam(name) for name in names}


def _flat(table: Table, names: tuple[str, ...], rows: Sequence[Values]) -> list[Any]:
    values = map(itemgetter(*names), rows)
    flat = list(chain.from_iterable(values) if names[1:] else values)
    for first in _json_positions(table, names):
        flat[first :: len(names)] = [
            "[]" if value in ((), []) else to_json(value).decode() for value in flat[first :: len(names)]
        ]
    return flat


@cache
def _json_positions(table: Table, names: tuple[str, ...]) -> list[int]:
    return [index for index, name in enumerate(names) if isinstance(table.c[name].type, JSON)]
