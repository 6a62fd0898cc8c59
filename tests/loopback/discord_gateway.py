"""The loopback Discord's gateway: sessions, shards, intents and resuming."""

import asyncio
import json
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, ACK = 0, 1, 2, 6, 9, 10, 11
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
WEBHOOKS, GUILD_REACTIONS, DIRECT_REACTIONS = 1 << 5, 1 << 10, 1 << 13
OTHER_PRIVILEGED = 1 << 1 | 1 << 8


@dataclass(frozen=True)
class Identify:
    at: float
    shard: tuple[int, int]


@dataclass
class Session:
    intents: int
    shard: tuple[int, int]
    """Its number, and how many there are."""
    id: str = field(default_factory=secrets.token_hex)
    events: list = field(default_factory=list)
    outgoing: asyncio.Queue | None = None

    def serves(self, guild_id):
        """Direct messages have no guild, and go to shard 0."""
        return (int(guild_id or 0) >> 22) % self.shard[1] == self.shard[0]

    def dispatch(self, event, data):
        self.events.append({"op": DISPATCH, "t": event, "s": len(self.events) + 1, "d": data})
        if self.outgoing:
            self.outgoing.put_nowait(self.events[-1])


class Gateway:
    def __init__(self, server):
        self.server = server
        self.sessions = {}
        self.identified = 0
        self.resumed = 0
        self.identifies = []
        """Every IDENTIFY, whether or not it was accepted."""
        self.connections = []
        """The time of every attempt to connect."""
        self.refuse_with = None
        """An HTTP status for every new connection, or a close code for every IDENTIFY and RESUME."""
        self.guild_delay_seconds = 0

    @property
    def online(self):
        return bool(self.shards_online)

    @property
    def shards_online(self):
        """The shard number of each connected session, in order."""
        return sorted(session.shard[0] for session in self.sessions.values() if session.outgoing)

    def dispatch(self, event, data):
        intent = WEBHOOKS if event == "WEBHOOKS_UPDATE" else GUILDS
        if event.startswith("MESSAGE_REACTION_"):
            intent = GUILD_REACTIONS if "guild_id" in data else DIRECT_REACTIONS
        elif event.startswith("MESSAGE_"):
            intent = GUILD_MESSAGES if "guild_id" in data else DIRECT_MESSAGES
        for session in self.sessions.values():
            if session.intents & intent and session.serves(data.get("guild_id")):
                blank = intent == GUILD_MESSAGES and not session.intents & MESSAGE_CONTENT
                session.dispatch(event, data | {"content": "", "embeds": []} if blank else data)

    def drop(self, *, resumable=True, code=4000, shard=None):
        """Closes every connection, or a shard's. Later events are replayed on a resume, or else lost."""
        for session in [each for each in self.sessions.values() if shard in (None, each.shard[0])]:
            if session.outgoing:
                session.outgoing.put_nowait(code)
                session.outgoing = None
            if not resumable:
                del self.sessions[session.id]

    async def handle(self, request):
        self.connections.append(time.time())
        if self.refuse_with and self.refuse_with < 1000:
            return web.Response(status=self.refuse_with)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        outgoing = asyncio.Queue()
        outgoing.put_nowait({"op": HELLO, "d": {"heartbeat_interval": 41250}})
        writer = asyncio.create_task(self._write(socket, outgoing))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._answer(json.loads(frame.data), outgoing)
        finally:
            for session in self.sessions.values():
                if session.outgoing is outgoing:
                    session.outgoing = None
            outgoing.put_nowait(1000)
            await writer
        return socket

    async def _write(self, socket, outgoing):
        """The queue holds frames, then a close code."""
        with suppress(ConnectionError):
            while isinstance(frame := await outgoing.get(), dict):
                await socket.send_json(frame)
            await socket.close(code=frame)

    async def _answer(self, frame, outgoing):
        op, data = frame["op"], frame["d"]
        if op == IDENTIFY:
            self.identifies.append(Identify(time.time(), tuple(data.get("shard") or (0, 1))))
        if op == HEARTBEAT:
            outgoing.put_nowait({"op": ACK})
        elif op in (IDENTIFY, RESUME) and self.refuse_with:
            outgoing.put_nowait(self.refuse_with)
        elif op in (IDENTIFY, RESUME) and data["token"] != self.server.token:
            outgoing.put_nowait(4004)
        elif op == IDENTIFY:
            await self._identify(data["intents"], self.identifies[-1].shard, outgoing)
        elif op == RESUME and (session := self.sessions.get(data["session_id"])):
            for event in session.events[data["seq"] :]:
                outgoing.put_nowait(event)
            session.outgoing = outgoing
            session.dispatch("RESUMED", {})
            self.resumed += 1
        elif op == RESUME:
            outgoing.put_nowait({"op": INVALID_SESSION, "d": False})

    async def _identify(self, intents, shard, outgoing):
        server = self.server
        if intents & (OTHER_PRIVILEGED | (0 if server.message_content_intent else MESSAGE_CONTENT)):
            outgoing.put_nowait(4014)
            return
        if not 0 <= shard[0] < shard[1]:
            outgoing.put_nowait(4010)
            return
        # As if they had timed out: a client that identifies will not resume them.
        self.sessions = {id: s for id, s in self.sessions.items() if s.outgoing or s.shard != shard}
        session = Session(intents, shard, outgoing=outgoing)
        guilds = list(filter(session.serves, server.guilds))
        ready = {
            "user": server.me.payload(),
            "guilds": [{"id": id, "unavailable": True} for id in guilds],
            "shard": shard,
            "session_id": session.id,
            "application": {"id": server.application_id, "flags": 0},
            "resume_gateway_url": server.gateway_url,
        }
        session.dispatch("READY", ready)
        await asyncio.sleep(self.guild_delay_seconds)
        for id in guilds:
            session.dispatch("GUILD_CREATE", server.guild_payload(id))
        self.sessions[session.id] = session
        self.identified += 1
