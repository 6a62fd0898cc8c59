"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A TOML config. Without one, the bundled bots run."),
]
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="A JSON Lines log, gzipped or not.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A trained model. Without one, it starts cold.")
]
