"""One AG-UI run: its events go into the thread, and show as words and progress."""

import json
from typing import Any

import jsonpatch

from bots.bot import Failure
from bots.growing import THINKING
from bots.remote.agui_thread import MAX_CHARACTERS, Thread, new_id
from bots.remote.agui_wire import Event, Function, Interrupt, Message, ToolCall
from bots.remote.narration import Narration
from bots.turn import Turn

_MAX_RUN_CHARACTERS = 2_000_000
_MAX_RUN_MESSAGES = 2000
_KEPT_ROLES = ("user", "assistant", "tool", "reasoning")


class Run:
    def __init__(self, turn: Turn, thread: Thread, narration: Narration) -> None:
        self._turn, self._thread, self._narration = turn, thread, narration
        self._known = {message.id: message for message in thread.messages}
        self._streamed: dict[str, Message] = {}
        """By the agent's id, which it may have used before."""
        self._most_messages = len(self._known) + _MAX_RUN_MESSAGES
        self._unsaid: list[Message] = []
        self._open: set[str] = set()
        self._last: dict[str, str] = {}
        """The id that a chunk without one continues, by role."""
        self._step = ""
        self._steps: dict[str, str] = {}
        """In which step each message began."""
        self._characters = 0
        self._custom_interrupts: list[Interrupt] = []
        self.said: list[Message] = []
        self.used_tools = False
        self.finished = False

    def take(self, event: Event) -> None:
        self._characters += len(event.words)
        if self._characters > _MAX_RUN_CHARACTERS or len(self._known) > self._most_messages:
            raise Failure(
                f"its run is over {_MAX_RUN_CHARACTERS:,} characters or {_MAX_RUN_MESSAGES:,} messages"
            )
        match event.type:
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                self._text(event)
            case "TEXT_MESSAGE_END":
                if message := self._streamed.get(event.message_id or ""):
                    self._open.discard(message.id)
            case "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK":
                self._extend(event, "reasoning")  # some models must be given it back with a tool's result
                self._turn.progress(THINKING)
            case "THINKING_START" | "THINKING_TEXT_MESSAGE_CONTENT":
                self._turn.progress(THINKING)
            case "REASONING_MESSAGE_START":
                self._extend(event, "reasoning")
            case "REASONING_ENCRYPTED_VALUE":
                if entity := self._known.get(event.entity_id or "") or self._thread.call(event.entity_id):
                    entity.encrypted_value = event.encrypted_value
            case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
                self._tool_call(event)
            case "TOOL_CALL_RESULT":
                self._tool_result(event)
            case "STEP_STARTED" | "SUBAGENT_STARTED":
                self._step = name = (event.step_name or event.name or "").replace("_", " ").strip()
                self._turn.progress(name and f"{name[0].upper()}{name[1:].rstrip('.…')}…")
            case "STATE_SNAPSHOT" if not event.subagent_run_id:
                self._thread.state = _without_transcript(event.snapshot)
            case "STATE_DELTA" if not event.subagent_run_id and isinstance(event.delta, list):
                self._thread.state = _patched(self._thread.state, event.delta)
            case "MESSAGES_SNAPSHOT":
                self._adopt(event.messages or [])
            case "CUSTOM":
                self._custom(event)
            case "RUN_ERROR":
                raise Failure("its run ended in an error", "See its log")
            case "RUN_FINISHED":
                self._finish(event)

    def _text(self, event: Event) -> None:
        name = event.message_id or self._last.get("assistant", "")
        if self._streamed.get(name) in self.said:
            del self._streamed[name]
        message = self._extend(event, "assistant")
        if event.type == "TEXT_MESSAGE_START":
            self._open.add(message.id)
        if message.is_answer and message not in self._unsaid:
            self._say_whole_ones()
            self._unsaid.append(message)
            self._steps[message.id] = self._step
        if self._unsaid and self._unsaid[0] is message:
            self._show(message)

    def _show(self, message: Message) -> None:
        """How one step marks its reasoning says nothing of another, which may have a model of its own."""
        self._narration.current.model = self._steps.get(message.id, "")
        self._narration.current.replace(message.text)

    def _extend(self, event: Event, role: str) -> Message:
        self._last[role] = name = event.message_id or self._last.get(role) or self._fresh_id()
        if name not in self._streamed:
            self._streamed[name] = self._add(name, role if role == "reasoning" else event.role or role, event)
        message = self._streamed[name]
        message.content = message.text + event.words
        return message

    def _add(self, name: str | None, role: str, event: Event) -> Message:
        name = name if name and name not in self._known else self._fresh_id()
        self._known[name] = message = Message(id=name, role=role, subagent_run_id=event.subagent_run_id)
        if role in _KEPT_ROLES:
            self._thread.messages.append(message)
        return message

    def _fresh_id(self) -> str:
        return new_id(self._turn.id, str(len(self._known)))

    def _say_whole_ones(self) -> None:
        """Messages that overlap take turns. One is said only as the agent moves on, as it may retract it."""
        while self._unsaid:
            self._show(self._unsaid[0])
            if self._unsaid[0].id in self._open:
                return
            self.said.append(self._unsaid.pop(0))
            self._narration.next()

    def _tool_call(self, event: Event) -> None:
        continued = event.tool_call_id in (None, self._last.get("call")) and event.type != "TOOL_CALL_START"
        self._last["call"] = call_id = event.tool_call_id or self._last.get("call", "")
        if event.tool_call_name and not continued:
            self._say_whole_ones()
            self._last.pop("assistant", None)
            self._begin_call(ToolCall(id=call_id, function=Function(name=event.tool_call_name)), event)
            self.used_tools = True
            self._turn.progress(f"Using {event.tool_call_name}…")
        if call := self._thread.call(call_id):
            call.function.arguments += event.words

    def _begin_call(self, call: ToolCall, event: Event) -> None:
        if again := next((each for each in self._thread.open_calls() if each.id == call.id), None):
            again.function = call.function  # some agents announce it anew when they resume
            return
        name = event.parent_message_id or self._fresh_id()
        if name not in self._streamed:
            self._streamed[name] = self._add(name, "assistant", event)
        parent = self._streamed[name]
        parent.tool_calls = [*(parent.tool_calls or ()), call]

    def _tool_result(self, event: Event) -> None:
        self.used_tools = True
        if self._last.get("call") == event.tool_call_id:
            self._last.pop("call", None)
        if any(call.id == event.tool_call_id for call in self._thread.open_calls()):
            result = self._add(event.message_id, "tool", event)
            result.tool_call_id, result.content = event.tool_call_id, event.content or ""
            result.content = result.text[:MAX_CHARACTERS]

    def _adopt(self, snapshot: list[Message]) -> None:
        """An answer that was not streamed is found only here. Requests stay as they are kept."""
        thread = self._thread
        requests = [at for at, message in enumerate(snapshot) if message.role == "user"]
        heard = {message.text.strip() for message in (*self.said, *self._unsaid)}
        for message in snapshot[requests[-1] + 1 if requests else 0 :]:
            if message.is_answer and message.id not in self._known and message.text.strip() not in heard:
                self._unsaid.append(message)
        theirs = {message.id for message in snapshot}
        if any(message.role == "user" and message.id in theirs for message in thread.messages):
            thread.mirrored = True
            thread.messages = [
                self._known.get(message.id, message) if message.role == "user" else message
                for message in snapshot
                if message.role in _KEPT_ROLES and (message.role != "user" or message.id in self._known)
            ]
        else:  # it has only its own messages, or gives ours other ids
            thread.messages += [each for each in self._unsaid if each.id not in self._known]
        self._known |= {message.id: message for message in thread.messages}

    def _custom(self, event: Event) -> None:
        match event.name, event.value:
            case "on_interrupt", _:
                self._custom_interrupts.append(event.as_interrupt())
            case "pydantic_ai_model_response_rejected", {"message_id": str(rejected)}:
                if self._unsaid and self._unsaid[0] is self._streamed.get(rejected):
                    self._unsaid[0].content = ""
                    self._narration.current.replace("")

    def _finish(self, event: Event) -> None:
        outcome = event.outcome
        if outcome and outcome.type == "cancelled":
            raise Failure("its run was cancelled on its own server", "See its log")
        self._thread.interrupts = (outcome and outcome.interrupts) or self._custom_interrupts
        self._open.clear()
        self._say_whole_ones()
        if isinstance(event.result, str) and not any(message.text for message in self.said):
            self._narration.current.replace(event.result)
        self._narration.end()
        self.finished = True


def _without_transcript(state: Any) -> Any:
    """LangGraph's state repeats the messages, files and all."""
    if isinstance(state, dict):
        return {key: value for key, value in state.items() if key != "messages"}
    return state


def _patched(state: Any, operations: list[dict[str, Any]]) -> Any:
    """A patch that does not apply is passed over, as the protocol's own clients do."""
    try:
        patched = json.loads(json.dumps(state))
        for operation in operations:
            patched = jsonpatch.apply_patch(patched, [operation], in_place=True)
            if operation["op"] == "copy" and len(json.dumps(patched)) > MAX_CHARACTERS:  # each can double it
                return state
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError, ValueError, LookupError):
        return state
    return patched
