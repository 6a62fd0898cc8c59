"""The messages of an agent that talks between its steps, each growing in its own post."""

from collections.abc import Sequence

from bots.declining import without_marker
from bots.growing import GrowingAnswer, Habits
from bots.turn import Turn

SILENT = "(It has finished, and gave no answer.)"
"""After a deed, silence would pass the turn to another bot."""

_UNSEEN = "*(It did not take your file, so this answer is without it.)*"
_SPARE_MESSAGES = 3
"""For the last words, for files, and for a question or a request for approval."""


class Narration:
    def __init__(self, turn: Turn, habits: Habits, names: Sequence[str] = ()) -> None:
        self._turn, self._habits, self._names = turn, habits, names
        self._held: list[str] = []
        self.current = GrowingAnswer(turn, habits, names)
        self.declined = False
        """Whether a message was only a marker such as NO_REPLY."""

    def next(self) -> None:
        """The current message is whole. Those past the turn's limit wait to be said as one."""
        whole = self.current.finish()
        self.current = GrowingAnswer(self._turn, self._habits, self._names)
        if not (text := without_marker(whole)):
            self.declined |= bool(whole)
        elif len(self._turn.replies) < self._turn.max_messages - _SPARE_MESSAGES:
            self._turn.say(text)
        else:
            self._held.append(text)

    def end(self) -> None:
        self.next()
        self._turn.say("\n\n".join(self._held))
        self._held.clear()


def add_unseen(turn: Turn) -> None:
    """Say that the person's files were left out, and go on waiting for whatever the bot has asked."""
    if not turn.declined and len(turn.replies) < turn.max_messages:
        question = turn.question
        turn.say(_UNSEEN)
        turn.question = question
