"""Who may use the dashboard.

The page sends the login token as a bearer token and sets no cookie, so a browser never adds it to
another site's request, and no other program on the same host is handed it.
"""

import contextlib
import hmac
import ipaddress
import logging
import os
import secrets
from collections.abc import Collection
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from orchestrator.config.environment import Environment
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.database import database_file
from orchestrator.web import health
from orchestrator.web.floor_api import MIN_TOKEN_LENGTH, PREFIX

log = logging.getLogger(__name__)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Server": "Floorkeeper",
}


def login_token(env: Environment, database_url: str) -> str:
    """The operator's own, or else the one in a file that is made on first use.

    The file is beside a SQLite database, and for PostgreSQL in the working folder.
    """
    if env.floorkeeper_web_token:
        return _checked(env.floorkeeper_web_token.get_secret_value().strip(), "FLOORKEEPER_WEB_TOKEN")
    path = _token_file(database_url)
    try:
        with contextlib.suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)
        if not _lines(path):
            with path.open("a") as file:  # of workers that start at once, all take the first one's
                file.write(f"{secrets.token_urlsafe(32)}\n")
        token = _lines(path)[0].strip()
    except OSError as error:
        raise _cannot_keep(path, error.strerror) from error
    log.info("The dashboard's login token is in %s", path)
    return _checked(token, f"The token in {path}")


def check_login_token(env: Environment, database_url: str) -> None:
    """Fails where `login_token` would, but makes no token."""
    path = _token_file(database_url)
    if env.floorkeeper_web_token:
        login_token(env, database_url)
    elif os.path.lexists(path):
        try:
            for line in _lines(path)[:1]:
                _checked(line.strip(), f"The token in {path}")
        except OSError as error:
            raise _cannot_keep(path, error.strerror) from error
    elif path.parent.is_dir() and not os.access(path.parent, os.W_OK):
        raise _cannot_keep(path, "its folder is read-only")


def gatekeeper(token: str, names: Collection[str]) -> Middleware:
    """`names` are the host names under which the dashboard is served, beside localhost and any address."""
    known = {"localhost", *(name.lower() for name in names)}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        path = resource.canonical if (resource := request.match_info.route.resource) else ""
        if path in health.PATHS or path.startswith(PREFIX):
            return await handler(request)
        if path != "/metrics" and not _is_ours(request.host, known):
            return refusal(421, "This host name is not the dashboard's. Add it to FLOORKEEPER_WEB_NAMES.")
        if path in ("/", "/static"):  # the login form and the program, which hold no data
            return await handler(request)
        if _from_elsewhere(request):
            return refusal(403, "Requests from other sites are refused.")
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
            response = refusal(401, "Send the dashboard's login token as a bearer token.")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def refusal(status: int, cause: str) -> web.Response:
    return web.json_response({"error": cause}, status=status)


def _token_file(database_url: str) -> Path:
    return Path(f"{database_file(database_url) or 'floorkeeper'}.web-token").absolute()


def _cannot_keep(path: Path, cause: str | None) -> OperatorError:
    return OperatorError(
        f"The dashboard's login token cannot be kept in {path}: {cause}. "
        "Make that file writable, or set FLOORKEEPER_WEB_TOKEN."
    )


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", errors="replace").strip().splitlines()


def _checked(token: str, source: str) -> str:
    if len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise OperatorError(
            f"{source} must be {MIN_TOKEN_LENGTH} or more ASCII characters. Remove it to have one made."
        )
    return token


def _is_ours(host: str, known: Collection[str]) -> bool:
    """DNS rebinding needs a name, so a bare address is safe."""
    try:
        name = URL(f"//{host}").host or ""
        return name in known or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _from_elsewhere(request: web.Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host
