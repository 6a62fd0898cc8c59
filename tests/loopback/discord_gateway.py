"""The loopback Discord's gateway: sessions, intents and resuming."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, ACK = 0, 1, 2, 6, 9, 10, 11
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
OTHER_PRIVILEGED = 1 << 1 | 1 << 8


@dataclass
class Session:
    intents: int
    id: str = field(default_factory=secrets.token_hex)
    events: list = field(default_factory=list)
    outgoing: asyncio.Queue | None = None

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
        self.guild_delay_seconds = 0

    @property
    def online(self):
        return any(session.outgoing for session in self.sessions.values())

    def dispatch(self, event, data):
        is_message = event.startswith("MESSAGE_")
        intent = GUILDS if not is_message else GUILD_MESSAGES if "guild_id" in data else DIRECT_MESSAGES
        for session in self.sessions.values():
            if session.intents & intent:
                blank = intent == GUILD_MESSAGES and not session.intents & MESSAGE_CONTENT
                session.dispatch(event, data | {"content": "", "embeds": []} if blank else data)

    def drop(self, *, resumable=True, code=4000):
        """Closes every connection. Later events are replayed on a resume, or lost with the session."""
        for session in self.sessions.values():
            if session.outgoing:
                session.outgoing.put_nowait(code)
                session.outgoing = None
        if not resumable:
            self.sessions.clear()

    async def handle(self, request):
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
        if op == HEARTBEAT:
            outgoing.put_nowait({"op": ACK})
        elif op in (IDENTIFY, RESUME) and data["token"] != self.server.token:
            outgoing.put_nowait(4004)
        elif op == IDENTIFY:
            await self._identify(data["intents"], outgoing)
        elif op == RESUME and (session := self.sessions.get(data["session_id"])):
            for event in session.events[data["seq"] :]:
                outgoing.put_nowait(event)
            session.outgoing = outgoing
            session.dispatch("RESUMED", {})
            self.resumed += 1
        elif op == RESUME:
            outgoing.put_nowait({"op": INVALID_SESSION, "d": False})

    async def _identify(self, intents, outgoing):
        server = self.server
        if intents & (OTHER_PRIVILEGED | (0 if server.message_content_intent else MESSAGE_CONTENT)):
            outgoing.put_nowait(4014)
            return
        session = Session(intents, outgoing=outgoing)
        ready = {
            "user": server.me.payload(),
            "guilds": [{"id": server.guild_id, "unavailable": True}],
            "session_id": session.id,
            "application": {"id": server.application_id, "flags": 0},
            "resume_gateway_url": server.gateway_url,
        }
        session.dispatch("READY", ready)
        await asyncio.sleep(self.guild_delay_seconds)
        session.dispatch("GUILD_CREATE", server.guild_payload())
        self.sessions[session.id] = session
        self.identified += 1
