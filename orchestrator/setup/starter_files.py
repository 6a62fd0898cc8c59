"""`floorkeeper init`: writes a first config and `.env`, and never touches a file that exists."""

import os
import secrets
import shlex
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from orchestrator.runtime.errors import OperatorError

ENV_FILE = Path(".env")


def write_starters(config: Path) -> Iterator[str]:
    """Yields what to tell the operator."""
    templates, name = files(__package__), shlex.quote(str(config))
    toml = (templates / "starter.toml").read_text("utf-8").replace("CONFIG_FILE", " ".join(name.split()))
    env = (templates / "starter.env").read_text("utf-8").replace("NEW_TOKEN", secrets.token_urlsafe(32))
    yield _create(config, toml, 0o666)
    yield _create(ENV_FILE, env, 0o600)
    yield f"Try the bots now:  floorkeeper chat --config {name}"
    yield f"For Discord or Slack, fill in {ENV_FILE} and check it:  floorkeeper doctor --config {name}"


def _create(path: Path, text: str, mode: int) -> str:
    try:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text)
    except FileExistsError:
        return f"Kept {path}, which exists already."
    except OSError as error:
        raise OperatorError(f"{path} could not be written: {error.strerror}. Check its folder.") from error
    return f"Wrote {path}."
