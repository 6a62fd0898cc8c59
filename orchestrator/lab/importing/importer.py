"""Stores each source's messages under ids that are the same on every run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from typing import Any

from bots.content import Content
from orchestrator.config.config import Config
from orchestrator.lab.importing.attribution import Chat, History, link
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.erased import Erased
from orchestrator.lab.importing.files import MAX_NAME_CHARACTERS, File, json_files
from orchestrator.lab.importing.summary import Tally
from orchestrator.lab.logs import Entry, Log, read_logs
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import archive, writes
from orchestrator.store.archive import BATCH, FROM_LOG, NO_TIME, REAL_TIME, Label, Labelled
from orchestrator.store.records import message_key
from orchestrator.store.store import Store
from orchestrator.turns.addressing import Addresser
from orchestrator.turns.messages import Author, Message, Place

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".gz")

Source = Path | Sequence[File]
"""A JSON Lines log, or the files of an export."""


def find_sources(path: Path, stack: ExitStack) -> list[Source]:
    try:
        if path.is_dir():
            logs = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _LOG_SUFFIXES)
        elif path.stat() and path.suffix.lower() not in (".zip", ".json"):
            return [path]
        else:
            logs = []
        files = json_files(path, stack)
    except OSError as error:
        raise OperatorError(
            f"{error.filename} could not be read: {error.strerror}. Check the path."
        ) from error
    if files:
        from orchestrator.lab.importing.slack import refuse_dumps

        refuse_dumps(files)
    if not files and not logs:
        raise OperatorError(
            f"{path} holds nothing to import. Give a Slack export, DiscordChatExporter JSON or .jsonl logs."
        )
    return [*logs, files] if files else [*logs]


class Importer:
    def __init__(
        self,
        store: Store,
        config: Config,
        bots: BotMap,
        erased: Erased,
        *,
        private: bool,
        mentions_only: bool,
    ) -> None:
        self._store = store
        self._bots = bots
        self._addresser = Addresser(config.profiles)
        self._private = private
        self._mentions_only = mentions_only
        self._erased = erased
        self.tally = Tally()

    async def add(self, source: Source, advance: Callable[[float], None]) -> None:
        """`advance` is told of the conversations of a log, or the files of an export, as they are done."""
        if isinstance(source, Path):
            for logs in _batches(source):
                await self._add_logs(logs)
                advance(len(logs))
            return
        for chat in _chats(source, self._bots):
            rows = []
            if chat.private and not self._private:
                self.tally.private += 1
            else:
                rows = await self._labelled(chat.read())
            if rows and chat.name:
                await self._store.commit([writes.channel_name(rows[0][0].place, chat.name)])
            starts = range(0, len(rows) or 1, BATCH)
            for start in starts:
                batch = rows[start : start + BATCH]
                await self._save(batch, len(batch))
                advance(len(chat.files) / len(starts))

    async def _labelled(self, history: History) -> list[Labelled]:
        respell = self._bots.respelling()
        for index, message in enumerate(history.messages):
            if (text := respell(message.text)) != message.text:
                history.messages[index] = message.with_text(text)
        messages, labels = link(history, self._addresser, mentions_only=self._mentions_only)
        gone = await self._erased.in_history(history, messages)
        self._count_left_out([message.at for message in messages if message.id in gone])
        return [(message, labels.get(message.id)) for message in messages if message.id not in gone]

    async def _add_logs(self, logs: Sequence[Log]) -> None:
        """A conversation replaces an earlier export of itself, unless that went further."""
        times = [entry.at for log in logs for entry in log.messages if entry.at and entry.at > REAL_TIME]
        logged = await archive.said_at(self._store, times)
        lengths = await archive.lengths(self._store, [_channel(log) for log in logs])
        erased = await self._erased.in_logs(logs, {at for at, text in logged if text})
        rows: dict[Place, list[Labelled]] = {}
        sizes: dict[Place, int] = {}
        details: dict[str, dict[str, Any]] = {}
        for log, gone in zip(logs, erased, strict=True):
            self._count_left_out([log.messages[index].at for index in gone])
            asked = [entry for entry in log.messages if entry.role == "user"]
            known = {entry for entry in asked if logged & {(entry.at, entry.text), (entry.at, "")}}
            known.update(log.messages[index] for index in gone)
            place = Place(FROM_LOG, "", _channel(log), _digest(asked))
            if not known.issuperset(asked) and len(asked) >= lengths.get(place, 0):
                rows[place] = [row for at, row in enumerate(self._rows(log, place, known)) if at not in gone]
                sizes[place] = len(log.messages)
                for at, entry in enumerate(log.messages):
                    key = message_key(place, archive.log_message_id(place, at))
                    # A log's `earlier` is not stored, since another log holds those messages.
                    details[key] = entry.details.model_dump(exclude={"repeats"}, exclude_defaults=True)
        read = sum(len(log.messages) for log in logs) - sum(map(len, erased))
        await self._save([row for each in rows.values() for row in each], read, details)
        await archive.trim(self._store, sizes)

    def _rows(self, log: Log, place: Place, known: set[Entry]) -> list[Labelled]:
        authors = [self._author(entry) for entry in log.messages]
        respell = self._bots.respelling()
        return [
            (
                Message(
                    place,
                    archive.log_message_id(place, index),
                    author,
                    Content(respell(entry.text)),
                    NO_TIME if entry.at is None else entry.at,
                    None if entry.reply_to is None else archive.log_message_id(place, entry.reply_to),
                ),
                None if entry.confirmed and entry not in known else Label(None, confirmed=False),
            )
            for index, (entry, author) in enumerate(zip(log.messages, authors, strict=True))
        ]

    def _author(self, entry: Entry) -> Author:
        name = entry.speaker[:MAX_NAME_CHARACTERS]
        return Author(name, name) if entry.role == "user" else self._bots.author("", name)

    async def _save(
        self, rows: Sequence[Labelled], read: int, details: Mapping[str, dict[str, Any]] | None = None
    ) -> None:
        new = await archive.save(self._store, rows, details)
        self.tally.new += new
        self.tally.repeated += read - new

    def _count_left_out(self, times: Sequence[float | None]) -> None:
        expired = sum(map(self._erased.is_expired, times))
        self.tally.expired += expired
        self.tally.erased += len(times) - expired


def _chats(files: Sequence[File], bots: BotMap) -> Iterator[Chat]:
    """Each reader brings its platform's library, which is slow to import."""
    from orchestrator.lab.importing import slack

    if slack.is_export(files):
        return slack.chats(files, bots)
    from orchestrator.lab.importing import discord

    return discord.chats(files, bots)


def _batches(path: Path) -> Iterator[list[Log]]:
    batch: list[Log] = []
    size, any_read = 0, False
    for log in read_logs(path):
        batch.append(log)
        size, any_read = size + len(log.messages) + 1, True
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if not any_read:
        raise OperatorError(f"{path} holds no conversations. Each line should be one JSON object.")
    yield batch


def _channel(log: Log) -> str:
    return str(log.id)[:MAX_NAME_CHARACTERS]


def _digest(asked: Sequence[Entry]) -> str:
    """Tells apart conversations that different files give the same id."""
    if asked and (asked[0].at or 0) > REAL_TIME:
        asked = asked[:1]  # a later export may hold more of it
    return blake2b(
        repr([(each.speaker, each.text, each.at) for each in asked]).encode(), digest_size=8
    ).hexdigest()
