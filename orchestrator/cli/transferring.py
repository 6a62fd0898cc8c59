"""Carries out `floorkeeper import` and `floorkeeper export`."""

import asyncio
import gzip
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from orchestrator.config import load_config
from orchestrator.environment import read_environment
from orchestrator.errors import OperatorError
from orchestrator.lab.archive import dump, logs_from_database
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.summary import Tally, summary
from orchestrator.store.archive import database_file
from orchestrator.store.store import Store


def run_import(
    paths: Sequence[Path],
    config_path: Path | None,
    pairs: Sequence[str],
    *,
    private: bool,
    mentions_only: bool,
) -> Iterator[str]:
    from orchestrator.lab.importing.importer import Importer, Source, find_sources  # loads both platforms

    config, url = load_config(config_path), read_environment().database_url()
    bots = BotMap(config, pairs)

    async def store_all(sources: Sequence[Source], bar: Progress) -> Tally:
        store = await Store.open(url)
        importer = Importer(store, config, bots, private=private, mentions_only=mentions_only)
        try:
            for source in sources:
                task = bar.add_task("Importing", total=None if isinstance(source, Path) else len(source))
                await importer.add(source, partial(bar.advance, task))
                bar.remove_task(task)
        except OperatorError as error:
            if stored := importer.tally.new:
                raise OperatorError(
                    f"{error}\nThe {stored:,} messages before it are stored, and importing again is safe."
                ) from error
            raise
        finally:
            await store.close()
        return importer.tally

    with ExitStack() as stack:
        sources = [source for path in paths for source in find_sources(path, stack)]
        return summary(asyncio.run(store_all(sources, stack.enter_context(_progress()))), bots)


def run_export(out: Path | None, config_path: Path | None) -> str:
    with redirect_stdout(sys.stderr):  # importing a bot may print
        config, url = load_config(config_path), read_environment().database_url()
    database = database_file(url)
    if not database.is_file():
        raise OperatorError(
            f"There is no database at {database}. Run this where the hub runs, or set "
            "FLOORKEEPER_DATABASE_URL (to sqlite:///floorkeeper-chat.db for `floorkeeper chat`)."
        )
    if out and out.exists() and (not out.is_file() or out.samefile(database)):
        raise OperatorError(
            f"{out} is the database, a folder or a device. Give --out a file such as log.jsonl.gz."
        )

    async def write_all(file: BinaryIO | BufferedIOBase, bar: Progress) -> str:
        store, task = await Store.open(url), bar.add_task("Exporting", total=None)
        conversations = asked = labels = 0
        try:
            async for log in logs_from_database(store, config):
                file.write(f"{dump(log)}\n".encode())
                confirmed = [entry.confirmed for entry in log.messages if entry.role == "user"]
                conversations, asked, labels = (
                    conversations + 1,
                    asked + len(confirmed),
                    labels + sum(confirmed),
                )
                bar.advance(task)
        finally:
            await store.close()
        return f"Exported {conversations:,} logs. {labels:,} of people's {asked:,} messages are labels."

    with _output(out) as file, _progress() as bar:
        return asyncio.run(write_all(file, bar))


@contextmanager
def _output(out: Path | None) -> Iterator[BinaryIO | BufferedIOBase]:
    """A file appears only once it is whole, and only its owner can read it."""
    if out is None:
        yield sys.stdout.buffer
        return
    try:
        with TemporaryDirectory(prefix=".export-", dir=out.parent) as folder:
            draft = Path(folder, out.name)
            draft.touch(0o600)
            with gzip.open(draft, "wb", 6) if out.suffix.lower() == ".gz" else draft.open("wb") as file:
                yield file
            draft.replace(out)
    except OSError as error:
        raise OperatorError(f"{out} could not be written: {error.strerror}. Check its folder.") from error


def _progress() -> Progress:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
