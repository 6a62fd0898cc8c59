"""Carries out `floorkeeper import` and `floorkeeper export`."""

import asyncio
import gzip
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from rich.progress import Progress

from orchestrator.cli.progress import progress_bar
from orchestrator.config.config import load_config
from orchestrator.config.environment import read_environment
from orchestrator.lab.archive import dump, logs_from_database
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.summary import Tally, summary
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.temporary_files import atomic_write, discard_when_stopped
from orchestrator.store.archive import opened
from orchestrator.store.database import database_file, require
from orchestrator.store.erasure import forgotten
from orchestrator.turns.addressing import Addresser


def run_import(
    paths: Sequence[Path],
    config_path: Path | None,
    pairs: Sequence[str],
    *,
    private: bool,
    mentions_only: bool,
) -> Iterator[str]:
    from orchestrator.lab.importing.erased import Erased
    from orchestrator.lab.importing.importer import Importer, Source, find_sources  # loads both platforms

    config, url = load_config(config_path), read_environment().database_url()
    bots = BotMap(config, pairs)

    async def store_all(sources: Sequence[Source], bar: Progress) -> Tally:
        importer = None
        try:
            async with opened(url) as store:
                kept_since = config.hub.retained_since(time.time())
                erased = Erased(store, await forgotten(store), kept_since, Addresser(config.profiles))
                importer = Importer(store, config, bots, erased, private=private, mentions_only=mentions_only)
                for source in sources:
                    task = bar.add_task("Importing", total=None if isinstance(source, Path) else len(source))
                    await importer.add(source, partial(bar.advance, task))
                    bar.remove_task(task)
        except OperatorError as error:
            if stored := importer and importer.tally.new:
                raise OperatorError(
                    f"{error}\nThe {stored:,} messages before it are stored, and importing again is safe."
                ) from error
            raise
        return importer.tally

    with ExitStack() as stack:
        sources = [source for path in paths for source in find_sources(path, stack)]
        return summary(asyncio.run(store_all(sources, stack.enter_context(progress_bar()))), bots)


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
        atomic_write(out) as draft,
        gzip.open(draft, "wb", 6) if out.suffix.lower() == ".gz" else draft.open("wb") as file,
    ):
        yield file
