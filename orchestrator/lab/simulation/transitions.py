"""How often people answered each intent of a bot with each of their own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from random import Random

from orchestrator.lab.simulation.interaction_model import InteractionModel, Role

Intents = tuple[str, ...]

_LEAVING = (Role.STOP, Role.START)


class Transitions:
    def __init__(self, pairs: Iterable[tuple[Sequence[str], Sequence[str]]] = ()) -> None:
        """Each pair is the intents of a bot's message, and those of the person's next."""
        self.single: defaultdict[Intents, Counter[Intents]] = defaultdict(Counter)
        self.compound: defaultdict[Intents, Counter[Intents]] = defaultdict(Counter)
        for said, answered in pairs:
            before, after = tuple(dict.fromkeys(said)), tuple(dict.fromkeys(answered))
            self.compound[before][after] += 1
            for intent in before:
                self.single[intent,].update((each,) for each in after)

    def sample(self, said: Sequence[str], model: InteractionModel, random: Random) -> list[Role]:
        """What to do next that keeps the conversation going: by the whole message if seen, else by its parts.

        A log may have other names for the bot's intents, so those that mean the same are matched.
        """

        def meant(intents: Sequence[str]) -> set[str]:
            return {model.kind(intent) or intent for intent in intents}

        heard = meant(said)
        whole = (row for before, row in self.compound.items() if meant(before) == heard)
        parts = (row for before, row in self.single.items() if meant(before) <= heard)
        for rows in (whole, parts):
            options = [
                (roles, count)
                for row in rows
                for after, count in row.items()
                if (roles := [role for role in map(model.role, after) if role and role not in _LEAVING])
            ]
            if options:
                return random.choices(options, [count for _, count in options])[0][0]
        return []
