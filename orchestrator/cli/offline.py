"""`floorkeeper replay` and `floorkeeper evaluate`."""

import typer

from orchestrator.cli.options import ConfigOption, JsonOption, LogArgument

commands = typer.Typer()


@commands.command()
def replay(log: LogArgument, config: ConfigOption = None) -> None:
    """Print who would answer each message of a log."""
    from orchestrator.cli import replaying

    replaying.print_replay(log, config)


@commands.command()
def evaluate(log: LogArgument, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Score a replay against what the log shows."""
    from orchestrator.cli import replaying

    replaying.print_evaluation(log, config, as_json=as_json)
