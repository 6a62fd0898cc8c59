"""`floorkeeper replay`."""

from orchestrator.cli.options import (
    ClosedLoopOption,
    ConfigOption,
    LessonsOption,
    LogArgument,
    ModelOption,
    NoMemoizationOption,
    WorkspaceOption,
)


def replay(
    log: LogArgument,
    config: ConfigOption = None,
    model: ModelOption = None,
    closed_loop: ClosedLoopOption = False,
    no_memoization: NoMemoizationOption = False,
    lessons: LessonsOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print who would answer each message of a log."""
    from orchestrator.lab.report import run

    run.print_replay(log, run.Setup(config, model, closed_loop, no_memoization, lessons, workspace))
