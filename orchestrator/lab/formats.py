"""What the reports of `evaluate` and `simulate` share, in the terminal and as HTML."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates(**filters: Callable[..., Any]) -> Environment:
    """Each page extends `page.html`, which loads nothing and runs nothing."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters)
    return environment


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def printable(text: str) -> str:
    """One line, which cannot move the cursor or retitle the window."""
    return "".join(character if character.isprintable() else " " for character in text)
