"""Reads a Slack workspace export: lists of users and channels, and a file for each channel and day."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import Field

from bots.content import Content
from orchestrator.lab.importing.attribution import Chat, History
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.files import File, Name, Part, Words
from orchestrator.platforms.slack.markup import CHANNEL, read
from orchestrator.platforms.slack.rendering import METADATA_TYPE
from orchestrator.platforms.slack.translation import PLATFORM
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.archive import IMPORTED
from orchestrator.turns.messages import Author, Message, Place

_PUBLIC, _USERS = "channels.json", ("users.json", "org_users.json")
_PRIVATE = ("groups.json", "mpims.json", "dms.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DUMP_KEYS = {"channel_id", "messages"}
_SPEECH = ("", "bot_message", "file_share", "me_message", "thread_broadcast")


class _Profile(Part):
    display_name: Name = ""
    real_name: Name = ""
    name: Name = ""

    @property
    def names(self) -> list[str]:
        return [name for name in (self.display_name, self.real_name, self.name) if name]


class _User(_Profile):
    id: Name
    team_id: Name = ""
    is_bot: bool | None = False
    profile: _Profile | None = None

    @property
    def names(self) -> list[str]:
        return [*(self.profile.names if self.profile else ()), *super().names, self.id]


class _Channel(Part):
    id: Name
    name: Name = ""
    is_private: bool | None = False


class _Metadata(Part):
    event_type: Words = ""


class _Message(Part):
    ts: Annotated[str, Field(pattern=r"^[0-9]{1,12}(\.[0-9]{1,9})?$")] | None = None
    thread_ts: Name = ""
    subtype: Words = ""
    text: Words = ""
    user: Name = ""
    user_profile: _Profile | None = None
    bot_id: Name = ""
    bot_profile: _Profile | None = None
    username: Name = ""
    metadata: _Metadata | None = None
    blocks: Any = None
    attachments: Any = None


def is_export(files: Sequence[File]) -> bool:
    return any(
        file.path.name.lower() in (_PUBLIC, *_USERS) or _DAY.fullmatch(file.path.stem) for file in files
    )


def refuse_dumps(files: Sequence[File]) -> None:
    """A dump of slackdump's may come with lists of users and channels, as an export does."""
    if any(_DAY.fullmatch(file.path.stem) for file in files):
        return
    for file in files:
        if _is_dump(file):
            raise OperatorError(
                f'{file.shown} is in slackdump\'s "dump" format, which cannot be imported. Give a Slack '
                "export: run `slackdump export -o export.zip`, or ask a workspace admin for Slack's own."
            )


def _is_dump(file: File) -> bool:
    keys = set()
    with file.stream() as stream:
        for key in stream.members() if stream.at_object else ():
            keys.add(key)
            if "guild" in keys or keys >= _DUMP_KEYS:  # the first marks a Discord export, which may be huge
                break
            stream.skip()
    return keys >= _DUMP_KEYS


def chats(files: Sequence[File], bots: BotMap) -> Iterator[Chat]:
    """A folder that channels.json does not list counts as private."""
    users: dict[str, _User] = {}
    listed: dict[PurePosixPath, tuple[_Channel, str]] = {}
    days: defaultdict[PurePosixPath, list[File]] = defaultdict(list)
    if not any(file.path.name.lower() == _PUBLIC for file in files):
        raise OperatorError(
            f"{files[0].shown} seems to be part of a Slack export. "
            f"Give the whole zip file, or the folder that holds {_PUBLIC}."
        )
    for file in files:
        name, folder = file.path.name.lower(), file.path.parent
        if name in _USERS:
            users |= {user.id: user for user in file.items(_User, "Slack's list of users")}
        elif name in (_PUBLIC, *_PRIVATE):
            for channel in file.items(_Channel, "Slack's list of channels"):
                listed[folder / normalize("NFC", channel.name or channel.id)] = channel, name
        elif _DAY.fullmatch(file.path.stem):
            days[folder].append(file)
    names = {id: user.names[0] for id, user in users.items()}
    names |= {CHANNEL + each.id: each.name for each, listing in listed.values() if listing == _PUBLIC}
    reader = _Reader(users, names, bots)
    workspace = next((user.team_id for user in users.values() if user.team_id), "")
    for folder, its_days in days.items():
        channel, listing = listed.get(folder, (_Channel(id=folder.name), ""))
        place = Place(IMPORTED + PLATFORM, workspace, channel.id, direct=listing == "dms.json")
        yield Chat(
            listing != _PUBLIC or bool(channel.is_private),
            its_days,
            partial(reader.history, place, its_days),
            "" if listing == "mpims.json" else channel.name,  # a group's name lists its people
        )


@dataclass(frozen=True, slots=True)
class _Reader:
    users: dict[str, _User]
    names: dict[str, str]
    """Of people and public channels, as `read` asks for them."""
    bots: BotMap

    def history(self, channel: Place, days: Sequence[File]) -> History:
        history = History(f"The channel {days[0].path.parent.name!r}")
        for day in days:
            for source in day.items(_Message, "a list of Slack messages"):
                if (
                    source.ts
                    and source.subtype in _SPEECH
                    and (source.user or source.bot_id or source.username)
                ):
                    self._add(history, channel, source, source.ts)
        return history

    def _add(self, history: History, channel: Place, source: _Message, ts: str) -> None:
        author = self._author(source)
        text = source.text
        if not text and author.role != "person":
            text = "\n".join(dict.fromkeys(_texts([source.blocks, source.attachments]))) or "…"
        reading = read(text, "", self.names.get)
        apps = {user for user in reading.people if user in self.users and self.users[user].is_bot}
        if None in [self.bots.key(*self.users[app].names) for app in apps]:
            history.to_strangers.add(ts)
        if source.metadata and source.metadata.event_type == METADATA_TYPE:
            history.routed.add(ts)
        thread = "" if source.thread_ts == ts else source.thread_ts
        place = Place(channel.platform, channel.workspace, channel.channel, thread, channel.direct)
        people = tuple(user for user in reading.people if user not in apps and user != author.id)
        history.add(Message(place, ts, author, Content(reading.text), float(ts), people=people))

    def _author(self, source: _Message) -> Author:
        user = self.users.get(source.user)
        names = user.names if user else [*(source.user_profile or _Profile()).names, source.user]
        if (
            source.bot_id
            or source.subtype == "bot_message"
            or source.user in ("", "USLACKBOT")
            or (user and user.is_bot)
        ):
            own = (source.username, *(source.bot_profile or _Profile()).names, *names, source.bot_id)
            return self.bots.author(source.bot_id or source.user, *filter(None, own))
        return Author(source.user, names[0])


def _texts(layout: Any, depth: int = 0) -> Iterator[str]:
    """A bot's words may be only in its blocks or attachments."""
    if depth > 12:
        return
    if isinstance(layout, list):
        for part in layout:
            yield from _texts(part, depth + 1)
    elif isinstance(layout, dict):
        for key, value in layout.items():
            if key in ("text", "fallback") and isinstance(value, str):
                yield value
            else:
                yield from _texts(value, depth + 1)
