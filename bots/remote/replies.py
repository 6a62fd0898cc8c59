"""Reading what a remote bot sent, and saying it."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bots.bot import Failure
from bots.content import Choice
from bots.declining import without_marker
from bots.files import File
from bots.turn import Turn

Model = TypeVar("Model", bound=BaseModel)

JSON_LINES = "application/x-ndjson"
EVENT_STREAM = "text/event-stream"

_KNOWN_CODES = {
    "context_length_exceeded": "The prompt is too long for the model: lower history_characters",
    "model_not_found": "It has no such model",
    "DeploymentNotFound": "It has no such deployment",
    "insufficient_quota": "The account's quota is spent",
    "content_filter": "Its content filter refused the message",
    "unsupported_parameter": "The model does not take one of the options",
    "unsupported_value": "The model does not take the value of one of the options",
}


class Refused(Failure):
    """An HTTP status other than 2xx, or a JSON-RPC error."""

    def __init__(self, kind: str, advice: str = "", *, code: int, quoted: str = "", harmless: bool) -> None:
        super().__init__(kind, advice, quoted=quoted, harmless=harmless)
        self.code = code


class Doubt(Failure):
    """What a check could not confirm, although the bot may well work."""


def decoded(body: bytes, advice: str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise Failure("it did not answer with JSON", advice) from None


def parse(model: type[Model], value: Any, what: str) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "the top"
        raise Failure(f"what it sent is not {what}", f"At {place}: {first['msg']}") from None


def advice_on(reply: Any) -> str:
    """Our words for an error's code, since its message may quote a secret or the person."""
    match reply:
        case {"error": {"code": str(code)}}:
            return _KNOWN_CODES.get(code, "")
    return ""


def complaint(error: Any) -> str:
    """The message in the usual shapes of a JSON error."""
    while isinstance(error, dict):
        error = error.get("error") or error.get("message") or error.get("detail")
    return error if isinstance(error, str) else ""


def say_all(
    turn: Turn,
    texts: Sequence[str],
    *,
    choices: Sequence[Choice] = (),
    files: Sequence[File] = (),
    ask: bool = False,
    reserve: int = 0,
) -> None:
    """Say texts that came as one answer. Those past the turn's limit are joined to the last that fits.

    `reserve` is how many messages are still to come.
    """
    texts = list(filter(None, map(without_marker, texts)))
    apart = max(0, min(len(texts), turn.max_messages - len(turn.replies) - reserve) - 1)
    for text in texts[:apart]:
        turn.say(text)
    turn.say(last := "\n\n".join(texts[apart:]), choices=choices, files=files)
    if ask and last:
        turn.question = last


def is_set(flag: object) -> bool:
    """For a mark of privacy. An odd value, such as "true" or 1, must not make a reply public."""
    return flag is not None and flag is not False


def link_to(label: str, url: str) -> str:
    """A Markdown link, or nothing if the address is not on the web."""
    if not url.lower().startswith(("http://", "https://")):
        return ""
    target = "%20".join(url.split()).translate({ord(c): f"%{ord(c):02X}" for c in "()<>"})
    words = " ".join(label.split()).translate({ord(c): f"\\{c}" for c in "\\[]"})
    return f"[{words}]({target})" if words else target
