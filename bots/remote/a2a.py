"""Agents that speak A2A 1.0 or 0.3 over JSON-RPC."""

import asyncio
import contextlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic import Field

from bots.bot import Failure
from bots.content import Attachment
from bots.files import MAX_FILE_BYTES
from bots.growing import Habits, Streaming
from bots.remote import a2a_rpc, adk
from bots.remote.a2a_results import Results
from bots.remote.a2a_rpc import FORGOTTEN, MOVED, NO_FILES, NO_STREAMS
from bots.remote.a2a_task import TaskWatch
from bots.remote.a2a_wire import Card, Interface, event
from bots.remote.addresses import below, origin
from bots.remote.base import RemoteBot
from bots.remote.bodies import Base64
from bots.remote.context import as_text, latest, metadata, spoken
from bots.remote.replies import Refused, parse
from bots.remote.settings import Address
from bots.turn import Turn

if TYPE_CHECKING:
    from bots.remote.link import Link

_CARD = "/.well-known/agent-card.json"
_POLL_SECONDS = (0.02, 1.0)
_POLL_FAILURES = 5
_CANCEL_SECONDS = 2
_MAX_EXAMPLES = 200


@dataclass(frozen=True, slots=True)
class _Sending:
    """The form in which a turn goes to the agent."""

    context: str | None = None
    task: str | None = None
    files: tuple[Attachment, ...] = ()
    """Those that go as bytes."""
    stream: bool = False
    verdicts: tuple[dict[str, Any], ...] = ()
    """Parts that go in place of the person's words."""


class A2ABot(RemoteBot):
    class Settings(RemoteBot.Settings):
        endpoint: Address | None = None
        """Where calls go. By default, the card's path on the host of `url`, so that a card cannot send keys
        or messages to another host."""
        history_as_text: bool = True
        """When it is first called by name or by a hand-off, add the earlier messages as a second text
        part."""
        stream: Streaming = "auto"
        """With "auto", artifacts grow in the channel once a whole one has shown how the agent marks
        reasoning. True does not wait for that, and false asks for no stream."""
        reads_files: bool = True
        """Send the bytes of people's files. Otherwise each is a line of text."""
        max_reply_bytes: int = Field(default=40_000_000, ge=1)
        """Reading stops here, and the turn fails. It allows for a file inside the reply."""

    settings: Settings
    deadline_seconds = 180
    describes_itself = True
    _interface: Interface | None = None

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(name, settings, environ)
        self.reads_files = settings.reads_files
        self._habits = Habits(settings.stream)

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
        context, task = turn.state.get("context"), turn.state.pop("task", None)
        await self._take(turn, _Sending(context, task, _sendable(turn)))

    async def approved(self, turn: Turn) -> None:
        await self._decide(turn, confirmed=True)

    async def denied(self, turn: Turn) -> None:
        with contextlib.suppress(_Gone):
            await self._decide(turn, confirmed=False)

    async def hear(self, turn: Turn) -> None:
        interface = await self._known_interface()
        params = self._params(turn, _Sending(turn.state.get("context")), interface)
        await a2a_rpc.call(self._link, interface, "SendMessage", params)

    async def _decide(self, turn: Turn, *, confirmed: bool) -> None:
        asked = adk.Asked.model_validate_json(turn.approval.data if turn.approval else "")
        await self._take(turn, _Sending(asked.context, asked.task, verdicts=asked.verdicts(confirmed)))

    async def _take(self, turn: Turn, sending: _Sending) -> None:
        interface = await self._known_interface()
        sending = replace(sending, stream=interface.streams and self.settings.stream is not False)
        watch = TaskWatch(turn, self._habits, self.settings.max_reply_bytes)
        try:
            sending = await self._deliver(turn, sending, watch)
            await self._poll(interface, watch, sending)
        except asyncio.CancelledError:
            with contextlib.suppress(Failure, TimeoutError, RuntimeError):  # the last: the pool is closed
                async with asyncio.timeout(_CANCEL_SECONDS):
                    if watch.task_id:
                        await a2a_rpc.call(self._link, interface, "CancelTask", {"id": watch.task_id})
            raise
        outcome = watch.outcome()
        turn.state["context"] = outcome.context_id or sending.context
        await Results(turn, self._link, (self.settings.url, interface.url), self._habits).say(outcome)

    async def _deliver(self, turn: Turn, sending: _Sending, watch: TaskWatch) -> _Sending:
        """A failed turn saves nothing, so what the agent turns away must be given up within this one."""
        while True:
            try:
                await self._send(turn, sending, watch)
                return sending
            except Failure as error:
                if watch.running:  # the stream broke, and the task goes on
                    return sending
                if watch.started or not isinstance(error, Refused):
                    raise
                if not (plainer := _plainer(sending, error.code)):
                    if error.code in MOVED:
                        self._interface = None
                    if sending.verdicts and error.code in FORGOTTEN:
                        raise _Gone("it no longer has the task that it asked about", harmless=True) from None
                    raise
                sending = plainer

    async def _send(self, turn: Turn, sending: _Sending, watch: TaskWatch) -> None:
        interface, watch.task_id = await self._known_interface(), sending.task
        params = self._params(turn, sending, interface)
        # Only a task whose id is known can be cancelled. One that goes on would show its old state.
        waits = bool(sending.task or sending.stream)
        params["configuration"] |= (
            {"blocking": waits} if interface.legacy else {"returnImmediately": not waits}
        )
        method = "SendStreamingMessage" if sending.stream else "SendMessage"
        async with contextlib.aclosing(a2a_rpc.results(self._link, interface, method, params)) as results:
            async for result in results:
                if watch.take(event(result)) and sending.stream:
                    break

    async def _poll(self, interface: Interface, watch: TaskWatch, sending: _Sending) -> None:
        """Follow a task that the agent handed back unfinished. Asking again has no effect on it."""
        (pause, longest), failures = _POLL_SECONDS, 0
        while watch.running:
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
            params = {"id": watch.task_id, "historyLength": _history_length(sending)}
            try:
                result, failures = await a2a_rpc.call(self._link, interface, "GetTask", params), 0
            except Failure as error:
                if (failures := failures + 1) == _POLL_FAILURES:
                    raise Failure(f"its task was lost on the way: {error.kind}", error.advice) from None
            else:
                watch.take(event(result))
        if watch.wordless and not _history_length(sending):
            with contextlib.suppress(Failure):
                params = {"id": watch.task_id, "historyLength": 1}
                watch.take(event(await a2a_rpc.call(self._link, interface, "GetTask", params)))

    def _params(self, turn: Turn, sending: _Sending, interface: Interface) -> dict[str, Any]:
        legacy, about = interface.legacy, turn.approval.data if turn.approval else ""
        form = f"{turn.id} {sending.task} {sending.context} {bool(sending.files)} {about}"
        parts = list(sending.verdicts) or self._parts(turn, sending)
        message = {
            "kind": "message" if legacy else None,
            "messageId": str(uuid.uuid5(uuid.NAMESPACE_OID, form)),
            "role": "user" if legacy else "ROLE_USER",
            "parts": list(map(_as_in_0_3, parts)) if legacy else parts,
            "contextId": sending.context,
            "taskId": sending.task,
            "metadata": metadata(turn),
        }
        return {
            "message": {key: value for key, value in message.items() if value},
            "configuration": {"historyLength": _history_length(sending)},
        }

    def _parts(self, turn: Turn, sending: _Sending) -> list[dict[str, Any]]:
        text = as_text(turn, carried=sending.files)
        texts = [text] if text or not sending.files else []
        called_in = (turn.addressed or turn.handed_from) and not sending.context
        if called_in and turn.history and self.settings.history_as_text:  # few agents read metadata
            lines = (spoken(said.speaker, said.text) for said in latest(turn.history))
            texts.append("\n".join(["Earlier in this chat:", *lines]))
        return [
            *({"text": text} for text in texts),
            *({"raw": Base64(file), "filename": file.name, "mediaType": file.type} for file in sending.files),
        ]

    async def _known_interface(self) -> Interface:
        self._interface = self._interface or await self._find_interface(self._link)
        return self._interface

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


class _Gone(Failure):
    pass


def _sendable(turn: Turn) -> tuple[Attachment, ...]:
    """Agents send a message back in their task's history, so together its files must fit in a reply."""
    files, room = [], MAX_FILE_BYTES
    for file in turn.attachments:
        if file.path and file.size <= room:
            files.append(file)
            room -= file.size
    return tuple(files)


def _history_length(sending: _Sending) -> int:
    """Some agents answer only in the history. It also holds the files that were sent."""
    return 0 if sending.files else 1


def _plainer(sending: _Sending, code: int) -> _Sending | None:
    if sending.stream and code in NO_STREAMS:
        return replace(sending, stream=False)
    if sending.files and code in NO_FILES:
        return replace(sending, files=())
    if sending.verdicts or code not in FORGOTTEN:
        return None
    if sending.task:
        return replace(sending, task=None)
    if sending.context:
        return replace(sending, context=None)
    return replace(sending, files=()) if sending.files else None  # the SDK's word for a request too large


def _as_in_0_3(part: dict[str, Any]) -> dict[str, Any]:
    if "raw" not in part:
        return {"kind": "text" if "text" in part else "data", **part}
    file = {"bytes": part["raw"], "name": part["filename"], "mimeType": part["mediaType"]}
    return {"kind": "file", "file": file}
