"""What agents built with Google's ADK add to A2A: their tool calls, and requests to confirm one."""

import json
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from bots.bot import Failure
from bots.content import Approval
from bots.remote.a2a_wire import Content, Task
from bots.remote.replies import parse
from bots.turn import MAX_CHARACTERS

_CONFIRM = "adk_request_confirmation"
_DEFAULT_HINT = "FunctionResponse"
"""Unless a tool gives a hint, ADK's own tells programmers how to answer."""


class _Confirmation(BaseModel):
    id: str
    tool: str = Field(validation_alias=AliasPath("args", "originalFunctionCall", "name"))
    arguments: Any = Field(None, validation_alias=AliasPath("args", "originalFunctionCall", "args"))
    hint: str | None = Field(None, validation_alias=AliasPath("args", "toolConfirmation", "hint"))

    @property
    def action(self) -> str:
        call = f"{self.tool} {json.dumps(self.arguments or {}, ensure_ascii=False, sort_keys=True)}"
        return f"{call}\n{self.hint}" if self.hint and _DEFAULT_HINT not in self.hint else call


class Asked(BaseModel):
    """An approval's data: all that is needed to answer, whatever the conversation has done since."""

    task: str
    context: str | None
    calls: list[str]

    def verdicts(self, confirmed: bool) -> tuple[dict[str, Any], ...]:
        return tuple(
            {
                "data": {"id": call, "name": _CONFIRM, "response": {"confirmed": confirmed}},
                "metadata": {"adk_type": "function_response"},
            }
            for call in self.calls
        )


def confirmation(task: Task) -> Approval | None:
    """One approval for all the calls that a task waits to make."""
    if task.status.state != "input-required" or not task.status.message:
        return None
    calls = [call for call in _calls(task.status.message) if call.get("name") == _CONFIRM]
    if not (asked := [parse(_Confirmation, call, "a confirmation of ADK's") for call in calls]):
        return None
    if len(action := "\n\n".join(each.action for each in asked)) > MAX_CHARACTERS:
        raise Failure("what it asks approval for is too long to show")
    data = Asked(task=task.id, context=task.context_id, calls=[each.id for each in asked])
    return Approval(action, data.model_dump_json())


def activity(content: Content) -> str:
    """A line of progress for a tool call. Its arguments may be secret."""
    tools = [str(call["name"]) for call in _calls(content) if call.get("name", _CONFIRM) != _CONFIRM]
    return f"Calling {', '.join(tools)}…" if tools else ""


def _calls(content: Content) -> list[dict[str, Any]]:
    calls = (part.data for part in content.parts if part.adk_type == "function_call")
    return [call for call in calls if isinstance(call, dict)]
