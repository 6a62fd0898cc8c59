"""What the bots tell each other about a conversation, through `turn.shared`."""

from typing import Any

from bots import Turn
from bots.travel.intents import SERVICES
from bots.travel.words import Words


class Trip:
    """One entry a bot, the latest first: its place, area, price, day, time, people and booking."""

    def __init__(self, turn: Turn) -> None:
        self._shared = turn.shared

    @property
    def entries(self) -> list[dict[str, Any]]:
        return list(self._shared.get("trip", []))

    @property
    def last_turn(self) -> tuple[str, str]:
        """The task bot that spoke last, and what it asked."""
        bot, asked = self._shared.get("last_turn", ("", ""))
        return bot, asked

    @last_turn.setter
    def last_turn(self, turn: tuple[str, str]) -> None:
        self._shared["last_turn"] = list(turn)
        self._shared.pop("interrupted", None)

    @property
    def interrupted(self) -> bool:
        """Whether the host has spoken since the last task bot did."""
        return "interrupted" in self._shared

    def interrupt(self) -> None:
        self._shared["interrupted"] = True

    def note(self, bot: str, **details: Any) -> None:
        known = {key: value for key, value in details.items() if value is not None}
        self._shared["trip"] = [{"bot": bot, **known}, *self.others(bot)]

    def forget(self, bot: str) -> None:
        self._shared["trip"] = self.others(bot)

    def others(self, bot: str) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if entry["bot"] != bot]

    def recall(self, detail: str, words: Words, asker: str) -> dict[str, Any]:
        """The entry that holds a detail: of a service that the message names, else the latest."""
        holders = [entry for entry in self.entries if detail in entry]
        holders.sort(key=lambda e: (e["bot"] == asker, not words.has(SERVICES[e["bot"]].nouns)))
        return holders[0] if holders else {}

    def booked(self) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if "booking" in entry]
