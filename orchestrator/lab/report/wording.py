"""Phrases that the terminal and the page share."""

from orchestrator.lab.report.changes import Trial


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def altered(trial: Trial) -> str:
    if not trial.changes:
        return "No decision would change."
    parts = ", ".join(f"{count:,} {effect}" for effect, count in trial.counts.items() if count)
    return f"Decisions that would change: {len(trial.changes):,} ({parts})."
