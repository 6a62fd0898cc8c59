"""Fetches a message's file. Whoever wrote the message may have chosen the address, so each hop is checked."""

from collections.abc import AsyncGenerator, Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp
from yarl import URL

from orchestrator.hub.ports import FileUnavailable

CHUNK_BYTES = 256 * 1024
MAX_REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_read=30)
"""The hub limits the time that a whole file takes."""

_REDIRECTS = (301, 302, 303, 307, 308)


class FileRefused(FileUnavailable):
    """The host answered, but not with the file. A signed address may only have expired."""

    def __init__(self, status: int) -> None:
        gone = status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
        super().__init__("it is no longer there" if gone else f"its host would not give it (HTTP {status})")
        self.status = status


class SignInWanted(FileUnavailable):
    def __init__(self) -> None:
        super().__init__("its host asked the hub to sign in")


@dataclass(frozen=True, slots=True)
class FileHosts:
    names: Collection[str]
    """The platform's own, which count only over https and on its usual port."""
    api_url: str | None = None
    """The operator's proxy or test server, which counts with just its scheme and port."""

    def allow(self, address: str | URL) -> bool:
        try:
            url = URL(address)
            origins: list[object] = [("https", name, 443) for name in self.names]
            origins += [_origin(URL(self.api_url.strip()))] if self.api_url else []
            return _origin(url) in origins and url.user is None and url.password is None
        except ValueError:
            return False


async def download(
    session: aiohttp.ClientSession,
    address: str,
    hosts: FileHosts,
    *,
    credentials: Mapping[str, str] | None = None,
    proxy: str | None = None,
    may_be_html: bool = True,
) -> AsyncGenerator[bytes]:
    """`credentials` are headers for the first host alone. Errors never quote an address: it may be signed.

    Unless the file `may_be_html`, a web page in its place is taken for a request to sign in.
    """
    try:
        url = URL(address, encoded=True)  # a signature covers the very spelling
        if not hosts.allow(url):
            raise FileUnavailable("it is kept outside this chat, where the hub does not fetch files")
        for _ in range(MAX_REDIRECTS + 1):
            async with session.get(
                url, headers=credentials, proxy=proxy, allow_redirects=False, timeout=TIMEOUT
            ) as response:
                if response.status in _REDIRECTS and "Location" in response.headers:
                    target = url.join(URL(response.headers["Location"], encoded=True))
                    if not hosts.allow(target):
                        raise FileUnavailable("its host sent the hub elsewhere, perhaps to sign in")
                    credentials, url = credentials if _origin(target) == _origin(url) else None, target
                    continue
                if response.status != HTTPStatus.OK:
                    raise FileRefused(response.status)
                if response.content_type == "text/html" and not may_be_html:
                    raise SignInWanted
                async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                    yield chunk
                return
    except ValueError:
        raise FileUnavailable("its address is not valid") from None
    except (aiohttp.ClientError, TimeoutError):
        raise FileUnavailable("the connection to its host failed") from None
    raise FileUnavailable("its host redirected the hub too often")


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.raw_host, url.port
