"""Checks the Slack settings at start, and learns which app in which workspace the hub is."""

import logging
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pydantic import SecretStr

from orchestrator.config.environment import Environment
from orchestrator.platforms.slack.api import API_URL, Api, ApiError
from orchestrator.runtime.errors import OperatorError, Unreachable

log = logging.getLogger(__name__)

REQUIRED_SCOPES = ("chat:write", "chat:write.customize", "channels:history")
OPTIONAL_SCOPES = {
    "users:read": "people are shown by id, only operators are admins, and posts through apps get no turn",
    "groups:history": "private channels are not heard",
    "im:history": "direct messages are not heard",
    "im:read": "a direct message sent while the hub is down may wait for its author's next one",
    "commands": "there is no /floor command",
    "channels:read": "public channels' names, members and deletion go unseen, and /floor reads no other one",
    "groups:read": "private channels' members, new ids and deletion go unseen, and /floor reads no other one",
    "usergroups:read": "a bot may not be told which user group a message mentions",
    "reactions:read": "a thumb up or down on an answer is not counted",
    "reactions:write": "a slow turn shows no reaction",
    "files:read": "bots get a file's name and link, but not its contents",
    "files:write": "no bot can send a file, and nor can /floor export",
    "im:write": "no export, private file or call to an admin can go by direct message",
}

_BOT_TOKEN_HELP = (
    "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) under OAuth & Permissions "
    "at https://api.slack.com/apps."
)
_APP_TOKEN_HELP = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-…) with the connections:write scope, made under "
    "Basic Information at https://api.slack.com/apps, and turn on Socket Mode there."
)


@dataclass(frozen=True, slots=True)
class Credentials:
    api_url: str = field(repr=False)
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    signing_secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Installation:
    workspace: str
    workspace_name: str
    url: str
    user_id: str
    user_name: str
    bot_id: str
    lacks: frozenset[str] = frozenset()
    """The optional scopes that it was without at the start."""


def read_credentials(env: Environment) -> Credentials:
    bot_token = _secret("SLACK_BOT_TOKEN", env.slack_bot_token)
    app_token = _secret("SLACK_APP_TOKEN", env.slack_app_token)
    signing_secret = _secret("SLACK_SIGNING_SECRET", env.slack_signing_secret)
    if not bot_token:
        raise OperatorError(f"SLACK_BOT_TOKEN is not set. {_BOT_TOKEN_HELP}")
    if bot_token.startswith("xapp-") and app_token.startswith("xoxb-"):
        raise OperatorError(
            "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped. "
            "The bot token starts with xoxb- and the app token with xapp-."
        )
    if bot_token.startswith(("xapp-", "xoxp-")):
        kind = "an app-level" if bot_token.startswith("xapp-") else "a user's"
        raise OperatorError(f"SLACK_BOT_TOKEN holds {kind} token. {_BOT_TOKEN_HELP}")
    if app_token.startswith("xox"):
        raise OperatorError(f"SLACK_APP_TOKEN holds a bot's or user's token. {_APP_TOKEN_HELP}")
    if not app_token and not signing_secret:
        raise OperatorError(
            "Slack has no way to deliver messages. Set SLACK_APP_TOKEN (xapp-…) for Socket Mode, or "
            "SLACK_SIGNING_SECRET for HTTP. Both are under Basic Information at https://api.slack.com/apps."
        )
    return Credentials(_api_url(env.slack_api_url), bot_token, app_token, signing_secret)


async def identify(api: Api) -> Installation:
    try:
        answer = await api.call("auth_test")
    except ApiError as error:
        raise _failure(api, error, "SLACK_BOT_TOKEN", _BOT_TOKEN_HELP) from None
    scopes = answer.headers.get("x-oauth-scopes")
    lacks = frozenset() if scopes is None else _check_scopes(set(scopes.replace(",", " ").split()))
    return Installation(
        workspace=answer.get("team_id", ""),
        workspace_name=answer.get("team") or answer.get("team_id", ""),
        url=answer.get("url", ""),
        user_id=answer.get("user_id", ""),
        user_name=answer.get("user", "floorkeeper"),
        bot_id=answer.get("bot_id", ""),
        lacks=lacks,
    )


async def socket_address(api: Api, app_token: str) -> str:
    try:
        answer = await api.call("apps_connections_open", app_token=app_token)
    except ApiError as error:
        raise _failure(api, error, "SLACK_APP_TOKEN", _APP_TOKEN_HELP) from None
    return answer.get("url", "")


def _secret(name: str, secret: SecretStr | None) -> str:
    value = secret.get_secret_value().strip() if secret else ""
    if not re.fullmatch(r"[!-~]*", value):
        raise OperatorError(f"{name} holds spaces or unusual characters. Copy it from Slack again.")
    return value


def _api_url(setting: str | None) -> str:
    url = (setting or API_URL).strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise OperatorError("SLACK_API_URL is not a web address. Unset it, or give one that ends in /api/.")
    return url.rstrip("/") + "/"


def _check_scopes(granted: set[str]) -> frozenset[str]:
    if missing := [scope for scope in REQUIRED_SCOPES if scope not in granted]:
        raise OperatorError(
            f"The Slack app lacks {', '.join(missing)}. Add that under OAuth & Permissions > Bot Token "
            "Scopes at https://api.slack.com/apps, then reinstall the app to the workspace."
        )
    for scope, effect in OPTIONAL_SCOPES.items():
        if scope not in granted:
            log.warning("The Slack app lacks the %s scope, so %s.", scope, effect)
    return frozenset(OPTIONAL_SCOPES.keys() - granted)


def _failure(api: Api, error: ApiError, setting: str, advice: str) -> OperatorError:
    if error.code == "ratelimited":
        return Unreachable(f"Slack is rate-limiting this app. Start again in {error.retry_seconds:g} s.")
    if error.final and not error.code.startswith("HTTP") and error.code != "unknown_method":
        return OperatorError(f"Slack refused {setting} ({error.code}). {advice}")
    return Unreachable(
        f"Could not reach Slack's API at {api.host} ({error.code}). Check the network, any proxy, "
        "and SLACK_API_URL if it is set: it must end in /api/."
    )
