"""Shows a report in the terminal, or as one HTML page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator.lab.formats import percent, printable, templates
from orchestrator.lab.simulation.report import Report


@dataclass(frozen=True, slots=True)
class _Section:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def show(console: Console, report: Report) -> None:
    console.print(Text(_title(report), "bold"))
    figures = Table.grid(padding=(0, 2))
    for name, value, note in _figures(report):
        figures.add_row(name, Text(value, "bold"), Text(note, "dim"))
    console.print(figures)
    for section in _sections(report):
        table = Table(*section.headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in section.rows:
            table.add_row(*map(_plain, row))
        console.print(Text(f"\n{section.title}", "bold"), table)
    for failure in report["failures"]:
        console.print(_plain(f"\nFailed, {failure['id']}: {'; '.join(failure['faults'])}", "bold"))
        console.print(_plain(f"Goal: {_goal(failure['goal'])}", "dim"))
        for said in failure["transcript"]:
            text = f"  {said['speaker']}: {' '.join(said['text'].split())}"
            console.print(_plain(text, "cyan" if said["role"] == "user" else ""))
            if said["note"]:
                console.print(_plain(f"    {said['note']}", "yellow"))


def page(report: Report) -> str:
    template = templates(goal=_goal).get_template("simulation/page.html")
    return template.render(
        title=_title(report),
        figures=_figures(report),
        sections=_sections(report),
        failures=report["failures"],
    )


def _plain(value: object, style: str = "") -> Text:
    """Neither markup nor an escape sequence in a bot's words may reach the terminal."""
    return Text("\n".join(map(printable, str(value).split("\n"))), style)


def _title(report: Report) -> str:
    return "{dialogues:,} dialogues, {people_per_channel} to a channel, seed {seed}".format_map(report)


def _goal(goal: Mapping[str, Mapping[str, str]]) -> str:
    details = {bot: ", ".join(map(" ".join, wishes.items())) for bot, wishes in goal.items()}
    return "; ".join(f"{bot} ({wishes})" if wishes else bot for bot, wishes in details.items())


def _figures(r: Report) -> list[tuple[str, str, str]]:
    return [
        ("Success", percent(r["success_rate"]), f"{percent(r['flawless_rate'])} with no routing mistake"),
        ("Violations", f"{r['violations']:,}", f"in {r['messages']:,} messages"),
        (
            "Wrong bot",
            percent(r["wrong_bot_rate"]),
            f"{r['wrong_bot_answers']:,} of {r['messages_for_bots']:,} messages for bots; "
            f"{r['unanswered']:,} unanswered, {r['asked_which_bot']:,} asked which bot",
        ),
        (
            "Interruptions",
            percent(r["interruption_rate"]),
            f"{r['interruptions']:,} of {r['messages_for_people']:,} messages for people",
        ),
        ("Turns", f"{r['turns']:.1f}", "a dialogue"),
        ("Reward", f"{r['reward']:.1f}", "a dialogue"),
    ]


def _sections(report: Report) -> Iterator[_Section]:
    bots = [
        (bot, row["tasks"], percent(row["success_rate"]), f"{row['turns']:.1f}", row["checked"])
        for bot, row in report["bots"].items()
    ]
    confusions = [
        (c["meant"], c["answered"], c["count"], "\n".join(c["examples"])) for c in report["confusions"]
    ]
    interjections = [(name, *counts.values()) for name, counts in report["interjections"].items()]
    sections = [
        _Section("Violations", ("Promise", "Message", "Breach"), [[*b.values()] for b in report["breaches"]]),
        _Section("Bots", ("Bot", "Tasks", "Success", "Turns", "Checked"), bots),
        _Section("Confused bots", ("Meant for", "Answered by", "Times", "For example"), confusions),
        _Section("Why tasks failed", ("Bot", "Fault", "Times"), [[*f.values()] for f in report["faults"]]),
        _Section("Probes", ("Level", "Times"), [*report["probe_levels"].items()]),
        _Section("Interjections", ("Name", "Said", "Recognised"), interjections),
    ]
    return (section for section in sections if section.rows)
