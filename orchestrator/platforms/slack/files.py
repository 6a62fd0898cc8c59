"""Files to and from Slack, a chunk at a time."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import aiohttp

from bots.content import Attachment
from orchestrator.hub.ports import FileUnavailable, PostRefused
from orchestrator.platforms.downloads import download
from orchestrator.platforms.slack.api import RETRY_SECONDS, Api, ApiError, Payload
from orchestrator.platforms.slack.installation import Installation
from orchestrator.turns.messages import LOCAL

UPLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=5)
MAX_STUBS = 10
SHARING_DELAYS = (0.1, 0.4, 1.0, 2.0, 4.0, 8.0)
"""Slack scans an upload before it makes the message, and does not say which that will be."""

_STUB = "slack-file:"
"""With its id, stands for the address of a file that Slack has not described."""
_WEB_PAGES = ("text/html", "application/vnd.slack-docs")
_CLOCKS_APART_SECONDS = 300


class Files:
    def __init__(self, api: Api, installation: Installation) -> None:
        self._api = api
        self._unreadable = "files:read" in installation.lacks

    def attachment(self, file: Payload) -> Attachment | None:
        """A file that was deleted, or is hidden by the plan, comes without an address."""
        name, kind = file.get("name") or file.get("title") or "", file.get("mimetype") or ""
        if _is_stub(file):
            return Attachment(name or file["id"], kind, _STUB + file["id"])
        if not (url := file.get("url_private") or file.get("permalink")):
            return None
        if file.get("is_external") or file.get("mode") == "external":
            # Whoever adds a remote file chooses its address, which could be that of one they may not read.
            return Attachment(name, kind, "" if self._api.file_hosts.allow(url) else url)
        return Attachment(name, kind, url, file.get("size") or 0)

    def describing(self, files: Iterable[dict[str, Any]]) -> asyncio.Future[Any] | None:
        """Fills in, where they lie, the files of a Slack Connect channel, which come as little but an id."""

        async def fill_in(file: dict[str, Any]) -> None:
            with suppress(ApiError):
                file.update(await self._about(file["id"]))

        stubs = list(filter(_is_stub, files))[:MAX_STUBS]
        return asyncio.gather(*map(fill_in, stubs), return_exceptions=True) if stubs else None

    async def download(self, file: Attachment) -> AsyncGenerator[bytes]:
        api = self._api
        if file.url.startswith(_STUB):
            file = await self._described(file)
        ours = api.file_hosts.allow(file.url)
        chunks = download(
            api.session,
            file.url,
            api.file_hosts,
            credentials={"Authorization": f"Bearer {api.client.token}"},
            proxy=api.client.proxy,
            may_be_html=file.type in _WEB_PAGES and not self._unreadable,
        )
        try:
            async with aclosing(chunks):
                async for chunk in chunks:
                    yield chunk
        except FileUnavailable:
            if ours and self._unreadable:
                raise _lacking_scope() from None
            raise

    async def upload(self, files: Iterable[Attachment], channel: str, thread: str, **message: Any) -> str:
        """Returns the id of the message that holds them all."""
        sent = [{"id": await self._send(file), "title": file.name} for file in files]
        channel, since = self._api.moved.get(channel, channel), self._api.clock.now()
        try:
            await self._api.call(
                "files_completeUploadExternal",
                files=sent,
                channel_id=channel,
                thread_ts=thread or None,
                **message,
            )
        except ApiError as error:
            if error.uncertain and (found := await self._shared(sent[0]["id"], channel, thread, since)):
                return found
            raise
        # Slack has taken it, so even if it is slow to show, it must not be sent again.
        return await self._shared(sent[0]["id"], channel, thread, since) or LOCAL + sent[0]["id"]

    async def _send(self, file: Attachment) -> str:
        api = self._api
        ticket = await api.call("files_getUploadURLExternal", filename=file.name, length=file.size)
        if not (ticket.get("upload_url") and ticket.get("file_id")):
            raise ApiError("unreadable answer", uncertain=True)
        try:
            source = await asyncio.to_thread(Path(file.path).open, "rb")
        except OSError as error:
            raise PostRefused(f"The hub's copy of a file cannot be read ({error.strerror}).") from None
        try:
            with source:  # which aiohttp reads in a thread
                async with api.session.post(
                    ticket["upload_url"],
                    data=source,
                    headers={"Content-Type": "application/octet-stream"},
                    proxy=api.client.proxy,
                    timeout=UPLOAD_TIMEOUT,
                    allow_redirects=False,
                ) as response:
                    status = response.status
        except (aiohttp.ClientError, OSError):
            raise ApiError("upload failed", uncertain=True) from None
        if status == 429:
            raise ApiError("ratelimited", retry_seconds=RETRY_SECONDS)
        if status != 200:
            raise ApiError(f"HTTP {status}", uncertain=status >= 500)
        return str(ticket["file_id"])

    async def _shared(self, file: str, channel: str, thread: str, since: float) -> str | None:
        """From the history, as `files.info` needs a scope that sending does not."""
        oldest = f"{since - _CLOCKS_APART_SECONDS:.6f}"
        for delay in SHARING_DELAYS:
            await self._api.clock.sleep(delay)
            try:
                page = await self._api.page(channel, thread, oldest=oldest, cursor=None)
            except ApiError as error:
                if error.final:
                    break
                continue
            for message in page.messages:
                if any(each.get("id") == file for each in message.get("files") or ()):
                    return str(message["ts"])
        return None

    async def _described(self, stub: Attachment) -> Attachment:
        try:
            about = await self._about(stub.url.removeprefix(_STUB))
        except ApiError as error:
            if error.code == "missing_scope":
                raise _lacking_scope() from None
            raise FileUnavailable(f"Slack would not say where it is ({error.code})") from None
        if _is_stub(about) or not (file := self.attachment(about)):
            raise FileUnavailable("Slack does not let the hub see it")
        return file

    async def _about(self, file: str) -> Payload:
        return (await self._api.call("files_info", file=file)).get("file") or {}


def _is_stub(file: Payload) -> bool:
    return file.get("file_access") == "check_file_info" and "id" in file and not file.get("url_private")


def _lacking_scope() -> FileUnavailable:
    return FileUnavailable("the Slack app lacks the `files:read` scope")
