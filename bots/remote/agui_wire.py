"""What an AG-UI agent sends, as far as it is read. Unknown events and fields are passed over."""

import contextlib
import json
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from bots.remote.replies import parse

VERSION = "1.0"


class _Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Function(_Wire):
    name: str = ""
    arguments: str = ""


class ToolCall(_Wire):
    id: str
    type: str = "function"
    function: Function
    encrypted_value: str | None = None


class Message(_Wire):
    id: str
    role: str
    content: str | list[dict[str, Any]] | dict[str, Any] | None = None
    name: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    error: str | None = None
    encrypted_value: str | None = None
    subagent_run_id: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(str(part.get("text") or f"[{part.get('type')}]") for part in self.content)
        return self.content if isinstance(self.content, str) else ""

    @property
    def is_answer(self) -> bool:
        """What a subagent says is for the agent that called it."""
        return self.role == "assistant" and not self.subagent_run_id

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class Interrupt(_Wire):
    id: str
    reason: str
    message: str | None = None
    tool_call_id: str | None = None
    response_schema: dict[str, Any] | None = None
    expires_at: str | None = None
    metadata: dict[str, Any] | None = None

    def has_expired(self, now: datetime) -> bool:
        try:
            end = datetime.fromisoformat(self.expires_at or "")
        except ValueError:
            return False
        return end.replace(tzinfo=end.tzinfo or UTC) <= now


class Outcome(_Wire):
    type: str
    interrupts: list[Interrupt] = Field(default_factory=list)


class Event(_Wire):
    type: str
    message_id: str | None = None
    role: str | None = None
    name: str | None = None
    delta: str | list[dict[str, Any]] | None = None
    content: str | list[dict[str, Any]] | dict[str, Any] | None = None
    tool_call_id: str | None = None
    tool_call_name: str | None = None
    parent_message_id: str | None = None
    subagent_run_id: str | None = None
    step_name: str | None = None
    entity_id: str | None = None
    encrypted_value: str | None = None
    messages: list[Message] | None = None
    outcome: Outcome | None = None
    snapshot: Any = None
    result: Any = None
    value: Any = None
    raw_event: Any = None

    @property
    def words(self) -> str:
        return self.delta if isinstance(self.delta, str) else ""

    def as_interrupt(self) -> Interrupt:
        """LangGraph's adapter by default interrupts with a custom event, whose value is the graph's own."""
        value = self.value
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            value = json.loads(value)
        given = value if isinstance(value, dict) else {"message": str(value)}
        raw = self.raw_event if isinstance(self.raw_event, dict) else {}
        fields = {"reason": "langgraph:interrupt", **given, "id": raw.get("id", "")}
        metadata = {"langgraph": {"raw": value}}
        return parse(Interrupt, fields | {"metadata": metadata}, "an interrupt")
