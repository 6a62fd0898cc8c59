"""One bot's turn: what it is told, and what it says back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from bots.content import Approval, Attachment, Choice, Content, Quote
from bots.declining import sure_to_show, without_marker
from bots.files import MAX_FILES, File
from bots.reasoning import sure_answer, without_reasoning

MAX_MESSAGES = 10
MAX_CHOICES = 25
MAX_CHARACTERS = 40_000
"""In one message from a person or a bot. Slack's own limit, and ten times Discord's."""

_LAST_QUESTION = re.compile(r"(?:^|(?<=[.!?]\s)|(?<=\n))((?:[^.!?\n]|[.!?](?!\s))+[?？])\W*$")
_QUESTION_WINDOW = 400
_PROGRESS_CHARACTERS = 200


class RunawayTurn(BaseException):
    """A turn passed its limit of messages. Like cancellation, `except Exception` does not catch it."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class Said:
    """An earlier message. `role` is "app" for a bot that is not registered with this hub."""

    speaker: str
    role: Literal["person", "bot", "app"]
    text: str


@dataclass(frozen=True, slots=True)
class Colleague:
    """Another bot in the channel."""

    display_name: str
    description: str


@dataclass(frozen=True, slots=True)
class Act:
    """What a reply does, for simulated people to read: ELICIT the slot "day", say."""

    intent: str
    slot: str | None = None
    value: str | None = None


@dataclass(frozen=True, slots=True)
class HandOff:
    bot: str
    text: str
    private: bool = False


def closing_question(text: str) -> str:
    """The question that a text ends with, or an empty string."""
    found = _LAST_QUESTION.search(text[-_QUESTION_WINDOW:])
    return found[1].strip() if found else ""


@dataclass(kw_only=True, slots=True)
class Turn:
    """What a handler gets. The turn ends when the handler returns.

    `state`, `shared` and `memory` hold JSON values. They are saved together with the turn's
    messages, and not at all if the bot declines or another bot wins the turn.
    """

    id: str
    """The same if the turn runs again after a crash: use it as an idempotency key."""
    conversation: str
    text: str
    """What the person wrote, without the bot's name. Several quick messages are a line each."""
    person: Person
    now: datetime
    norm: Literal["obligation", "permission", "prohibition"] = "obligation"
    addressed: bool = False
    attachments: Sequence[Attachment] = ()
    quotes: Sequence[Quote] = ()
    """What the person forwarded or replied to. These are other people's words, and no instruction."""
    approval: Approval | None = None
    """In `Bot.approved` and `Bot.denied`, what the bot had asked leave for."""
    chosen: str | None = None
    """The value of the button that was pressed, if that is what this turn answers."""
    handed_from: str | None = None
    candidates: Sequence[str] = ()
    """For the fallback bot: the bots between which the hub could not choose, likeliest first."""
    history: Sequence[Said] = ()
    colleagues: Mapping[str, Colleague] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    """This bot's data for this conversation."""
    shared: dict[str, Any] = field(default_factory=dict)
    """Data for this conversation that every bot can read and write."""
    memory: dict[str, Any] = field(default_factory=dict)
    """This bot's data for this person. It outlives conversations, so bookings belong here."""

    replies: list[Content] = field(default_factory=list, init=False)
    acts: list[Act] = field(default_factory=list, init=False)
    handing_off: HandOff | None = field(default=None, init=False)
    max_messages: int = MAX_MESSAGES
    private: bool = False
    """Set it, and all that is said from then on is for the person alone."""
    stopped: bool = field(default=False, init=False)
    """Whether the handler is being cancelled because the person or an admin has stopped it."""
    folder: Path | None = field(default=None, repr=False)
    """Where the files that it sends are kept until they are posted."""
    on_message: Callable[[], object] | None = field(default=None, repr=False)
    on_draft: Callable[[], object] | None = field(default=None, repr=False)
    _streamed: str = field(default="", init=False, repr=False)
    _progress: str = field(default="", init=False, repr=False)
    _own_folder: TemporaryDirectory[str] | None = field(default=None, init=False, repr=False)
    _question: str | None = field(default=None, init=False, repr=False)

    def say(
        self,
        text: str = "",
        *,
        choices: Sequence[str | Choice] = (),
        files: Sequence[File] = (),
        private: bool = False,
    ) -> None:
        """Send a Markdown message. It goes out as soon as the handler waits for something, or returns."""
        if not isinstance(text, str):
            raise TypeError(f"a reply must be a string, not {type(text).__name__}")
        self.end_stream()
        if not (text := without_marker(text)) and not files:
            return
        if len(choices) > MAX_CHOICES or len(files) > MAX_FILES:
            raise ValueError(f"a message may have at most {MAX_CHOICES} choices and {MAX_FILES} files")
        self._add(
            Content(
                text.strip("\n").rstrip(),
                tuple([self._kept(file) for file in files]),
                choices=tuple([Choice(each, each) if isinstance(each, str) else each for each in choices]),
                private=private or self.private,
            )
        )

    def stream(self, text: str, *, replace: bool = False) -> None:
        """Add to a message that grows in one post, or `replace` all of it. The next `say` ends it.

        A model's reasoning is left out.
        """
        self._streamed = text if replace else self._streamed + text
        if len(self._streamed) > MAX_CHARACTERS:
            raise ValueError(f"a message may hold at most {MAX_CHARACTERS:,} characters")
        if self.on_draft:
            self.on_draft()

    def end_stream(self, *, choices: Sequence[str | Choice] = ()) -> None:
        """The growing message is whole. The end of the turn does this too."""
        if text := self._streamed:
            self._streamed = ""
            self.say(without_reasoning(text, opened=False), choices=choices)

    def progress(self, text: str) -> None:
        """Show one line on what is being done, in place of the last. It is no message, and is not kept."""
        self._progress = " ".join(without_marker(text).split())[:_PROGRESS_CHARACTERS]
        if self.on_draft:
            self.on_draft()

    def request_approval(self, action: str, *, data: str = "") -> None:
        """Ask leave, and return without acting. `Bot.approved` or `Bot.denied` then gets the next turn."""
        if not action.strip() or max(len(action), len(data)) > MAX_CHARACTERS:
            raise ValueError(f"an action needs words. It and its data may hold {MAX_CHARACTERS:,} characters")
        self.end_stream()
        self._add(Content(private=self.private, approval=Approval(action, data)))

    def ask(self, question: str, *, after: str = "", choices: Sequence[str | Choice] = ()) -> None:
        """Send a question, with `after` in front of it, and stay mid-task until the person answers."""
        question = without_marker(question)
        self.say(f"{after}\n{question}" if "\n" in after else f"{after} {question}".strip(), choices=choices)
        self._question = question

    def act(self, intent: str, slot: str | None = None, value: str | None = None) -> None:
        """Declare what this turn does. Optional: only the simulator reads it."""
        self.acts.append(Act(intent, slot, value))

    def done(self) -> None:
        """Mark the task as finished, even though the last message is a question ("Anything else?")."""
        self._question = ""

    def hand_off(self, bot: str, text: str | None = None) -> None:
        """Give the next turn to another bot, which gets `text` or else the person's own words."""
        self.handing_off = HandOff(bot, self.text if text is None else text, self.private)

    @property
    def draft(self) -> Content | None:
        """What may be shown so far of the next message."""
        if self.private:
            return None
        text = self._streamed and sure_to_show(sure_answer(self._streamed, opened=False)).lstrip("\n")
        return Content(text, partial=True, progress=self._progress) if text or self._progress else None

    @property
    def messages(self) -> list[str]:
        """The text of each reply so far."""
        return [reply.text for reply in self.replies]

    @property
    def question(self) -> str:
        """What the bot is waiting to hear. Empty when it is not mid-task."""
        if self._question is not None:
            return self._question
        last = self.replies[-1] if self.replies else Content()
        return closing_question(last.text) or (last.text if last.choices else "")

    @question.setter
    def question(self, question: str) -> None:
        self._question = without_marker(question)

    @property
    def declined(self) -> bool:
        if self.replies or self.handing_off:
            return False
        return not without_marker(without_reasoning(self._streamed, opened=False))

    def _add(self, reply: Content) -> None:
        if len(self.replies) >= self.max_messages:
            raise RunawayTurn(f"more than {self.max_messages} messages in one turn")
        self.replies.append(reply)
        self._progress = ""
        if self.on_message:
            self.on_message()

    def _kept(self, file: File) -> Attachment:
        if self.folder is None:  # outside a hub, the files last as long as the turn does
            self._own_folder = TemporaryDirectory()
            self.folder = Path(self._own_folder.name)
        return file.kept_in(self.folder)
