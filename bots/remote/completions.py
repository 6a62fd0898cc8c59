"""The client for OpenAI's chat completions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, RootModel

from bots.bot import Failure
from bots.remote.addresses import below
from bots.remote.reasoning import without_reasoning
from bots.remote.replies import advice_on, parse

if TYPE_CHECKING:
    from bots.remote.link import Link

_COMPLETIONS = "/chat/completions"
_OUT_OF_TOKENS = ("length", "model_length", "max_tokens")


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[Any] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Model(BaseModel):
    id: str


class _Models(BaseModel):
    data: list[_Model] | None


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """Without reasoning."""
    cut_off: bool


async def complete(
    link: "Link", url: str, body: Mapping[str, Any], headers: Mapping[str, str] | None = None
) -> Answer:
    reply = await link.post(below(url, _COMPLETIONS), {**body, "stream": False}, headers)
    # A gateway such as OpenRouter has already sent its 200 when the model fails.
    if isinstance(reply, dict) and reply.get("error"):
        raise Failure("the model failed", advice_on(reply))
    choice = parse(_Completion, reply, "a chat completion").choices[0]
    if choice.finish_reason == "error":
        raise Failure("the model broke off")
    content = choice.message.content or choice.message.refusal or ""
    if not isinstance(content, str):
        content = "".join(part.text for part in content if part.type == "text")
    text = without_reasoning(content)
    spent, filtered = choice.finish_reason in _OUT_OF_TOKENS, choice.finish_reason == "content_filter"
    if not text and spent:
        raise Failure(
            "the model ran out of tokens before it answered",
            "Raise max_tokens or max_completion_tokens in its options",
        )
    if not text and filtered:
        raise Failure("the endpoint's content filter withheld the answer")
    if not text and choice.message.tool_calls:
        raise Failure("the model asked for a tool", "Use an endpoint that runs its own tools")
    return Answer(text, cut_off=spent or filtered)


async def model_names(link: "Link", url: str) -> list[str]:
    reply = await link.get(below(url.replace(_COMPLETIONS, ""), "/models"))
    if isinstance(reply, list):  # as Together answers
        return [model.id for model in parse(RootModel[list[_Model]], reply, "a list of models").root]
    return [model.id for model in parse(_Models, reply, "a list of models").data or ()]
