"""Shows a model's answer as it grows, but never its reasoning."""

from collections.abc import AsyncIterable, Sequence
from typing import Literal

from bots.bot import Failure
from bots.declining import sure_to_show
from bots.reasoning import opened_in_prompt, sure_answer, without_reasoning
from bots.turn import MAX_CHARACTERS, Turn

Streaming = bool | Literal["auto"]
"""A setting. "auto" shows an answer early only once that is known to be safe."""

THINKING = "Thinking…"
WRITING = "Writing…"

_MAX_CHARACTERS = 1_000_000
_MAX_MODELS = 100
_LAG = 100
"""The text is read anew once it has grown by one part in this many, so that the work stays linear."""


class Habits:
    """What a bot's whole answers have shown of how it marks reasoning. A gateway may have several models."""

    def __init__(self, streaming: Streaming = "auto") -> None:
        self.streaming = streaming
        self._opened: dict[str, bool] = {}

    def opened(self, model: str = "") -> bool | None:
        """Whether its answers start inside a reasoning block. None if that is not known."""
        return self._opened.get(model)

    def learn(self, whole: str, model: str = "") -> None:
        """Plain answers do not undo it: a model that reasons only now and then would show its reasoning."""
        if whole.strip() and (model in self._opened or len(self._opened) < _MAX_MODELS):
            before = self.opened(model)
            self._opened[model] = before or opened_in_prompt(whole, before=before)


class GrowingAnswer:
    """One message. Call `add` for each piece, and pass what `finish` returns to `turn.say`."""

    def __init__(self, turn: Turn, habits: Habits, names: Sequence[str] = ()) -> None:
        """`names` are those that the model may put in front, as in "Name: "."""
        self.model = ""
        self._turn = turn
        self._habits = habits
        self._prefixes = [f"{name}: " for name in names if name]
        self._text = ""
        self._read = 0
        self._shown = ""
        self._parsed = False

    def reasons(self) -> None:
        """Reasoning has come in a field of its own, so the server keeps it out of the text."""
        self._parsed = True
        self._turn.progress(THINKING)

    def add(self, piece: str) -> None:
        self.replace(self._text + piece)

    def replace(self, text: str) -> None:
        if len(text) > _MAX_CHARACTERS:
            raise Failure(f"its answer and reasoning are over {_MAX_CHARACTERS:,} characters")
        self._text = text
        if abs(len(text) - self._read) > len(text) // _LAG:
            self._read = len(text)
            self._show()

    def finish(self, *, cut_off: bool = False) -> str:
        """The answer without reasoning. What was shown stays until the caller's next `say` replaces it."""
        self._turn.stream("", replace=True)
        opened = self._opened()
        if not cut_off:
            self._habits.learn(self._text, self.model)
        elif opened and not opened_in_prompt(self._text):
            return self._unsigned(sure_answer(self._text, opened=True).strip())
        return self._unsigned(without_reasoning(self._text, opened=opened, cut_off=cut_off).strip())

    def _opened(self) -> bool | None:
        opened = self._habits.opened(self.model)
        return bool(opened) if self._parsed else opened

    def _show(self) -> None:
        opened, streaming = self._opened(), self._habits.streaming
        answer = self._after_name(sure_answer(self._text, opened=opened).strip())
        safe = streaming is True or (streaming == "auto" and opened is not None)
        shown = answer if safe else ""
        if shown or self._shown:
            grow(self._turn, shown, replace=True)
        self._shown = shown
        # Progress also renews the deadline. A bot that is about to decline shows none.
        if shown:
            self._turn.progress("")
        elif sure_to_show(answer or self._after_name(self._text.lstrip())):
            self._turn.progress(WRITING if answer else THINKING)

    def _after_name(self, start: str) -> str:
        return "" if any(prefix.startswith(start) for prefix in self._prefixes) else self._unsigned(start)

    def _unsigned(self, text: str) -> str:
        for prefix in self._prefixes:
            text = text.removeprefix(prefix)
        return text


class ModelStream:
    """Says one model's answers as they grow. Keep it on the bot: it learns how that model marks reasoning."""

    def __init__(self) -> None:
        self._habits = Habits()

    async def say(self, turn: Turn, pieces: AsyncIterable[str]) -> None:
        growing = GrowingAnswer(turn, self._habits)
        async for piece in pieces:
            growing.add(piece)
        turn.say(growing.finish())


def grow(turn: Turn, text: str, *, replace: bool = False) -> None:
    """`turn.stream`, failing in words that the person may be told."""
    try:
        turn.stream(text, replace=replace)
    except ValueError:
        raise Failure(f"a message of its was over {MAX_CHARACTERS:,} characters") from None
