"""Tells what a message does when nobody has declared it, by the nearest of some typical sentences."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bots import Act
from bots.turn import closing_question
from orchestrator.lab.simulation.phrases import PHRASES
from orchestrator.predict.encoder import Encoder


class _Nearest:
    def __init__(self, encoder: Encoder, typical: Mapping[str, Sequence[str]]) -> None:
        self._encoder = encoder
        self._labels = [label for label, lines in typical.items() for _ in lines]
        self._lines = [line for lines in typical.values() for line in lines]

    def __call__(self, text: str) -> str:
        likeness = self._encoder.encode_all(self._lines) @ self._encoder.encode(text)
        return self._labels[int(likeness.argmax())]


class Reader:
    def __init__(self, encoder: Encoder) -> None:
        self._question = _Nearest(encoder, PHRASES["bot_questions"])
        self._statement = _Nearest(encoder, PHRASES["bot_statements"])
        self._person = _Nearest(encoder, PHRASES["roles"] | PHRASES["typical"])

    def bot(self, text: str, slots: Iterable[str] = ()) -> list[Act]:
        """A question that names one of `slots` asks for it."""
        question, acts = closing_question(text), []
        if statement := text.rpartition(question)[0].strip() if question else text:
            acts.append(Act(self._statement(statement)))
        if question:
            intent, _, slot = self._question(question).partition(" ")
            named = [s for s in slots if re.search(rf"\b{re.escape(s.replace('_', ' '))}", question, re.I)]
            acts.append(Act("ELICIT", named[0]) if named else Act(intent, slot or None))
        return acts

    def person(self, text: str) -> str:
        return self._person(text)
