"""`floorkeeper train`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption


def train(
    logs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help="JSON Lines logs. Without any, the hub's database."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Write the model here, and leave the hub's as it is."),
    ] = None,
    config: ConfigOption = None,
    back: Annotated[bool, typer.Option("--rollback", help="Go back to the model used before.")] = False,
) -> None:
    """Learn from logs. The hub takes the new model up if held-back conversations speak for it."""
    import contextlib
    import os
    import sys

    if back and (logs or out):
        raise typer.BadParameter("it trains nothing, so leave out LOG and --out.", param_hint="--rollback")
    os.environ.setdefault(
        "OMP_NUM_THREADS", "1"
    )  # the matrices are small, and a hub may need the other cores

    from orchestrator.config.loading import load_config
    from orchestrator.predict.learned.versions import rollback
    from orchestrator.runtime.temporary_files import discard_when_stopped
    from orchestrator.workers.models import shared_with_workers

    with contextlib.redirect_stdout(sys.stderr):  # importing a bot may print
        settings = load_config(config)
    discard_when_stopped()
    with contextlib.nullcontext() if out else shared_with_workers(settings):
        if back:
            typer.echo(rollback(settings.models_folder))
        else:
            from orchestrator.lab.training.run import run_training

            typer.echo(run_training(settings, logs or [], out))
