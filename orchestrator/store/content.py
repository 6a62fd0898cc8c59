"""Stores any `Content`. A field goes to the column of its name, or else into `extras`."""

import json
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Table

from bots.content import Content
from orchestrator.store import tables

_CONTENT = TypeAdapter(Content)
_EMPTY = {
    table: {field.name: field.default for field in fields(Content) if field.name in table.c}
    for table in (tables.messages, tables.replies)
}


def columns(content: Content, table: Table) -> dict[str, Any]:
    given = (
        {"text": content.text} if content.is_plain else _CONTENT.dump_python(content, exclude_defaults=True)
    )
    own = {name: given.pop(name, default) for name, default in _EMPTY[table].items()}
    return own | {"extras": json.dumps(given) if given else None}


def content_from(row: Any, table: Table) -> Content:
    own = {name: getattr(row, name) for name in _EMPTY[table]}
    return _CONTENT.validate_python(own | json.loads(row.extras) if row.extras else own)
