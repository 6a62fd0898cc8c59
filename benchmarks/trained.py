"""Trains on each corpus with the real command, and scores the model on its dev split.

No story or correction is in play, so the figures are those with memoization switched off.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.table import Table

from orchestrator.lab.archive import dump
from orchestrator.lab.logs import read_logs

FLOORKEEPER = [sys.executable, "-m", "orchestrator.cli"]
RUNS = {
    "travel": ("travel", "travel", None),
    "services": ("services", "services", None),
    "busy": ("busy", "travel", None),
    "travel-20": ("travel", "travel", 20),
    "travel-200": ("travel", "travel", 200),
}
"""The corpus, whose bots it uses, and how many of its first conversations to learn from."""


def train(log: Path, config: Path, model: Path) -> tuple[float, float]:
    """The seconds of CPU and the gigabytes that it took."""
    with subprocess.Popen(
        [*FLOORKEEPER, "train", log, "--config", config, "--out", model], stdout=2
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("Training failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def score(log: Path, config: Path, model: Path, *options: str) -> dict:
    command = [*FLOORKEEPER, "evaluate", log, "--config", config, "--model", model, "--json", *options]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def row(corpora: Path, name: str, scratch: Path) -> list[str]:
    corpus, bots, count = RUNS[name]
    log, dev = corpora / corpus / "train.jsonl.gz", corpora / corpus / "dev.jsonl.gz"
    config, model = corpora / bots / "bots.toml", scratch / name
    if count:
        lines = [dump(each) for each in islice(read_logs(log), count)]
        (log := scratch / f"{name}.jsonl").write_text("\n".join(lines), encoding="utf-8")
    seconds, gigabytes = train(log, config, model)
    report, closed = score(dev, config, model), score(dev, config, model, "--closed-loop")
    shares = [each[key] for each in (report, closed) for key in ("routing", "interruptions")]
    shares.append(report["calibration"]["error"])
    cells = ["" if share is None else f"{share:.2%}" for share in shares]
    return [name, *cells, f"{seconds:.0f}", f"{gigabytes:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with travel/, services/ and busy/")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    options = parser.parse_args()
    headings = (
        "Routing",
        "Interruptions",
        "Closed loop",
        "Interruptions",
        "Calibration error",
        "CPU s",
        "GB",
    )
    table = Table("Trained on", *headings, box=None)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            table.add_row(*row(options.corpora, name, Path(scratch)))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
