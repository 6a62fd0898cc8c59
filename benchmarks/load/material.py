"""What people say, and the folder that a hub runs in: config, model, the bots' replies and the database."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cold.material import corpus_config, corpus_logs
from benchmarks.load.instant import SCRIPT
from benchmarks.speed import trained
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.predict.learned.versions import promote

TURNS_PER_MINUTE = 100_000
"""People type without a pause here, so their rate limit is raised. Every other setting is the default."""


@dataclass(frozen=True, slots=True)
class Line:
    """A person's message, with the corpus's answer if it has one."""

    person: str
    text: str
    bot: str | None = None
    reply: str | None = None


def conversations(corpora: Path, name: str, count: int | None = None, split: str = "dev") -> list[list[Line]]:
    """In `travel` every dialogue gets a person of its own."""
    found = []
    for number, log in enumerate(corpus_logs(corpora, name, split, stop=count)):
        answers = {asked: log.messages[index] for index, asked in reversed(log.answered().items())}
        found.append(
            [
                Line(
                    f"guest{number}" if name == "travel" else entry.speaker,
                    entry.text.strip(),
                    *((answers[index].speaker, answers[index].text) if index in answers else ()),
                )
                for index, entry in enumerate(log.messages)
                if entry.role == "user" and entry.text.strip()
            ]
        )
    return found


def model(options, name: str) -> Path:
    options.cache.mkdir(parents=True, exist_ok=True)
    config = corpus_config(options.corpora, name).path
    return trained(config, options.corpora / name / "train.jsonl.gz", options.cache / name)


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def config(self) -> Path:
        return self.folder / "floorkeeper.toml"

    @property
    def database(self) -> Path:
        return self.folder / "floorkeeper.db"

    @property
    def environ(self) -> dict[str, str]:
        script, url = str(self.folder / "script.json"), f"sqlite:///{self.database}"
        return {SCRIPT: script, "FLOORKEEPER_DATABASE_URL": url}


@contextmanager
def new_home(
    options,
    talk: Iterable[list[Line]],
    trained_on: str | None,
    *,
    accounts: dict[str, str] | None = None,
    log: Path | None = None,
    turns_per_minute: int | None = TURNS_PER_MINUTE,
) -> Iterator[Home]:
    """The bots in `accounts` ask for the floor. The database starts as a copy of `log`, or empty."""
    options.cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.cache) as scratch:  # not the system's, which may be held in memory
        home = Home(Path(scratch).resolve())
        script: dict[str, dict[str, str]] = {}
        for line in (line for lines in talk for line in lines if line.reply):
            script.setdefault(line.text, {})[line.person] = line.reply
        Path(home.environ[SCRIPT]).write_text(json.dumps(script))
        tables = {"hub": {"turns_per_minute": turns_per_minute} if turns_per_minute else {}}
        for profile in corpus_config(options.corpora, "travel").profiles:
            kind = {"kind": "python", "path": "benchmarks.load.instant:Instant"}
            if account := (accounts or {}).get(profile.key):
                kind = {"kind": "floor", "accounts": [account]}
            about = {"description": profile.description, "examples": profile.examples}
            tables[f"bots.{profile.key}"] = kind | about
        home.config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
                for name, table in tables.items()
            )
        )
        if trained_on:
            copy = shutil.copytree(model(options, trained_on), home.folder / "models" / "new")
            promote(build_config(ConfigFile(), home.config).models_folder, copy)
        if log:
            shutil.copyfile(log, home.database)
            os.sync()  # or the hub's first commit would wait for the copy
        yield home
