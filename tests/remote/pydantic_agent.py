"""A Pydantic AI agent behind its own AG-UI adapter. Its scripted model goes by a request's first word."""

import asyncio
import contextlib
import json
from types import SimpleNamespace

from ag_ui.core import StateDeltaEvent
from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, ToolReturn
from pydantic_ai.models.function import DeltaThinkingPart, DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.routing import Route

from tests.remote.asgi import serving


def _agent(seen):
    async def model(messages, _):
        seen.prompts.append(messages)
        last = messages[-1].parts[-1]
        if last.part_kind == "tool-return":
            yield f"Result: {last.content}"
            return
        text = last.content if isinstance(last.content, str) else last.content[0]
        word, _, rest = text.splitlines()[0].partition(" ")
        if word in ("deploy", "count"):
            yield "On it."
            for at, name in enumerate(rest.split()):
                yield {at + 1: DeltaToolCall(word, json.dumps({"name": name}), tool_call_id=f"call_{at}")}
        elif word == "think":
            yield {0: DeltaThinkingPart(content="zanzibar")}
            for piece in ("<thi", "nk>zanzibar</th", "ink>", rest[:4], rest[4:]):
                yield piece
        elif word == "slow":
            yield "Half of it "
            try:
                await asyncio.Future()
            finally:
                seen.cancelled = True
        elif "Be polite." in text:
            yield "Second try."
        elif word == "fail":
            raise RuntimeError("zanzibar")
        else:
            yield f"Heard {word}."

    agent = Agent(FunctionModel(stream_function=model), output_type=[str, DeferredToolRequests])

    @agent.tool_plain(requires_approval=True)
    def deploy(name: str):
        seen.deployed.append(name)
        return f"{name} is live"

    @agent.tool_plain
    def count(name: str):
        return ToolReturn(
            7, metadata=[StateDeltaEvent(delta=[{"op": "add", "path": f"/{name}", "value": 7}])]
        )

    @agent.output_validator
    def polite(output):
        if output == "Heard rude.":
            raise ModelRetry("Be polite.")
        return output

    return agent


@contextlib.asynccontextmanager
async def pydantic_agent():
    seen = SimpleNamespace(prompts=[], bodies=[], deployed=[], cancelled=False)
    agent = _agent(seen)

    async def run(request):
        seen.bodies.append(await request.json())
        return await AGUIAdapter.dispatch_request(request, agent=agent)

    async with serving(lambda _: Starlette(routes=[Route("/agent", run, methods=["POST"])])) as url:
        seen.url = f"{url}/agent"
        yield seen
