"""Finds which of our bots stands for each bot in an imported history."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from orchestrator.config.config import Config
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import Author


class BotMap:
    def __init__(self, config: Config, pairs: Sequence[str]) -> None:
        """Each pair is THEIRS=OURS."""
        self._exact = config.keys_by_name
        self._alike = {_letters(name): key for name, key in self._exact.items()}
        self._chosen = {_letters(account): key for account, key in config.keys_by_account.items()}
        self._unused: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._key_among = lru_cache(self._look_up)
        self.speakers: Counter[tuple[str, str | None]] = Counter()
        """How many messages each of their bots wrote, by its name and our key."""
        for pair in pairs:
            theirs, _, ours = (side.strip() for side in pair.rpartition("="))
            if not theirs or not ours:
                raise OperatorError(
                    f'--map takes THEIRS=OURS, such as --map "Old Bot=helpdesk", not {pair!r}.'
                )
            if not (key := self._by_name(ours)):
                hint = "" if config.path else " For your own bots, give --config."
                raise OperatorError(
                    f"--map: there is no bot {ours!r}. {suggest(ours, [*config.members])}{hint}"
                )
            self._chosen[_letters(theirs)] = key
            self._unused[_letters(theirs)] = theirs

    @property
    def unused(self) -> list[str]:
        """The names given to --map that no bot had."""
        return list(self._unused.values())

    def key(self, name: str, *other_names: str) -> str | None:
        """Ours for the bot that people see as `name`. Its ids are among the other names."""
        if (key := self._key_among(name, *other_names)) and name:
            self._spellings[normal(name)] = key
        return key

    def author(self, their_id: str, name: str, *other_names: str) -> Author:
        """Personas share an id, so their names tell them apart."""
        key = self.key(name, *other_names, their_id)
        self.speakers[name, key] += 1
        return Author(key, name, "bot") if key else Author(f"{their_id}:{name}", name, "app")

    def respelling(self) -> Callable[[str], str]:
        """Puts our keys where people addressed the bots met so far, so that the names are found as ours."""
        keys = {name: key for name, key in self._spellings.items() if self._exact.get(name) != key}
        if not keys:
            return str
        names = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        address = re.compile(rf"(?<=@)(?<!\w@)(?:{names})(?![\w-])|\A(?:{names})(?= ?[,:])", re.IGNORECASE)
        return lambda text: address.sub(lambda found: keys.get(normal(found[0]), found[0]), text)

    def _look_up(self, *given: str) -> str | None:
        names = [each for each in given if each]
        if chosen := next((_letters(each) for each in names if _letters(each) in self._chosen), None):
            self._unused.pop(chosen, None)
        return self._chosen[chosen] if chosen else next(filter(None, map(self._by_name, names)), None)

    def _by_name(self, name: str) -> str | None:
        return self._exact.get(normal(name)) or self._alike.get(_letters(name))


def _letters(name: str) -> str:
    """The same for "Hotel Bot", "hotel-bot" and "HotelBot"."""
    return re.sub(r"[\W_]", "", name.casefold()) or name
