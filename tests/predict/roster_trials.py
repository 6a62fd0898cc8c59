"""Scores a predictor on a roster file: requests, dialogues, small talk and uncovered requests."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Self

from bots.turn import closing_question
from orchestrator.turns.messages import Author, Line
from orchestrator.turns.prediction import Exchange, Predictor, Situation
from orchestrator.turns.roster import Profile

ADA, BEN = Author("ada", "ada"), Author("ben", "ben")

Trial = tuple[Situation, str | None]


@dataclass(frozen=True)
class Roster:
    profiles: list[Profile]
    trials: dict[str, list[Trial]]

    @classmethod
    def read(cls, path: Path) -> Self:
        file = tomllib.loads(path.read_text(encoding="utf-8"))
        bots, talk = file["bots"], file["small_talk"]
        requests = [(text, key) for key, bot in bots.items() for text in bot["requests"]]
        asides = [(text, None) for text in talk]
        waiting = [(key, said[:2]) for key, bot in bots.items() for said in bot.get("dialogues", ())]
        done = [(key, [bot["examples"][0], "Done."]) for key, bot in bots.items()]
        trials = {
            "requests": [*_alone(requests), *_among(requests, talk)],
            "requests after a bot": _after(requests, done, talk),
            "follow-ups": [
                (_situation(said[turn], key, said[:turn], other), key)
                for key, bot in bots.items()
                for said in bot.get("dialogues", ())
                for turn in range(2, len(said), 2)
                for other in (None, *talk[:2])
            ],
            "small talk": [*_alone(asides), *_among(asides, talk)],
            "small talk after a bot": _after(asides, waiting + done, talk),
            "uncovered": list(_alone([(text, None) for text in file["uncovered"]])),
        }
        profiles = [Profile(key, bot["description"], tuple(bot["examples"])) for key, bot in bots.items()]
        return cls(profiles, {name: found for name, found in trials.items() if found})

    def mistakes(self, predictor: Predictor, kind: str) -> list[Trial]:
        return [trial for trial in self.trials[kind] if predictor.predict(trial[0]).bot != trial[1]]

    def accuracy(self, predictor: Predictor, kind: str) -> float:
        return 1 - len(self.mistakes(predictor, kind)) / len(self.trials[kind])


def _alone(lines: list[tuple[str, str | None]]) -> Iterator[Trial]:
    return ((_situation(text), bot) for text, bot in lines)


def _among(lines: list[tuple[str, str | None]], talk: list[str]) -> Iterator[Trial]:
    others = cycle(talk[1:] + talk[:1])
    return ((_situation(text, other=next(others)), bot) for text, bot in lines)


def _after(
    lines: list[tuple[str, str | None]], dealings: list[tuple[str, list[str]]], talk: list[str]
) -> list[Trial]:
    before, others = cycle(dealings), cycle(talk[1:] + talk[:1])
    return [(_situation(text, *next(before), next(others)), bot) for text, bot in lines]


def _situation(
    text: str, bot: str | None = None, said: list[str] | None = None, other: str | None = None
) -> Situation:
    """Ada's message, after her turns with a bot and then a line of Ben's."""
    turns = list(zip(said[::2], said[1::2], strict=True)) if said else []
    lines = []
    for asked, reply in turns:
        lines += [Line("", ADA, asked, None), Line("", Author(bot, bot, "bot"), reply, None, ADA.id)]
    return Situation(
        text,
        ADA.id,
        history=tuple(Exchange("", asked, None, bot=bot, reply=reply) for asked, reply in turns),
        floor=bot,
        question=closing_question(turns[-1][1]) if turns else "",
        lines=(*lines, Line("", BEN, other, None)) if other else tuple(lines),
        alone=other is None,
    )
