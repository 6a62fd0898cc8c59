"""For the few things that SQLite and PostgreSQL spell differently."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, FunctionElement
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

T = TypeVar("T")

BATCH = 500
"""Rows to a statement or a transaction: within both limits on parameters, and no writer waits long."""


class _Either(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Either)
def _spell(either: _Either, compiler: SQLCompiler, **options: Any) -> str:
    sqlite, postgresql = either.clauses
    return f"({compiler.process(sqlite if compiler.dialect.name == 'sqlite' else postgresql, **options)})"


def either(*, sqlite: ColumnElement[T], postgresql: ColumnElement[T]) -> ColumnElement[T]:
    """Whichever expression is for the database that runs the query."""
    return _Either(sqlite, postgresql)


def unindexed(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """The same condition, for which neither planner uses an index. PostgreSQL still knows how rare it is."""
    return condition.is_(True)


def batches(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (values[start : start + BATCH] for start in range(0, len(values), BATCH))
