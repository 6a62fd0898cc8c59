"""Starts the hub: in this process for the platform in memory, or as `floorkeeper run` for a loopback one."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.load.material import Home
from benchmarks.load.stages import InMemory, Stage
from benchmarks.trained import FLOORKEEPER
from orchestrator.app import running_hub
from orchestrator.config.environment import Environment
from orchestrator.config.loading import load_config
from tests.loopback.ports import free_port

MAX_MEGABYTES = 400
ROOT = Path(__file__).parents[2]
GREETING = "travel_bot: hello, is it a good day for a trip?"
START_SECONDS = 120


@dataclass(frozen=True)
class Process:
    """Its figures come from /proc, so they need Linux."""

    pid: int
    url: str = ""
    start_seconds: float = 0
    """From launch to the first answer."""

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


async def greet(stage: Stage, channels: list[str]) -> None:
    """One answered message in each channel. On Discord the first makes the channel's webhook."""
    answered = asyncio.Event()
    stage.on_post = lambda _: answered.set()
    for channel in channels:
        answered.clear()
        stage.say(channel, "porter", GREETING)
        await asyncio.wait_for(answered.wait(), START_SECONDS)


@contextlib.asynccontextmanager
async def in_process(home: Home, stage: InMemory) -> AsyncIterator[Process]:
    os.environ.update(home.environ)
    lobby, started = stage.open_channels(1), time.perf_counter()
    async with running_hub(load_config(home.config), f"sqlite:///{home.database}", stage.channels) as hub:
        stage.serve(hub)
        await greet(stage, lobby)
        yield Process(os.getpid(), start_seconds=time.perf_counter() - started)
        await hub.settle()


@contextlib.asynccontextmanager
async def child_process(command: list, home: Home, environ: dict[str, str]) -> AsyncIterator[int]:
    """Yields its id. It gets none of the caller's own tokens or addresses."""
    inherited = {
        name: value for name, value in os.environ.items() if name.lower() not in Environment.model_fields
    }
    environ, log = inherited | {"PYTHONPATH": str(ROOT)} | environ, home.folder / "process.log"
    with log.open("wb") as file:
        child = await asyncio.create_subprocess_exec(
            *command, cwd=home.folder, env=environ, stdout=file, stderr=file
        )
    try:
        yield child.pid
    except Exception:
        print("Its log ends:", *log.read_text().splitlines()[-10:], sep="\n", file=sys.stderr)
        raise
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()  # a flooded hub would take long to drain, and what counts is already stored
        await child.wait()


@contextlib.asynccontextmanager
async def run_command(home: Home, *stages: Stage, **more: str) -> AsyncIterator[Process]:
    """Open the channels first."""
    lobbies, port = [stage.open_channels(1) for stage in stages], free_port()
    channels = ",".join(channel for stage in stages for channel in stage.channels)
    environ = home.environ | more | {"FLOORKEEPER_CHANNELS": channels, "FLOORKEEPER_WEB_PORT": str(port)}
    environ |= {name: value for stage in stages for name, value in stage.environ.items()}
    started = time.perf_counter()
    async with child_process([*FLOORKEEPER, "run"], home, environ) as pid:
        for stage, lobby in zip(stages, lobbies, strict=True):
            await stage.server.connected()
            await greet(stage, lobby)
        yield Process(pid, f"http://127.0.0.1:{port}", time.perf_counter() - started)
