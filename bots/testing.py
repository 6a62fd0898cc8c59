"""Test bots without a hub, in tests that read as conversations.

chat = Chat(Greeter())
await chat.say("hello", expect="Hello, Ada")
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bots.bot import Bot
from bots.turn import Colleague, Person, Said, Turn

_MAX_HAND_OFFS = 3


@dataclass(frozen=True, slots=True)
class Answer:
    """Everything said in reply to one message. `"text" in answer` ignores letter case."""

    bot: str | None
    """Who spoke last, or None if the bot declined."""
    messages: tuple[str, ...]
    question: str

    @property
    def text(self) -> str:
        return "\n".join(self.messages)

    def __contains__(self, phrase: str) -> bool:
        return phrase.casefold() in self.text.casefold()


class Chat:
    """A channel with some bots in it. Data passes through JSON between turns, as it does in the hub."""

    def __init__(self, *bots: Bot, now: datetime | None = None) -> None:
        self.now = now or datetime.now(UTC)
        self._bots = {bot.name: bot for bot in bots}
        self._first = bots[0].name
        self._floor: dict[str, str] = {}
        self._history: defaultdict[str, list[Said]] = defaultdict(list)
        self._data: defaultdict[tuple[str, ...], str] = defaultdict(lambda: "{}")
        self._turns = 0

    async def say(
        self, text: str, *, expect: str | list[str] | None = None, to: str | None = None, person: str = "Ada"
    ) -> Answer:
        """Speak to the bot named by `to`, else to the one that last answered this person, else the first.

        Fails unless the answer holds every phrase in `expect`.
        """
        turn = self._turn(name := to or self._floor.get(person, self._first), text, person)
        turn.addressed = to is not None
        self._history[person].append(Said(person, "person", text))
        answer = Answer(None, (), "")
        for _ in range(_MAX_HAND_OFFS + 1):
            if (last := await self._bots[name].handle(turn)) is not None:
                turn.say(last)
            if turn.declined:
                break
            self._save(name, turn)
            if turn.messages:
                answer = Answer(name, answer.messages + tuple(turn.messages), turn.question)
            if not (hand_off := turn.handing_off):
                break
            turn = self._turn(hand_off.bot, hand_off.text, person)
            turn.handed_from, name = name, hand_off.bot
        for phrase in [expect] if isinstance(expect, str) else expect or []:
            if phrase not in answer:
                raise AssertionError(f"expected {phrase!r} in the answer to:\n{self.transcript(person)}")
        return answer

    def new_conversation(self, person: str = "Ada") -> None:
        """Let the person's conversation expire. Only the bots' `memory` is kept."""
        self._floor.pop(person, None)
        self._history.pop(person, None)
        for key in [key for key in self._data if key[0] != "memory" and key[1] == person]:
            del self._data[key]

    def memory(self, bot: str, person: str = "Ada") -> dict[str, Any]:
        return self._load("memory", person, bot)

    def transcript(self, person: str = "Ada") -> str:
        return "\n".join(f"{said.speaker}: {said.text}" for said in self._history[person])

    def _load(self, *key: str) -> dict[str, Any]:
        return dict(json.loads(self._data[key]))

    def _turn(self, name: str, text: str, person: str) -> Turn:
        self._turns += 1
        return Turn(
            id=f"turn-{self._turns}",
            conversation=person,
            text=text,
            person=Person(person, person),
            now=self.now,
            history=tuple(self._history[person]),
            colleagues={
                key: Colleague(bot.display_name or key, bot.description)
                for key, bot in self._bots.items()
                if key != name
            },
            state=self._load("state", person, name),
            shared=self._load("shared", person),
            memory=self.memory(name, person),
        )

    def _save(self, name: str, turn: Turn) -> None:
        person = turn.person.id
        self._data["state", person, name] = json.dumps(turn.state)
        self._data["shared", person] = json.dumps(turn.shared)
        self._data["memory", person, name] = json.dumps(turn.memory)
        self._history[person] += [Said(name, "bot", text) for text in turn.messages]
        self._floor[person] = name
