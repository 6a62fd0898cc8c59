"""The loopback Slack's files, both ways. Part of `WebApi`."""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web

from tests.loopback.slack_edits import Refusal, pings_in


@dataclass(frozen=True)
class Shared:
    channel: str
    name: str
    content: bytes


class Files:
    def __init__(self, token):
        self.files: list[Shared] = []
        """Those that the app has sent."""
        self.scan_seconds = 0.01
        """Between the end of an upload and its message."""
        self.fetches = []
        """The path and any `Authorization` header of each request for a file."""
        self._file_token = token
        self._hosted = {}
        self._uploads = {}

    def file(self, name, content, mimetype="text/plain", *, stub=False):
        """For a message's `files`. In a Slack Connect channel that has only a `stub`."""
        id = f"F{next(self._ids)}"
        about = {"id": id, "name": name, "title": name, "mimetype": mimetype, "size": len(content)}
        about |= {"mode": "hosted", "url_private": f"{self.url}/files-pri/{id}"}
        self._hosted[id] = about, content
        return {"id": id, "mode": "file_access", "file_access": "check_file_info"} if stub else dict(about)

    async def _download(self, request):
        """Without the token or the scope, the answer is a page to sign in on, with status 200."""
        self.fetches.append((request.path, token := request.headers.get("Authorization")))
        if token != f"Bearer {self._file_token}" or not self._has("files:read"):
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        if request.match_info["file"] not in self._hosted:
            raise web.HTTPNotFound
        about, content = self._hosted[request.match_info["file"]]
        return web.Response(body=content, content_type=about["mimetype"])

    def _file_info(self, arguments):
        self._need("files:read")
        if arguments["file"] not in self._hosted:
            raise Refusal("file_not_found")
        return {"file": self._hosted[arguments["file"]][0]}

    def _start_upload(self, arguments):
        self._need("files:write")
        if not int(arguments["length"]):
            raise Refusal("missing_argument")
        file = f"F{next(self._ids)}"
        self._uploads[file] = [arguments["filename"], int(arguments["length"]), None]
        return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}

    async def _upload(self, request):
        upload = self._uploads[request.match_info["file"]]
        upload[2] = await request.read()
        return web.Response(text="OK", status=200 if len(upload[2]) == upload[1] else 400)

    def _complete_upload(self, arguments):
        """It works once for each file, and its answer does not say which message will hold them."""
        channel, files = self._channel({"channel": arguments["channel_id"]}), json.loads(arguments["files"])
        if any(self._uploads.get(file["id"], [None])[-1] is None for file in files):
            raise Refusal("file_not_found")
        shared = []
        for file in files:
            name, size, content = self._uploads.pop(file["id"])
            self.files.append(Shared(channel, name, content))
            shared.append({**file, "name": name.lower(), "size": size})
        self.pings += pings_in(comment := arguments.get("initial_comment", ""))
        asyncio.get_running_loop().call_later(
            self.scan_seconds,
            lambda: self._publish(arguments | {"channel": channel}, comment, (), files=shared),
        )
        return {"files": files}
