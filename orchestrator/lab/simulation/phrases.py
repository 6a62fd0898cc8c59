"""The sentences that simulated people draw on."""

import tomllib
from pathlib import Path
from typing import Any


def load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


PHRASES: dict[str, dict[str, list[str]]] = load("phrases.toml")
