"""Drives `floorkeeper run` through local Discord and Slack servers while breaking things.

See docs/measurements/faults.md.

The report goes to standard error, and JSON to standard output. Any breach makes the exit status 1.
"""

import argparse
import asyncio
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from orchestrator.hub.notices import CUT_OFF, STOPPED
from orchestrator.runtime.errors import OperatorError
from tests.faults.judge import judge, marked
from tests.faults.run import fault_run

_SHOWN = 5
_PROMPT = ("notes", "clerk", "desk")
"""The bots whose answer is one plain post, which waits for nobody."""
_OUTCOMES = {
    "streams_cut_off": CUT_OFF,
    "streams_stopped": STOPPED,
    "requests_for_approval": "-asked",
    "approved": "Approved by",
}


def summary(record):
    answered, due = marked(record, "done"), [sent for sent in record.sent if sent.enabled and sent.bot]
    waits = [
        answered[sent.ticket] - sent.at for sent in due if sent.bot in _PROMPT and sent.ticket in answered
    ] or [0]
    shown = {name: sum(words in post.text for post in record.posts) for name, words in _OUTCOMES.items()}
    return {
        "messages": len(record.sent),
        "acknowledged_on_slack": sum(sent.acked_at is not None for sent in record.sent),
        "due_a_turn": len(due),
        "answered": len(answered),
        "posts": len(record.posts),
        "notices": sum(post.speaker is None for post in record.posts),
        "bookings": len(record.bookings),
        **shown,
        "grown_in_sight": dict(record.grown),
        "private_replies": sum("-secret" in each.text for each in record.private),
        "corrections": dict(record.correcting),
        "stops_asked_for": dict(Counter(sent.bot for sent in due if sent.ticket in record.unwanted)),
        "stops_in_effect": dict(Counter(post.speaker for post in record.posts if STOPPED in post.text)),
        "typed_stops": len(record.stops),
        "presses": dict(record.presses),
        "median_wait_seconds": round(statistics.median(waits), 2),
        "longest_wait_seconds": round(max(waits), 1),
        "kills": dict(record.kills),
        "faults": dict(record.faults),
    }


def report(figures, breaches):
    for name, value in figures.items():
        shown = (
            ", ".join(f"{count} {kind}" for kind, count in value.items())
            if isinstance(value, dict)
            else value
        )
        yield f"{name.replace('_', ' '):24} {shown}"
    for check, lines in breaches.items():
        yield f"{check.replace('_', ' '):24} {len(lines) or 'none'}"
        yield from (f"    {line}" for line in lines[:_SHOWN])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database-url", help="an empty database; by default a new SQLite file")
    parser.add_argument("--workers", type=int, default=1, help="more than one needs a PostgreSQL URL")
    parser.add_argument("--slack-mode", choices=("socket", "http"), default="socket")
    options = parser.parse_args()
    if not (0 <= options.kills < options.messages and options.workers >= 1):
        parser.error("there must be more messages than kills, and at least one worker")
    if options.workers > 1 and not (options.database_url or "").startswith("postgres"):
        parser.error("several workers need a PostgreSQL --database-url")

    folder, started = Path(tempfile.mkdtemp(prefix="floorkeeper-faults-")), time.monotonic()
    try:
        record = asyncio.run(fault_run(folder, **vars(options)))
    except OperatorError as error:
        sys.exit(str(error))
    figures = {"seed": options.seed, "workers": options.workers, "slack_mode": options.slack_mode}
    figures["seconds"] = round(time.monotonic() - started)
    figures |= summary(record)
    breaches = judge(record)
    print(*report(figures, breaches), sep="\n", file=sys.stderr)
    print(json.dumps(figures | {"breaches": breaches}))
    if any(breaches.values()):
        sys.exit(f"The hub's log and files are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
