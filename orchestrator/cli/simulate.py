"""`floorkeeper simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.cli.options import ConfigOption, JsonOption

THRESHOLD_MISSED = 3


def _file(purpose: str) -> Any:
    return typer.Option(metavar="FILE", help=purpose)


def _share(purpose: str) -> Any:
    return typer.Option(metavar="SHARE", min=0, max=1, help=f"Exit with {THRESHOLD_MISSED} {purpose}.")


def simulate(
    config: ConfigOption = None,
    dialogues: Annotated[int, typer.Option(metavar="N", min=1, max=20_000, help="One a person.")] = 100,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed repeats a run.")] = 0,
    people: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="How many share a channel.")] = 4,
    as_json: JsonOption = False,
    html: Annotated[Path | None, _file("Also write the report as one page.")] = None,
    export: Annotated[Path | None, _file("Write the transcripts as a log for train.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="How many failures to show.")] = 5,
    interaction_model: Annotated[Path | None, _file("YAML in the UserSimCRS format.")] = None,
    history: Annotated[Path | None, _file("Past dialogues: a log, or a hub's SQLite file.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A trained model. By default, the one in use.")
    ] = None,
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="Rules in place of the config's.")] = None,
    min_success: Annotated[float, _share("if fewer dialogues succeed")] = 0,
    max_wrong_bot: Annotated[float, _share("if the wrong bot answers more often")] = 1,
    max_interruptions: Annotated[float, _share("if more talk between people is answered")] = 1,
    max_violations: Annotated[int, typer.Option(metavar="N", min=0, help="Likewise for violations.")] = 0,
) -> None:
    """Simulate people talking to the bots, on a scratch database. Remote bots are really called."""
    import contextlib
    import json
    import sys

    from rich.console import Console

    from orchestrator.app import open_hub
    from orchestrator.lab.report.run import Setup
    from orchestrator.lab.simulation import display, run
    from orchestrator.lab.simulation.report import summarise
    from orchestrator.lab.simulation.simulator import Plan
    from orchestrator.predict.learned.versions import current_model

    setup = Setup(config, model, closed_loop=False, no_memoization=False, rules=rules)
    source = run.Source(setup.load, interaction_model, history)
    loaded = source.load()
    run.check_outputs(loaded, [html, export])
    with contextlib.redirect_stdout(sys.stderr):  # a bot's stray print must not spoil the report
        simulation = run.run(
            open_hub,
            source,
            loaded,
            Plan(dialogues, seed, people, model or current_model(loaded.models_folder)),
        )
    report = summarise(simulation, limit)
    if html:
        run.write(html, display.page(report))
    if export:
        run.export(simulation, export)
    if as_json:  # after the files, since a reader such as `head` may end the command
        typer.echo(json.dumps(report))
    else:
        display.show(Console(), report)
    if missed := [*run.shortfalls(report, min_success, max_wrong_bot, max_interruptions, max_violations)]:
        typer.echo(f"Failed: {'; '.join(missed)}.", err=True)
        raise typer.Exit(THRESHOLD_MISSED)
