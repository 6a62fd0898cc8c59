"""A report for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from orchestrator.lab.formats import percent, printable
from orchestrator.lab.report.changes import Trial
from orchestrator.lab.report.findings import Calibration, Findings, Outcome
from orchestrator.turns.rules import NOBODY

_COMMONEST_CONFUSIONS = 15


def show(console: Console, findings: Findings, trial: Trial | None, limit: int) -> None:
    for part in _parts(findings, trial, limit, console.width):
        console.print(part)


def _parts(findings: Findings, trial: Trial | None, limit: int, width: int) -> Iterator[RenderableType]:
    yield findings.scores
    yield from _confusion(findings.confusion, width)
    if findings.calibration.bins:
        yield _heading(f"Calibration: confidence is {percent(findings.calibration.error)} off on average")
        yield _calibration(findings.calibration)
    if worst := findings.mistakes[:limit]:
        yield _heading(f"Worst mistakes: {len(worst):,} of {len(findings.mistakes):,}")
        for mistake in worst:
            yield _case(mistake, f"chose {mistake.bot or NOBODY}", mistake.reason)
    if trial:
        now, tried = findings.scores, trial.scores
        yield _heading("With the change")
        yield Text(
            f"Routing {percent(now.routing)} -> {percent(tried.routing)}, "
            f"interruptions {percent(now.interruptions)} -> {percent(tried.interruptions)}.\n{trial.summary}"
        )
        for change in trial.changes[:limit]:
            move = f"{change.now.bot or NOBODY} -> {change.tried.bot or NOBODY} ({change.effect})"
            yield _case(change.now, move, change.tried.reason)
        if (more := len(trial.changes) - limit) > 0:
            yield Text(f"And {more:,} more: raise --limit, or use --json.")


def _confusion(confusion: dict[str, dict[str, int]], width: int) -> Iterator[RenderableType]:
    columns = [
        [str(number), *(str(row[bot] or ".") for row in confusion.values())]
        for number, bot in enumerate(confusion, 1)
    ]
    names = ["", *(f"{number:>2} {bot}" for number, bot in enumerate(confusion, 1))]
    if sum(max(map(len, column)) + 1 for column in [names, *columns]) <= width:
        yield _heading("Confusion: the log's answer down, our choice across")
        table = Table.grid(Column(), *(Column(justify="right") for _ in columns), padding=(0, 1))
        for number, cells in enumerate(zip(names, *columns, strict=True)):
            table.add_row(*map(Text, cells), style=None if number else "bold")
    else:
        yield _heading("Commonest confusions (--html and --json have the whole matrix)")
        table = Table("In the log", "Chosen", Column("Messages", justify="right"), box=box.SIMPLE_HEAD)
        wrong = [
            (n, due, bot) for due, row in confusion.items() for bot, n in row.items() if n and bot != due
        ]
        for count, due, bot in sorted(wrong, reverse=True)[:_COMMONEST_CONFUSIONS]:
            table.add_row(Text(due), Text(bot), f"{count:,}")
    yield table


def _calibration(calibration: Calibration) -> Table:
    headings = ("Confidence", "Messages", "Mean", "Right")
    table = Table(*(Column(heading, justify="right") for heading in headings), box=None, pad_edge=False)
    for each in calibration.bins:
        shares = percent(each.confidence), percent(each.accuracy)
        table.add_row(f"{each.low:.0%} to {each.high:.0%}", f"{each.count:,}", *shares)
    return table


def _case(outcome: Outcome, verdict: str, reason: str) -> Text:
    text = Text()
    text.append(printable(f"{outcome.conversation} #{outcome.index}"), "cyan")
    text.append(f"  log: {outcome.expected or NOBODY}, {verdict}\n")
    if outcome.question:
        text.append(f"  {outcome.floor}: {printable(outcome.question)}\n", "dim")
    return text.append(f"  > {printable(outcome.text)}\n").append(f"  {printable(reason)}", "dim")


def _heading(words: str) -> Text:
    return Text(f"\n{words}", "bold")
