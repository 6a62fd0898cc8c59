"""What past dialogues teach the simulator: how people follow a bot, and how they word a request."""

import asyncio
import contextlib
import sqlite3
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from bots import Act
from orchestrator.config.config import Config
from orchestrator.lab.archive import logs_from_database
from orchestrator.lab.logs import Log, read_as, read_logs
from orchestrator.lab.simulation.nlu import Reader
from orchestrator.lab.simulation.transitions import Transitions
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.store import Store
from orchestrator.turns.addressing import Addresser, normal

MAX_CONVERSATIONS = 2000
MAX_CLASSIFIED = 1500
"""Exchanges with no `acts`, each of which costs a few passes of the encoder."""

_SQLITE = b"SQLite format 3\0"
_REQUEST_WORDS = range(4, 60)


class _Annotation(BaseModel):
    acts: tuple[Act, ...] = ()


class _Annotations(BaseModel):
    messages: tuple[_Annotation, ...] = ()


@dataclass(frozen=True, slots=True)
class History:
    transitions: Transitions = field(default_factory=Transitions)
    requests: dict[str, list[str]] = field(default_factory=dict)
    """By bot, the messages with which people first turned to the bots."""


async def read_history(path: Path, config: Config, reader: Reader, scratch: Path) -> History:
    """`path` is a log, or a hub's database, of which only a copy in `scratch` is opened."""
    if _is_database(path):
        logs = await _from_database(path, config, scratch / "history.db")
        annotations = [_Annotations()] * len(logs)
    else:
        logs = list(islice(read_logs(path), MAX_CONVERSATIONS))
        annotations = list(islice(read_as(_Annotations, path), len(logs)))
    if not any(log.answered() for log in logs):
        raise OperatorError(f"{path} holds no answer from a bot to learn from. Give a log that has some.")
    pairs, classified = [], 0
    requests, addresser = defaultdict[str, list[str]](list), Addresser(config.profiles)
    for log, annotated in zip(logs, annotations, strict=True):
        intents = {i: [act.intent for act in each.acts] for i, each in enumerate(annotated.messages)}
        for before, index, answer in _exchanges(log):
            entry = log.messages[index]
            if before is None:
                bot = config.keys_by_name.get(normal(log.messages[answer].speaker))
                text = addresser.parse(entry.text).text
                if bot and entry.confirmed and len(text.split()) in _REQUEST_WORDS:
                    requests[bot].append(text)
            elif intents.get(before) and intents.get(index):
                pairs.append((intents[before], intents[index]))
            elif (classified := classified + 1) <= MAX_CLASSIFIED:
                said = intents.get(before) or [act.intent for act in reader.bot(log.messages[before].text)]
                pairs.append((said, intents.get(index) or [reader.person(entry.text)]))
    return History(Transitions(pairs), dict(requests))


def _exchanges(log: Log) -> Iterator[tuple[int | None, int, int]]:
    """For each answered message, the indexes of a bot's last words to that person, it, and its answer."""
    last: dict[str, tuple[int, int]] = {}
    for answer, index in log.answered().items():
        speaker = log.messages[index].speaker
        asked, before = last.get(speaker, (None, None))
        if asked != index:
            yield before, index, answer
        last[speaker] = index, answer


def _is_database(path: Path) -> bool:
    if not path.is_file():
        raise OperatorError(f"There is no file {path}. Give the path of a log or of a hub's database.")
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
    return False


def _copy(path: Path, copy: Path) -> None:
    try:
        with (
            contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            contextlib.closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
    except sqlite3.Error as error:
        raise OperatorError(f"{path} could not be read: {error}. Export it, and give the log.") from error


async def _from_database(path: Path, config: Config, copy: Path) -> list[Log]:
    _copy(path, copy)
    store = await Store.open(f"sqlite:///{copy}")
    try:
        latest = deque[Log](maxlen=MAX_CONVERSATIONS)
        async for log in logs_from_database(store, config):
            latest.append(log)
        return list(latest)
    finally:
        await store.close()
        await asyncio.to_thread(copy.unlink)
