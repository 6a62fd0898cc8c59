"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

CONFIG_FILE = Path("floorkeeper.toml")


def _or_the_one_here(path: Path | None) -> Path | None:
    """Forgetting the option must not put the bundled bots in a channel that has bots of its own."""
    return path or (CONFIG_FILE if CONFIG_FILE.is_file() else None)


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        callback=_or_the_one_here,
        help="A TOML config: floorkeeper.toml if it is here. Without one, the bundled bots run.",
    ),
]
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="A JSON Lines log, gzipped or not.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A trained model. Without one, it starts cold.")
]
ClosedLoopOption = Annotated[
    bool, typer.Option("--closed-loop", help="Live with our own earlier choices, in place of the log's.")
]
NoMemoizationOption = Annotated[
    bool,
    typer.Option(
        "--no-memoization", help="Recall no stories or lessons, so that they cannot hide a weak model."
    ),
]
LessonsOption = Annotated[
    bool, typer.Option("--lessons", help="Use the corrections and feedback in the hub's database.")
]
WorkspaceOption = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Use the lessons of this server or workspace, if several have any."),
]
