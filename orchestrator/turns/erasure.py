"""What is left of a conversation, a room or a bot's data once some messages are erased."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.turns.conversation import Conversation, Room, last_reply

LONG_QUOTE_CHARACTERS = 12
"""Anything shorter, such as "Friday", may well stand in a booking that was made with other words."""


@dataclass(frozen=True, slots=True)
class Erasure:
    """Within one channel and its threads."""

    ids: frozenset[str] = frozenset()
    """The messages that go."""
    unanswered: frozenset[str] = frozenset()
    """The messages whose answers go."""
    answers: tuple[str, ...] = ()
    """The text of those answers."""
    before: float = 0.0
    """Whatever is older goes too."""

    def of_room(self, room: Room) -> Room:
        return replace(room, lines=tuple(line for line in room.lines if self._keeps(line.id, line.at)))

    def of_conversation(self, conversation: Conversation) -> Conversation:
        """The bot keeps the floor, so that a task can go on."""
        # Lines that shared a turn each hold its answer.
        turns = {old.replied_at for old in conversation.history if old.id in self.unanswered | self.ids}
        history = tuple(
            replace(old, reply="", earlier=(), confided="") if old.replied_at in turns else old
            for old in conversation.history
            if self._keeps(old.id, old.at)
        )
        gone = {old.id for old in conversation.history} - {old.id for old in history} | self.ids
        suspended = conversation.suspended
        outdated = (conversation.answered_at or 0) < self.before
        answer_gone = last_reply(history) != last_reply(conversation.history)

        def goes(question: str) -> bool:
            quoted = any(question in answer for answer in self.answers)
            return outdated or (quoted and question not in last_reply(history))

        return replace(
            conversation,
            history=history,
            question="" if answer_gone or goes(conversation.question) else conversation.question,
            suspended=None if suspended and goes(suspended.text) else suspended,
            deferred=tuple(each for each in conversation.deferred if each.message_id not in gone),
        )

    def _keeps(self, message_id: str, at: float | None) -> bool:
        return message_id not in self.ids and (at or 0) >= self.before


def without_quotes(kind: str, data: Mapping[str, str], quotes: frozenset[str]) -> dict[str, str]:
    """One of a bot's dictionaries, with its values as JSON, less what it has copied from erased messages.

    A conversation's data goes whole, since any bot can start afresh. `memory` is a record of what was done,
    such as bookings, so it loses only the words.
    """
    values = {key: json.loads(value) for key, value in data.items()}
    if kind != "memory":
        return {} if _blanked(values, quotes) != values else dict(data)
    long = frozenset(quote for quote in quotes if len(quote) >= LONG_QUOTE_CHARACTERS)
    kept = {key: value for key, value in values.items() if not (isinstance(value, str) and value in quotes)}
    return {key: json.dumps(value) for key, value in _blanked(kept, long).items()}


def _blanked(value: Any, quotes: frozenset[str]) -> Any:
    if isinstance(value, dict):
        return {_blanked(key, quotes): _blanked(each, quotes) for key, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each, quotes) for each in value]
    for quote in quotes if isinstance(value, str) else ():
        if quote in value:
            value = re.sub(rf"(?<!\w){re.escape(quote)}(?!\w)", "…", value)
    return value
