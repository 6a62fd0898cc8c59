"""The client for OpenAI's chat completions."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, BaseModel, Field, RootModel

from bots.bot import Failure
from bots.growing import GrowingAnswer
from bots.reasoning import without_reasoning
from bots.remote.addresses import below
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
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None

    @property
    def text(self) -> str:
        content = self.content or self.refusal or ""
        if isinstance(content, str):
            return content
        return "".join(part.text for part in content if part.type == "text")

    @property
    def reasons(self) -> bool:
        in_parts = isinstance(self.content, list) and any(part.type == "thinking" for part in self.content)
        return bool(in_parts or self.reasoning or self.reasoning_content or self.reasoning_details)


class _Choice(BaseModel):
    index: int | None = None
    message: _Message | None = Field(None, validation_alias=AliasChoices("delta", "message"))
    finish_reason: str | None = None


class _Completion(BaseModel):
    """A whole one, or a chunk of a stream. The chunks with usage or a filter's verdict have no choices."""

    choices: list[_Choice] | None = None
    model: str | None = None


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
    link: "Link",
    url: str,
    body: Mapping[str, Any],
    headers: Mapping[str, str] | None = None,
    growing: GrowingAnswer | None = None,
) -> Answer:
    """Reads a stream or a whole answer, whichever the server sends."""
    pieces, finish, tools, streamed = list[str](), None, False, False
    replies = link.documents(below(url, _COMPLETIONS), {"stream": False, **body}, headers)
    async with contextlib.aclosing(replies):
        async for reply in replies:
            # A gateway such as OpenRouter has already sent its 200 when the model fails.
            if isinstance(reply, dict) and reply.get("error"):
                raise Failure("the model failed", advice_on(reply))
            completion = parse(_Completion, reply, "a chat completion")
            for choice in (choice for choice in completion.choices or () if not choice.index):
                finish = choice.finish_reason or finish
                if message := choice.message:
                    streamed = bool(pieces)
                    pieces.append(message.text)
                    tools = tools or bool(message.tool_calls)
                    if growing:
                        _pass_on(message, completion.model, growing)
    if not pieces:
        raise Failure("what it sent is not a chat completion", "It holds no message")
    if finish == "error":
        raise Failure("the model broke off")
    spent, filtered = finish in _OUT_OF_TOKENS, finish == "content_filter"
    in_doubt = spent or filtered or (streamed and not finish)
    text = growing.finish(cut_off=in_doubt) if growing else without_reasoning("".join(pieces)).strip()
    if not text and spent:
        raise Failure(
            "the model ran out of tokens before it answered",
            "Raise max_tokens or max_completion_tokens in its options",
        )
    if not text and filtered:
        raise Failure("the endpoint's content filter withheld the answer")
    if not text and tools:
        raise Failure("the model asked for a tool", "Use an endpoint that runs its own tools")
    return Answer(text, cut_off=spent or filtered)


def _pass_on(message: _Message, model: str | None, growing: GrowingAnswer) -> None:
    growing.model = model or growing.model
    if message.reasons:
        growing.reasons()
    growing.add(message.text)


async def model_names(link: "Link", url: str) -> list[str]:
    reply = await link.get(below(url.replace(_COMPLETIONS, ""), "/models"))
    if isinstance(reply, list):  # as Together answers
        return [model.id for model in parse(RootModel[list[_Model]], reply, "a list of models").root]
    return [model.id for model in parse(_Models, reply, "a list of models").data or ()]
