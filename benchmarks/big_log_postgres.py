"""Times `floorkeeper db` on the log of `big_log.py`, and then that benchmark's cases on PostgreSQL.

    python -m benchmarks.big_log_postgres [--messages N]

It starts a PostgreSQL of its own, as the tests do, but with fsync on.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import big_log
from orchestrator.app import open_hub, running_hub
from orchestrator.config.loading import load_config
from orchestrator.web.source import Source
from tests.postgres import binaries, running_postgres
from tests.web.serving import BEARER, served


def db(source, *words):
    env, started = os.environ | {"FLOORKEEPER_DATABASE_URL": source}, time.perf_counter()
    command = [sys.executable, "-m", "orchestrator.cli", "db", *words]
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    print(f"db {words[0]}: {time.perf_counter() - started:.1f} s", flush=True)


async def slowest(url):
    async with (
        running_hub(load_config(None), url, [place.channel for place in big_log.PLACES]) as hub,
        served(Source(hub, open_hub, live=True)) as site,
    ):
        site.http.headers.update(BEARER)
        return await big_log.measure(hub, site.http)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=1_000_000)
    messages = parser.parse_args().messages
    with TemporaryDirectory() as folder, running_postgres(binaries()) as server, server.database() as url:
        server.restart_with("fsync = on")
        source = f"sqlite:///{folder}/big.db"
        asyncio.run(big_log.build(source, list(load_config(None).members), messages, 90))
        print(f"{messages:,} messages, {Path(folder, 'big.db').stat().st_size / 1e6:,.0f} MB")
        db(source, "backup", f"{folder}/backup.db")
        db(source, "copy", url)
        sys.exit(asyncio.run(slowest(url)) > big_log.TARGET_MS)
