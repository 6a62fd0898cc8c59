"""Stores any `Content`. A field that has no column of its own goes into `extras`."""

import json
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Table

from bots.content import Content
from orchestrator.store import tables

CONTENT = TypeAdapter(Content)
_EMPTY: dict[Table, dict[str, Any]] = {
    tables.messages: {"text": "", "attachments": (), "chosen": None},
    tables.replies: {"text": "", "choices": ()},
}


def columns(content: Content, table: Table) -> dict[str, Any]:
    given = (
        {"text": content.text} if content.is_plain else CONTENT.dump_python(content, exclude_defaults=True)
    )
    own = {name: given.pop(name, default) for name, default in _EMPTY[table].items()}
    return own | {"extras": json.dumps(given) if given else None}


def content_from(row: Any, table: Table) -> Content:
    own = {name: getattr(row, name) for name in _EMPTY[table]}
    return CONTENT.validate_python(own | json.loads(row.extras) if row.extras else own)
