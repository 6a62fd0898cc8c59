"""AG-UI's interrupts. One that asks for input is a question to the person, and any other is an approval."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bots.reasoning import without_reasoning
from bots.remote.agui_thread import Thread
from bots.remote.agui_wire import Interrupt
from bots.turn import MAX_CHOICES

_TYPES: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}
_MAX_QUESTIONS = 20


def wants_input(interrupt: Interrupt) -> bool:
    """The asker answers these, so nothing that may be an approval counts."""
    about_a_deed = interrupt.tool_call_id or "approved" in _properties(interrupt.response_schema or {})
    return interrupt.reason == "input_required" and not about_a_deed


def verdict(interrupt: Interrupt, *, approved: bool) -> bool | dict[str, bool] | None:
    """Yes or no as the interrupt's schema has it, or None if that asks for something else."""
    schema = interrupt.response_schema
    if not schema:
        return {"approved": approved} if interrupt.reason == "tool_call" else approved
    if schema.get("type") == "boolean":
        return approved
    flags = [name for name, each in _properties(schema).items() if each.get("type") == "boolean"]
    # Under any other name, true might mean "reject".
    for name in ("approved", "approve", "accepted", "confirmed", "confirm"):
        if name in flags and schema.get("required", []) in ([], [name]):
            return {name: approved}
    return None


def resumption(interrupt: Interrupt, *, approved: bool, by: str) -> dict[str, Any]:
    payload = verdict(interrupt, approved=approved)
    # LangGraph hands a cancellation to the graph as a dictionary, which `if interrupt(…)` takes for a yes.
    if not approved and not by and payload is not False:
        return {"interruptId": interrupt.id, "status": "cancelled"}
    return _resolved(interrupt, payload) | {"metadata": {"floorkeeper": {"by": by}}}


def action(thread: Thread) -> str:
    """All that one verdict covers, with each tool's arguments whatever the agent's message says."""
    return "\n\n".join(_action(thread, interrupt) for interrupt in thread.interrupts)


def _action(thread: Thread, interrupt: Interrupt) -> str:
    lines = [interrupt.message or ""]
    if call := thread.call(interrupt.tool_call_id):
        exact = f"{call.function.name}({call.function.arguments})"
        if "".join(exact.split()) not in "".join(lines[0].split()):
            lines.append(exact)
    else:
        match interrupt.metadata:
            case {"langgraph": {"raw": str()}} | None:
                pass
            case {"langgraph": {"raw": dict(raw)}}:
                about_the_form = ("message", "reason", "responseSchema", "response_schema")
                rest = {key: value for key, value in raw.items() if key not in about_the_form}
                lines += [json.dumps(rest, ensure_ascii=False)] if rest else []
            case details if not interrupt.message:
                lines.append(json.dumps(details, ensure_ascii=False))
    return "\n".join(lines).strip() or interrupt.reason.strip() or "Go on."


@dataclass(frozen=True, slots=True)
class Question:
    """One value of a form, or the whole answer if it has no `field`."""

    interrupt: Interrupt
    field: str
    schema: dict[str, Any]
    first: bool = True

    @property
    def text(self) -> str:
        lead = without_reasoning(self.interrupt.message or "").strip() if self.first else ""
        label = self.schema.get("description") or self.schema.get("title") or self.field
        return "\n".join(filter(None, [lead, label and f"{label}:"])) or "It needs an answer from you."

    @property
    def choices(self) -> dict[str, Any]:
        if self.schema.get("type") == "boolean":
            return {"Yes": True, "No": False}
        values = self.schema.get("enum")
        return {str(value): value for value in values} if isinstance(values, list) else {}

    @property
    def buttons(self) -> list[str]:
        return [label for label in self.choices if label.strip()][:MAX_CHOICES]

    @property
    def is_plain(self) -> bool:
        return bool(self.choices) or str(self.schema.get("type", "string")) in _TYPES

    def read(self, text: str) -> Any:
        """Raises ValueError if the words are no such value."""
        text = text.strip()
        for label, value in self.choices.items():
            if label.casefold() == text.casefold():
                return value
        if "enum" in self.schema:
            raise ValueError("it is none of the choices")
        try:
            value = TypeAdapter(_TYPES[self.schema.get("type", "string")]).validate_python(text)
            json.dumps(value, allow_nan=False)
        except ValidationError:
            raise ValueError("it is of another type") from None
        return value


def questions(interrupts: Sequence[Interrupt]) -> list[Question]:
    """Nothing, unless every interrupt asks for plain values. A form's optional fields are left out."""
    found = []
    for interrupt in interrupts:
        schema = interrupt.response_schema or {}
        fields, required = _properties(schema), schema.get("required")
        wanted = [name for name in fields if isinstance(required, list) and name in required] or list(fields)
        own = [Question(interrupt, name, fields[name], name == wanted[0]) for name in wanted]
        found += own or [Question(interrupt, "", schema)]
    plain = all(each.is_plain and wants_input(each.interrupt) for each in found)
    return found if plain and len(found) <= _MAX_QUESTIONS else []


def answered(asked: Sequence[Question], answers: Sequence[Any]) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for question, answer in zip(asked, answers, strict=True):
        entry = entries.setdefault(question.interrupt.id, _resolved(question.interrupt, {}))
        entry["payload"] = entry["payload"] | {question.field: answer} if question.field else answer
    return list(entries.values())


def _resolved(interrupt: Interrupt, payload: Any) -> dict[str, Any]:
    return {"interruptId": interrupt.id, "status": "resolved", "payload": payload}


def _properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    given = schema.get("properties")
    if not isinstance(given, dict):
        return {}
    return {name: each if isinstance(each, dict) else {} for name, each in given.items()}
