"""The shipped rule files, and the loading of any rule file."""

import os
from collections.abc import Sequence
from pathlib import Path

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.toml_files import fault, read_toml
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import BadRule, RuleFile, Rules

_MAX_DEPTH = 8
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_rules(name: str, folder: Path, profiles: Sequence[Profile]) -> Rules:
    """`name` is a shipped set, or a path from `folder`."""
    return _load(name, folder, profiles, 0)[1]


def _load(name: str, folder: Path, profiles: Sequence[Profile], depth: int) -> tuple[RuleFile, Rules]:
    path = SHIPPED.get(name.lower(), folder / name)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise OperatorError(f"There is no rule file {path}. Give a path, or one of: {', '.join(SHIPPED)}.")
    file = read_toml(path, RuleFile)
    if file.extends:
        if depth == _MAX_DEPTH:
            raise OperatorError(
                f"{path}, at extends: files extend each other in a circle, or over {depth} deep."
            )
        file = file.on_top_of(_load(file.extends, path.parent, profiles, depth + 1)[0])
    try:
        return file, Rules(file, profiles)
    except BadRule as error:
        raise OperatorError(fault(str(path), error.place, str(error))) from error
