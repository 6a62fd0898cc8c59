"""The hub under load, with the durable log on. docs/measurements/load.md has the method."""

import argparse
import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

from benchmarks.load import agents, flood, latency, memory, million, throughput

parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
parts = parser.add_subparsers(required=True)
for part in (throughput, latency, memory, million, flood, agents):
    own = parts.add_parser(part.__name__.rpartition(".")[2], help=part.__doc__, description=part.__doc__)
    own.add_argument("corpora", type=Path, help="the folder with travel/ and busy/")
    own.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache" / "floorkeeper-load",
        help="keeps the models and the big log, and holds the databases, so put it on a real disk",
    )
    own.set_defaults(main=part.main)
    part.add_options(own)
options = parser.parse_args()
options.main(options)
