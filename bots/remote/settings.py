"""The config keys that every connector has."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", url.strip()):
        raise ValueError("this should be an address such as http://localhost:5005")
    if "@" in parts.netloc:
        raise ValueError("keep credentials out of the address: use api_key_env or headers_env")
    return parts.geturl()


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


Address = Annotated[str, AfterValidator(_address)]
HeaderName = Annotated[str, _matching(r"[\w-]+", "a header's name holds only letters, digits, - and _")]
HeaderValue = Annotated[str, _matching(r"[ -~]*", "a header's value is one line of ASCII")]
Variable = Annotated[
    str,
    _matching(
        r"[A-Z_][A-Z0-9_]*", "this is the name of an environment variable in capitals, not the secret itself"
    ),
]


class RemoteSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: Address
    """Its address."""
    api_key_env: Variable | None = None
    """The variable whose value is sent as a bearer token. With none, no key goes to the address."""
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict)
    """More headers, such as `{ X-Team = "ops" }`."""
    headers_env: dict[HeaderName, Variable] = Field(default_factory=dict)
    """Headers whose values are in variables, such as `{ X-Api-Key = "HELPDESK_KEY" }`."""
    max_reply_bytes: int = Field(default=1_000_000, ge=1)
    """Reading stops here, and the turn fails."""
