"""A report as one HTML page that loads nothing and runs nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.lab.report.changes import Trial
from orchestrator.lab.report.findings import Findings
from orchestrator.lab.report.wording import altered, percent
from orchestrator.turns.rules import NOBODY


def page(findings: Findings, trial: Trial | None, limit: int, about: dict[str, str]) -> str:
    """`about` says what was evaluated."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent, altered=altered, number="{:,}".format, who=lambda bot: bot or NOBODY
    )
    return environment.get_template("page.html").render(
        findings=findings, scores=findings.scores, trial=trial, limit=limit, about=about
    )
