"""Agents that speak A2A 1.0 or 0.3 over JSON-RPC."""

import asyncio
import contextlib
import hashlib
import uuid
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bots.bot import Failure
from bots.remote.a2a_wire import Card, Content, Interface, Response, Task
from bots.remote.addresses import below, origin
from bots.remote.base import RemoteBot
from bots.remote.context import as_text, latest, metadata, spoken
from bots.remote.replies import Refused, parse, say_all
from bots.remote.settings import Address
from bots.turn import Turn

if TYPE_CHECKING:
    from bots.remote.link import Link

_CARD = "/.well-known/agent-card.json"
_LEGACY_METHODS = {"SendMessage": "message/send", "GetTask": "tasks/get", "CancelTask": "tasks/cancel"}
# Errors that come before any work: those of JSON-RPC, and HTTP's.
_FORGOTTEN = (-32001, -32004, -32600, -32602, 400, 404)
"""Agents differ in which they give for a task or a context that is gone or finished."""
_MOVED = (-32601, -32009, 404)
"""To another address, or another version."""
_NO_FILES = -32005
_TURNED_AWAY = (*_FORGOTTEN, *_MOVED, _NO_FILES, -32008, -32700)
_RUNNING = ("submitted", "working")
_WAITING = ("input-required", "auth-required")
_WORDLESS = {
    "completed": "Done.",
    "canceled": "The task was cancelled.",
    "input-required": "I need more details to go on. What can you tell me?",
}
_ENDINGS = {"failed": "its task failed", "auth-required": "its task needs a sign-in"}
_RESERVED_CODES = range(-32768, -31999)
_POLL_SECONDS = (0.05, 2.0)
_POLL_FAILURES = 5
_CANCEL_SECONDS = 2
_MAX_EXAMPLES = 200


class A2ABot(RemoteBot):
    class Settings(RemoteBot.Settings):
        endpoint: Address | None = None
        """Where calls go. By default, the card's path on the host of `url`, so that a card cannot send keys
        or messages to another host."""
        history_as_text: bool = True
        """When it is first called by name or by a hand-off, add the earlier messages as a second text
        part."""

    settings: Settings
    deadline_seconds = 180
    describes_itself = True
    _interface: Interface | None = None

    async def describe(self) -> None:
        async with self._connect() as link:
            card = await self._card(link)
        skills = " ".join(skill.description for skill in card.skills if skill.description)
        examples = (example.strip() for skill in card.skills for example in skill.examples or ())
        self.description = card.description.strip() or skills
        self.examples = list(dict.fromkeys(filter(None, examples)))[:_MAX_EXAMPLES]
        self.display_name = card.name.strip()[:80]

    async def check(self) -> None:
        async with self._connect() as link:
            await self._find_interface(link)

    async def handle(self, turn: Turn) -> None:
        answer = await self._deliver(turn)
        turn.state["context"] = answer.context_id or turn.state.get("context")
        if isinstance(answer, Task):
            self._report(turn, await self._outcome(answer))
        else:
            turn.say(answer.text)

    async def hear(self, turn: Turn) -> None:
        await self._send(turn, None)

    async def _deliver(self, turn: Turn) -> Task | Content:
        """A failed turn saves nothing, so what the agent turns away must be given up within this one."""
        task, files = turn.state.pop("task", None), True
        while True:
            try:
                return await self._send(turn, task, files=files)
            except Refused as refusal:
                if refusal.code == _NO_FILES and files and turn.attachments:
                    files = False
                elif refusal.code in _FORGOTTEN and task:
                    task = None
                elif refusal.code not in _FORGOTTEN or not turn.state.pop("context", None):
                    raise

    def _report(self, turn: Turn, task: Task) -> None:
        state, message = task.status.state, task.status.message.text if task.status.message else ""
        if state not in (*_WORDLESS, "rejected") and not (state in _WAITING and message):
            raise Failure(_ENDINGS.get(state, "its task ended in an unknown state"), "See its log")
        # A task repeats its earlier artifacts in every answer.
        texts = {_digest(task, artifact): artifact.text for artifact in task.artifacts or ()}
        posted = turn.state.pop("posted", ())
        results = [
            text for digest, text in texts.items() if digest not in posted and text and text != message
        ]
        if state == "completed" and not (results or message) and task.history:
            message = task.history[-1].text if task.history[-1].role.lower().endswith("agent") else ""
        if state in _WAITING:
            turn.state.update(task=task.id, posted=list(texts))
        say_all(
            turn, [*results, message or ("" if results else _WORDLESS.get(state, ""))], ask=state in _WAITING
        )

    async def _send(self, turn: Turn, task: str | None, *, files: bool = True) -> Task | Content:
        if self._interface is None:
            self._interface = await self._find_interface(self._link)
        legacy = self._interface.legacy
        message = {
            "kind": "message" if legacy else None,
            "messageId": str(
                uuid.uuid5(uuid.NAMESPACE_OID, f"{turn.id} {task} {turn.state.get('context')} {files}")
            ),
            "role": "user" if legacy else "ROLE_USER",
            "parts": self._parts(turn, legacy=legacy, files=files),
            "contextId": turn.state.get("context"),
            "taskId": task,
            "metadata": metadata(turn),
        }
        params = {
            "message": {key: value for key, value in message.items() if value},
            "configuration": {"historyLength": 1} | ({"blocking": True} if legacy else {}),
        }
        try:
            result = await self._call(self._interface, "SendMessage", params)
        except Refused as refusal:
            if refusal.code in _MOVED:
                self._interface = None
            raise
        result = result.get("task") or result.get("message") or result
        if "status" in result:
            return parse(Task, result, "an A2A task")
        return parse(Content, result, "an A2A message")

    def _parts(self, turn: Turn, *, legacy: bool, files: bool) -> list[dict[str, Any]]:
        text, attached = (turn.text, turn.attachments) if files else (as_text(turn), ())
        texts = [text] if text or not attached else []
        called_in = (turn.addressed or turn.handed_from) and "context" not in turn.state
        if called_in and turn.history and self.settings.history_as_text:  # few agents read metadata
            lines = (spoken(said.speaker, said.text) for said in latest(turn.history))
            texts.append("\n".join(["Earlier in this chat:", *lines]))
        if legacy:
            links = [{"uri": f.url, "name": f.name, "mimeType": f.type} for f in attached]
            return [{"kind": "text", "text": t} for t in texts] + [{"kind": "file", "file": f} for f in links]
        links = [{"url": f.url, "filename": f.name, "mediaType": f.type} for f in attached]
        return [{"text": t} for t in texts] + links

    async def _outcome(self, task: Task) -> Task:
        """Follow a task that the agent handed back unfinished. Asking again has no effect on it."""
        interface, (pause, longest), failures = self._interface, _POLL_SECONDS, 0
        try:
            while task.status.state in _RUNNING:
                await asyncio.sleep(pause)
                pause = min(2 * pause, longest)
                try:
                    interface = interface or await self._find_interface(self._link)
                    result = await self._call(interface, "GetTask", {"id": task.id, "historyLength": 1})
                    task, failures = parse(Task, result, "an A2A task"), 0
                except Failure as error:
                    if (failures := failures + 1) == _POLL_FAILURES:
                        raise Failure(f"its task was lost on the way: {error.kind}", error.advice) from None
        except asyncio.CancelledError:
            with contextlib.suppress(Failure, TimeoutError, RuntimeError):  # the last: the pool is closed
                async with asyncio.timeout(_CANCEL_SECONDS):
                    if interface:
                        await self._call(interface, "CancelTask", {"id": task.id})
            raise
        return task

    async def _call(self, interface: Interface, method: str, params: dict[str, Any]) -> dict[str, Any]:
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": _LEGACY_METHODS[method] if interface.legacy else method,
            "params": params | ({"tenant": interface.tenant} if interface.tenant else {}),
        }
        version = {"A2A-Version": "0.3" if interface.legacy else "1.0"}
        response = parse(Response, await self._link.post(interface.url, body, version), "JSON-RPC")
        if fault := response.error:
            harmless = fault.code in _TURNED_AWAY
            which = f"error {fault.code}" if fault.code in _RESERVED_CODES else "an error of its own"
            raise Refused(f"it answered with {which}", "See its log", code=fault.code, harmless=harmless)
        if response.result is None:
            raise Failure("its reply is not JSON-RPC: it has neither a result nor an error")
        return response.result

    async def _find_interface(self, link: "Link") -> Interface:
        if not (interface := (await self._card(link)).interface()):
            raise Failure("its card offers no JSON-RPC interface", "Turn that binding on", harmless=True)
        # The card chooses the path, but not the host that gets the key and people's messages.
        offered = urlsplit(interface.url)
        here = urlsplit(self.settings.url)._replace(path=offered.path, query=offered.query)
        return interface.model_copy(update={"url": self.settings.endpoint or here.geturl()})

    async def _card(self, link: "Link") -> Card:
        url = self.settings.url
        places = [below(url, _CARD), origin(url) + _CARD, below(url, "/.well-known/agent.json")]
        for place in [url] if urlsplit(url).path.endswith(".json") else dict.fromkeys(places):
            try:
                return parse(Card, await link.get(place), "an agent card")
            except Failure as error:
                if not (isinstance(error, Refused) and error.code == 404):
                    raise Failure(error.kind, error.advice, quoted=error.quoted, harmless=True) from None
        raise Failure(
            "it has no agent card",
            f"{origin(url)} has none at {_CARD}. Set url to the card's own",
            harmless=True,
        )


def _digest(task: Task, artifact: Content) -> str:
    return hashlib.sha256(ascii((task.id, artifact.artifact_id, artifact.text)).encode()).hexdigest()[:16]
