"""`floorkeeper run` as a child process that knows of no servers but the ones it is given."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

from tests.loopback.ports import free_port, is_open

COMMAND = [sys.executable, "-m", "orchestrator.cli"]

_CHECKOUT = str(Path(__file__).parents[2])


class HubProcess:
    def __init__(self, folder, variables, name="hub", command=COMMAND):
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("DISCORD_", "SLACK_", "FLOORKEEPER_"))
            and not key.lower().endswith("_proxy")
        }
        own = {"FLOORKEEPER_WEB_PORT": str(free_port()), "PYTHONPATH": _CHECKOUT}
        self.variables = inherited | own | variables
        self.command = command
        self.folder = folder
        self.log = folder / f"{name}.log"
        self.child = None

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        self.kill()
        await self.child.wait()

    async def start(self):
        with self.log.open("ab") as log:
            self.child = await asyncio.create_subprocess_exec(
                *self.command, "run", cwd=self.folder, env=self.variables, stderr=log
            )

    async def serves(self):
        """Whether its web port is open."""
        return await is_open(self.variables["FLOORKEEPER_WEB_PORT"])

    def kill(self):
        with suppress(ProcessLookupError):
            self.child.kill()

    async def stop(self, seconds=60):
        """SIGTERM. Returns the exit status."""
        with suppress(ProcessLookupError):
            self.child.terminate()
        return await asyncio.wait_for(self.child.wait(), seconds)
