"""The channels and their messages."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

from aiohttp import web
from pydantic import Field

from orchestrator.hub.hub import Hub
from orchestrator.runtime.section import Section
from orchestrator.store import channel_names, message_queries
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dashboard import live
from orchestrator.store.dashboard.entries import PAGE
from orchestrator.store.dashboard.live import Scope, Stretch
from orchestrator.store.records import channel_from
from orchestrator.turns.gate import Controls
from orchestrator.web.endpoints import Json, Nothing, Position, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.pages.messages import Named
from orchestrator.web.source import Source

_OF_AN_ID = 6


class _Page(Section):
    platform: Word
    channel: Word
    thread: Word = ""
    until: Position | None = None
    since: Position | None = None
    count: int = Field(default=PAGE, ge=1, le=PAGE, strict=False)


class _Around(Named):
    before: int = Field(default=15, ge=0, le=PAGE, strict=False)
    after: int = Field(default=30, ge=0, le=PAGE, strict=False)


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "channels", Nothing, partial(_channels, source.hub)),
        endpoint("GET", "messages", _Page, partial(_messages, source.hub)),
        endpoint("GET", "conversation", _Around, partial(_conversation, source.hub)),
    ]


async def _channels(hub: Hub, _: Nothing) -> Json:
    stored, rows, found = await hub.store.controls(), await live.channels(hub.store), []
    names = await channel_names.read(hub.store, {row.channel for row in rows})
    for row in rows:
        controls = stored.get(channel_from(row), Controls())
        more = {
            "channel_name": names.of(row.platform, row.channel),
            "imported": row.platform.startswith(IMPORTED),
            "state": _state(controls),
        }
        found.append(row._asdict() | more)
    namesakes = defaultdict(list)
    for each in found:
        namesakes[each["platform"], each["direct"], each["channel_name"] or each["channel"]].append(each)
    for group in namesakes.values():
        if len(group) > 1:
            _tell_apart(group)
    return {"channels": found, "most_imported": live.MAX_IMPORTED}


def _tell_apart(namesakes: Sequence[Json]) -> None:
    """Says `which` each is, by the end of its workspace's id or else of its own. Workspaces have no names."""
    field = "workspace" if len({each["workspace"] for each in namesakes}) == len(namesakes) else "channel"
    ids = [each[field] for each in namesakes]
    length = next(n for n in count(_OF_AN_ID) if len({each[-n:] for each in ids}) == len(ids))
    for each, whole in zip(namesakes, ids, strict=True):
        noun = "server" if field == "workspace" and each["platform"].endswith("discord") else field
        each["which"] = f"{noun} {'…' * (len(whole) > length)}{whole[-length:]}"


def _state(controls: Controls) -> str:
    if controls.by_command and not controls.enabled:
        return "disabled"
    return "paused" if controls.paused else controls.mode


async def _messages(hub: Hub, asked: _Page) -> Json:
    """If the message to start from is `gone`, the newest take its place."""
    scope, seq = Scope(asked.platform, asked.channel, asked.thread), asked.since or asked.until
    row = await live.numbered(hub.store, seq) if seq else None
    if row and (row.platform, row.channel) != scope[:2]:
        row = None
    read = live.since(hub.store, scope, row, asked.count) if row and asked.since else None
    stretch = await (read or live.until(hub.store, scope, row, asked.count))
    return await _shown(hub, stretch) | {"gone": bool(seq and not row)}


async def _conversation(hub: Hub, asked: _Around) -> Json:
    """What belongs with the message but lies beyond the stretch comes `apart`."""
    found = await message_queries.messages(hub.store, [asked.message])
    if not found:
        return await _shown(hub, Stretch([], False, False)) | {"gone": True}
    stretch = await live.around(hub.store, found[0], asked.before, asked.after)
    shown = {row.key for row in stretch.rows}
    apart = [row for row in await live.exchange(hub.store, found[0]) if row.key not in shown][:PAGE]
    return await _shown(hub, stretch) | {"gone": False, "apart": await entries(hub, apart)}


async def _shown(hub: Hub, stretch: Stretch) -> Json:
    return {"messages": await entries(hub, stretch.rows), "earlier": stretch.earlier, "later": stretch.later}
