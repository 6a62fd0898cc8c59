"""A report as one HTML page."""

from orchestrator.lab.formats import percent, templates
from orchestrator.lab.report.changes import Trial
from orchestrator.lab.report.findings import Findings
from orchestrator.turns.rules import NOBODY


def page(findings: Findings, trial: Trial | None, limit: int, about: dict[str, str]) -> str:
    """`about` says what was evaluated."""
    pages = templates(percent=percent, number="{:,}".format, who=lambda bot: bot or NOBODY)
    return pages.get_template("report/page.html").render(
        findings=findings, scores=findings.scores, trial=trial, limit=limit, about=about
    )
