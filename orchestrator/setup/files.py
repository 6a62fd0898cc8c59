"""The files in which a hub keeps people's words: who may read them, and what a crash left among them."""

import shlex
from pathlib import Path
from tempfile import gettempdir

from orchestrator.config.config import Config
from orchestrator.config.environment import CHAT_DATABASE, DATABASE, Environment
from orchestrator.predict.learned.versions import model_files
from orchestrator.runtime import permissions, temporary_files
from orchestrator.setup.findings import Findings
from orchestrator.store.database import database_file, files_of


def secure_files(config: Config, env: Environment) -> None:
    """As a hub starts."""
    permissions.restrict(_private_files(config, env))
    beside = {path.parent for path in _databases(env)}
    for folder in {*beside, config.models_folder, Path(gettempdir())}:
        temporary_files.sweep(folder)


def check_files(config: Config | None, env: Environment, findings: Findings) -> None:
    if exposed := permissions.exposed(_private_files(config, env)):
        findings.add(
            "files",
            "warning",
            "Other users of this machine can read files that hold chat text. A hub closes its own as it "
            f"starts, but not another user's. As their owner, run: chmod 600 {shlex.join(map(str, exposed))}",
        )


def _databases(env: Environment) -> set[Path]:
    return {path for name in (DATABASE, CHAT_DATABASE) if (path := database_file(env.database_url(name)))}


def _private_files(config: Config | None, env: Environment) -> list[Path]:
    databases = {path.resolve() for path in (*_databases(env), Path(CHAT_DATABASE))}
    files = [file for path in sorted(databases) for file in files_of(path)]
    return [*files, *(model_files(config.models_folder) if config else ())]
