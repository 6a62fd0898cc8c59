"""A file is fetched only from the platform's own hosts, which alone get its credentials."""

from dataclasses import dataclass

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from orchestrator.hub.ports import FileUnavailable
from orchestrator.platforms.downloads import FileHosts, download


@dataclass
class Both:
    first: FileHosts
    second: FileHosts

    def allow(self, url):
        return self.first.allow(url) or self.second.allow(url)


async def echo_or_redirect(request):
    if target := request.query.get("to"):
        raise web.HTTPFound(request.url if target == "again" else target)
    return web.Response(
        text=request.headers.get("Authorization", "none"), status=int(request.query.get("status", 200))
    )


def host():
    app = web.Application()
    app.router.add_get("/", echo_or_redirect)
    return Server(app, host="127.0.0.1")


async def fetch(url, hosts):
    async with aiohttp.ClientSession() as session:
        chunks = download(session, str(url), hosts, credentials={"Authorization": "secret"})
        return b"".join([chunk async for chunk in chunks])


def test_only_the_very_hosts_count():
    hosts = FileHosts(["files.example"], "http://proxy.example:8000/api/")
    assert hosts.allow("https://files.example/a") and hosts.allow("http://proxy.example:8000/a")
    others = ["http://files.example/a", "https://files.example:8443/", "https://files.example.other.example/"]
    others += ["https://files.example@other.example/", "http://proxy.example/", "https://[", "/a", ""]
    assert not any(map(hosts.allow, others))


async def test_each_redirect_is_checked_and_credentials_stay_with_the_first_host():
    async with host() as first, host() as second:
        url, other = first.make_url("/"), second.make_url("/")
        hosts = FileHosts((), str(url))
        assert await fetch(url % {"to": "/"}, hosts) == b"secret"
        assert await fetch(url % {"to": str(other)}, Both(hosts, FileHosts((), str(other)))) == b"none"
        for address, cause in [
            (other, "outside this chat"),
            (url % {"to": str(other)}, "elsewhere"),
            (url % {"to": "again"}, "too often"),
            (url % {"status": 404}, "no longer there"),
        ]:
            with pytest.raises(FileUnavailable, match=cause):
                await fetch(address, hosts)
