"""Puts an A2A task together from its events, and shows how it is getting on."""

from bots.bot import Failure
from bots.growing import GrowingAnswer, Habits
from bots.reasoning import opened_in_prompt, sure_answer
from bots.remote import adk
from bots.remote.a2a_results import digest
from bots.remote.a2a_wire import ArtifactUpdate, Content, Event, Part, Status, StatusUpdate, Task
from bots.turn import Turn

_RUNNING = ("submitted", "working")
_WORKING = "Working…"
_NOTES_CHARACTERS = 20_000


class TaskWatch:
    def __init__(self, turn: Turn, habits: Habits, max_bytes: int) -> None:
        self.task_id: str | None = None
        self._turn = turn
        self._habits = habits
        self._room = max_bytes
        self._growing = GrowingAnswer(turn, habits)
        self._latest: Task | Content | None = None
        self._changed: dict[str, Content] = {}
        self._status: Status | None = None
        self._notes = ""

    @property
    def started(self) -> bool:
        return self._latest is not None

    @property
    def running(self) -> bool:
        return isinstance(self._latest, Task) and self._latest.status.state in _RUNNING

    @property
    def wordless(self) -> bool:
        task = self._latest
        return isinstance(task, Task) and not (task.artifacts or task.status.message or task.history)

    def outcome(self) -> Task | Content:
        if self._latest is None:
            raise Failure("its reply is empty")
        return self._latest

    def take(self, event: Event) -> bool:
        """Returns whether the stream is over. One that resumes a task starts with its old state."""
        match event:
            case Content() if self.running:
                self._note(event)
                return False
            case Content():
                self._latest = event
                return True
            case Task():
                self._latest, self.task_id = event, event.id
                self._show_status(event.status)
                return False
            case StatusUpdate():
                task = self._task_of(event)
                task.status = event.status
                self._show_status(event.status)
                return not self.running
            case ArtifactUpdate():
                self._add(self._task_of(event), event)
                return False

    def _task_of(self, update: StatusUpdate | ArtifactUpdate) -> Task:
        if not isinstance(self._latest, Task):
            fields = {"id": update.task_id, "contextId": update.context_id, "status": {"state": "working"}}
            self._latest, self.task_id = Task.model_validate(fields), update.task_id
        return self._latest

    def _show_status(self, status: Status) -> None:
        """Not twice, or asking about a task that hangs would renew its deadline."""
        if status != self._status and status.state == "working" and status.message:
            self._note(status.message)
        self._status = status

    def _note(self, message: Content) -> None:
        if not message.is_the_agents:
            return
        if isinstance(self._latest, Task):  # a task's last words may be in no artifact
            self._latest.history = [message]
        # Some agents send a model's output as a run of such messages, reasoning and all.
        words = message.words
        self._notes += words if len(self._notes) <= _NOTES_CHARACTERS else ""
        if opened_in_prompt(self._notes, before=self._habits.opened()):
            self._habits.learn(self._notes)
        sure = sure_answer(self._notes, opened=self._habits.opened()).strip()
        line = words.strip() if sure.endswith(words.strip()) else ""
        self._turn.progress(line or adk.activity(message) or _WORKING)

    def _add(self, task: Task, update: ArtifactUpdate) -> None:
        new, artifacts = update.artifact, {each.artifact_id: each for each in task.artifacts or ()}
        old = artifacts.get(new.artifact_id)
        replaced = old.parts if old and not update.append else []
        self._room -= sum(part.size for part in new.parts) - sum(part.size for part in replaced)
        if self._room < 0:
            raise Failure("its artifacts are too large", "Raise max_reply_bytes in its config")
        if old and update.append:
            new.parts = _joined(old.parts, new.parts)
        task.artifacts = list((artifacts | {new.artifact_id: new}).values())
        if not new.words:
            self._turn.progress(adk.activity(new) or _WORKING)
        elif digest(task, new) not in self._turn.state.get("posted", ()):
            self._changed[new.artifact_id] = new
            self._growing.replace("\n\n".join(each.words for each in self._changed.values()))


def _joined(parts: list[Part], more: list[Part]) -> list[Part]:
    """A chunk of text goes on where the last one stopped, even within a word."""
    if parts and more and parts[-1].text and more[0].text and parts[-1].thought == more[0].thought:
        return [*parts[:-1], parts[-1].model_copy(update={"text": parts[-1].text + more[0].text}), *more[1:]]
    return [*parts, *more]
