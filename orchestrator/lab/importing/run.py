"""One run of importing, from paths to the lines that say how it went."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rich.progress import Progress

from orchestrator.config.environment import read_environment
from orchestrator.config.loading import load_config
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.erased import Erased
from orchestrator.lab.importing.importer import Importer, Source, find_sources
from orchestrator.lab.importing.summary import Tally, summary
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.progress import progress_bar
from orchestrator.store.archive import opened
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
