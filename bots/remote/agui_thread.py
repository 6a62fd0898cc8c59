"""An AG-UI thread as the hub keeps it in a turn's `state`, since the client holds the transcript.

Of a request it keeps only the person's own words. Erasure finds those, and then removes all of it.
"""

import json
import uuid
from typing import Any, Self

from pydantic import BaseModel, Field

from bots.remote.agui_wire import Interrupt, Message, ToolCall

MAX_CHARACTERS = 100_000
"""Of a thread's transcript, and of the agent's state."""

_RESULT_CHARACTERS = 10_000
_NO_RESULT = "No result is known. If this call needed approval, that has been asked for: do not repeat it."


def new_id(*parts: str) -> str:
    """A UUID, as some servers demand, that is the same if the turn runs again."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "/".join(parts)))


class Thread(BaseModel):
    id: str
    messages: list[Message] = Field(default_factory=list)
    state: Any = Field(default_factory=dict)
    abridged: list[str] = Field(default_factory=list)
    """The requests that were sent with files or quotes, which are not kept here."""
    mirrored: bool = False
    """Whether the agent has shown that it has a transcript of its own."""
    interrupts: list[Interrupt] = Field(default_factory=list)
    answers: list[Any] = Field(default_factory=list)
    """To the questions in the interrupts, so far."""
    asked_again: bool = False
    stands_in_for: str = ""
    """The paused thread that this one branched from, until either of them goes on."""

    def to_send(self) -> list[dict[str, Any]]:
        """LangGraph takes a message that differs from its own copy for an edit, and runs again from there."""
        left_out = self.abridged if self.mirrored else ()
        return [
            message.as_json()
            for message in self.messages
            if message.id not in left_out and (self.mirrored or not message.subagent_run_id)
        ]

    def call(self, call_id: str | None) -> ToolCall | None:
        calls = (call for message in reversed(self.messages) for call in message.tool_calls or ())
        return next((call for call in calls if call.id == call_id), None)

    def branch(self, new: str) -> Self:
        """A thread takes no request while it is interrupted, so the conversation goes on in a copy."""
        copy = type(self)(id=new, messages=self.messages, state=self.state).model_copy(deep=True)
        copy.close_calls()
        return copy

    def open_calls(self) -> list[ToolCall]:
        """Those with no result yet. Some models give many calls the same id."""
        waiting: dict[str | None, ToolCall] = {}
        for message in self.messages:
            waiting.pop(message.tool_call_id, None)
            waiting |= {call.id: call for call in message.tool_calls or ()}
        return list(waiting.values())

    def close_calls(self) -> None:
        """Models refuse a transcript in which a tool call has no result."""
        waiting, closed = set(map(id, self.open_calls())), []
        for message in self.messages:
            closed.append(message)
            closed += [
                Message(id=new_id(message.id, call.id), role="tool", tool_call_id=call.id, content=_NO_RESULT)
                for call in message.tool_calls or ()
                if id(call) in waiting
            ]
        self.messages = closed

    def stored(self, characters: int) -> dict[str, Any]:
        """The oldest exchanges go first. One that is too long by itself loses its finished tool calls."""
        for message in self.messages:
            if message.role == "tool":
                text = message.text
                message.content = text[:_RESULT_CHARACTERS] + "…" * (len(text) > _RESULT_CHARACTERS)
        sizes = [len(json.dumps(message.as_json())) for message in self.messages]
        starts = [at for at, message in enumerate(self.messages) if message.role == "user"] or [0]
        start = next((at for at in starts if sum(sizes[at:]) <= characters), starts[-1])
        self.messages = self.messages[start:]
        if sum(sizes[start:]) > MAX_CHARACTERS:
            self._drop_finished_calls()
        self.abridged = [message.id for message in self.messages if message.id in self.abridged]
        if len(json.dumps(self.state)) > MAX_CHARACTERS:
            self.state = {}
        return self.model_dump(exclude_defaults=True)

    def _drop_finished_calls(self) -> None:
        waiting = set(map(id, self.open_calls()))
        for message in self.messages:
            message.tool_calls = [each for each in message.tool_calls or () if id(each) in waiting] or None
        self.messages = [
            message
            for message in self.messages
            if message.role in ("user", "assistant") and (message.content or message.tool_calls)
        ]
