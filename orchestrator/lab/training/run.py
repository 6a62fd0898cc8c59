"""One run of training, from files or the database to a sentence that says how it went."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from orchestrator.config.config import Config
from orchestrator.config.environment import read_environment
from orchestrator.lab.logs import read_logs
from orchestrator.lab.training.models import NO_LABELS, Trainer
from orchestrator.lab.training.samples import Sampler, may_teach_a_bot, samples_from
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.samples import Sample
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.addressing import Addresser

_NICENESS = 4


def run_training(config: Config, paths: Sequence[Path], out: Path | None) -> str:
    if out and out.exists() and not out.is_dir():
        raise OperatorError(f"--out needs a folder, and {out} is a file. Choose another name.")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:

        def track(items: Sequence[Any], doing: str) -> Iterable[Any]:
            return bar.track(items, description=doing)

        advance = partial(bar.advance, replaying := bar.add_task("Replaying", total=None))
        if paths:
            samples = _from_files(paths, config, advance)
        else:
            if sys.platform != "win32":
                os.nice(_NICENESS)  # a hub may be running on this database
            samples = asyncio.run(_from_database(config, advance))
        bar.remove_task(replaying)
        encoder = Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
        trainer = Trainer(config, encoder, track)
        return trainer.write(samples, out) if out else trainer.challenge(samples)


def _from_files(paths: Sequence[Path], config: Config, advance: Callable[[], None]) -> list[Sample]:
    if all(path.is_file() for path in paths):  # a pipe can be read only once
        addresser, empty = Addresser(config.profiles), True
        for log in (log for path in paths for log in read_logs(path)):
            if may_teach_a_bot(log, config, addresser):
                break
            empty = False
        else:
            raise _no_conversations(", ".join(map(str, paths))) if empty else OperatorError(NO_LABELS)
    return samples_from((log for path in paths for log in read_logs(path)), config, advance)


async def _from_database(config: Config, advance: Callable[[], None]) -> list[Sample]:
    from orchestrator.lab.archive import logs_from_database, may_hold_labels
    from orchestrator.store.archive import is_empty, opened
    from orchestrator.store.database import require

    url = read_environment().database_url()
    await require(
        url, "Name a log to learn from, run this where the hub runs, or set FLOORKEEPER_DATABASE_URL."
    )
    async with opened(url) as store:
        if await is_empty(store):
            raise _no_conversations("the database")
        if not await may_hold_labels(store, config):
            raise OperatorError(NO_LABELS)
        sampler = Sampler(config)
        async for log in logs_from_database(store, config):
            sampler.add(log)
            advance()
    return sampler.samples()


def _no_conversations(source: str) -> OperatorError:
    return OperatorError(f"There are no conversations in {source}. Name a log that has some.")
