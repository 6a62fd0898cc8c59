"""An agent on Google's ADK with a scripted model. `adk.py` runs it in ADK's own environment."""

import asyncio
import sys

import uvicorn
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import FunctionTool
from google.genai.types import Content, Part

done = []


def deploy(service: str, replicas: int) -> dict:
    """Deploys a service."""
    done.append(service)
    return {"deployed": service}


async def run_tests() -> dict:
    """Takes a long time."""
    try:
        await asyncio.sleep(60)
    except asyncio.CancelledError:
        done.append("cancelled")
        raise
    return {}


def reply_to(parts):
    if result := parts[0].function_response:
        return [
            Part(text=f"Deployed {name}." if (name := result.response.get("deployed")) else "Not deployed.")
        ]
    if file := next((part.inline_data for part in parts if part.inline_data), None):
        return [Part(text="Reversed."), Part.from_bytes(data=file.data[::-1], mime_type="text/plain")]
    match parts[0].text.split():
        case ["deploy", *services]:
            return [
                Part.from_function_call(name="deploy", args={"service": s, "replicas": 2}) for s in services
            ]
        case ["test"]:
            return [Part.from_function_call(name="run_tests", args={})]
    return [Part(text="hidden", thought=True), Part(text=f"So far: {', '.join(done) or 'nothing'}.")]


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=Content(role="model", parts=reply_to(llm_request.contents[-1].parts)))


if __name__ == "__main__":
    agent = LlmAgent(
        name="ops",
        description="Deploys services.",
        model=Scripted(model="scripted"),
        tools=[FunctionTool(deploy, require_confirmation=True), run_tests],
    )
    port = int(sys.argv[1])
    uvicorn.run(to_a2a(agent, host="127.0.0.1", port=port), host="127.0.0.1", port=port)
