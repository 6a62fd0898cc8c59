"""Writes the database's conversations as JSON Lines."""

import asyncio
import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from rich.progress import Progress

from orchestrator.config.environment import read_environment
from orchestrator.config.loading import load_config
from orchestrator.lab.archive import dump, logs_from_database
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.progress import progress_bar
from orchestrator.runtime.temporary_files import atomic_write, discard_when_stopped
from orchestrator.store.archive import opened
from orchestrator.store.database import database_file, require


def run_export(out: Path | None, config_path: Path | None) -> str:
    with redirect_stdout(sys.stderr):  # importing a bot may print
        config, url = load_config(config_path), read_environment().database_url()
    fix = (
        "Run this where the hub runs, or set "
        "FLOORKEEPER_DATABASE_URL (to sqlite:///floorkeeper-chat.db for `floorkeeper chat`)."
    )
    asyncio.run(require(url, fix))
    database = database_file(url)
    if out and out.exists() and (not out.is_file() or (database and out.samefile(database))):
        raise OperatorError(
            f"{out} is the database, a folder or a device. Give --out a file such as log.jsonl.gz."
        )

    async def write_all(file: BinaryIO | BufferedIOBase, bar: Progress) -> str:
        task = bar.add_task("Exporting", total=None)
        conversations = asked = labels = 0
        async with opened(url) as store:
            async for log in logs_from_database(store, config):
                file.write(f"{dump(log)}\n".encode())
                confirmed = [entry.confirmed for entry in log.messages if entry.role == "user"]
                conversations, asked, labels = (
                    conversations + 1,
                    asked + len(confirmed),
                    labels + sum(confirmed),
                )
                bar.advance(task)
        return f"Exported {conversations:,} logs. {labels:,} of people's {asked:,} messages are labels."

    with _output(out) as file, progress_bar() as bar:
        return asyncio.run(write_all(file, bar))


@contextmanager
def _output(out: Path | None) -> Iterator[BinaryIO | BufferedIOBase]:
    if out is None:
        yield sys.stdout.buffer
        return
    discard_when_stopped()
    with (
        atomic_write(out) as unfinished,
        gzip.open(unfinished, "wb", 6) if out.suffix.lower() == ".gz" else unfinished.open("wb") as file,
    ):
        yield file
