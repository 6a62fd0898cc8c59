"""Rebuilds Tables 2 and 4 of Gatti de Bayser et al. on `travel`, through the real rules and gate.

After each of the person's messages every bot attempts a reply, in a random order.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from orchestrator.config.config import Config
from orchestrator.config.deciders import decider_with, ensemble
from orchestrator.config.loading import load_config
from orchestrator.config.settings import HubSettings
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import replay
from orchestrator.lab.training.samples import samples_from
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.paper import MODELS
from orchestrator.predict.policy import Policy
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.gate import Controls, Gate
from orchestrator.turns.prediction import Predictor
from orchestrator.turns.rules import PERSON, Ruling

FALLBACK = "travel_bot"
PLAIN = PredictorSettings(tie_margin=0, split_requests=False)
"""The paper takes the likeliest agent, and nothing more."""


class NoProbes:
    def recognise(self, situation) -> None:
        return None


@dataclass
class Tally:
    bot_turns: int = 0
    errors: set[tuple[str | int, int]] = field(default_factory=set)
    """The messages after which the right bot was not admitted."""
    person_turns: Counter[bool] = field(default_factory=Counter)
    replies: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """Attempts, by whether they were due and whether they were admitted."""
    messages: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """The same for the person's messages."""

    @property
    def routing(self) -> float:
        return 1 - len(self.errors) / self.bot_turns

    @property
    def next_speaker(self) -> float:
        return 1 - (len(self.errors) + self.person_turns[False]) / (
            self.bot_turns + self.person_turns.total()
        )


def accuracy_and_f1(attempts: Counter[tuple[bool, bool]]) -> tuple[float, float]:
    hits, wrong = attempts[True, True], attempts[True, False] + attempts[False, True]
    return 1 - wrong / attempts.total(), 2 * hits / (2 * hits + wrong)


def admitted(ruling: Ruling, attempts: Sequence[str]) -> set[str]:
    gate = Gate(ruling, hand_offs=0)
    gate.next_turn()
    return {bot for bot in attempts if gate.admit(bot, Controls()) is None}


def play(logs: Sequence[Log], config: Config, rules: str, predictor: Predictor) -> Tally:
    config = replace(config, hub=config.hub.model_copy(update={"rules": rules}))
    decider, tally, bots = decider_with(config, predictor, NoProbes()), Tally(), list(config.members)
    chance = random.Random(0)
    for step in (step for log in logs for step in replay(log, decider, config)):
        may_speak = True
        if last := step.before.floor:
            ruling = decider.after_turn(step.before, last, None)
            may_speak = ruling.norms[PERSON] != "prohibition"
            tally.person_turns[may_speak and not admitted(ruling, bots)] += 1
        tally.messages[True, may_speak] += 1
        through = admitted(step.decision.ruling, chance.sample(bots, len(bots)))
        tally.replies.update((bot == step.expected, bot in through) for bot in bots)
        if step.expected:
            tally.bot_turns += 1
            if through != {step.expected}:
                tally.errors.add((step.conversation, step.index))
    return tally


def models(train: Path, config: Config, cache: Path | None) -> dict[str, Policy]:
    samples, found = samples_from(read_logs(train), config), {}
    for name, kind in MODELS.items():
        if cache and (cache / f"{name}.npz").exists():
            found[name] = kind.load(cache)
        else:
            found[name] = kind.train(samples, list(config.members))
            if cache:
                found[name].save(cache)
    return found


def table(title: str, headings: Sequence[str], rows: dict[str, Sequence[float]]) -> Table:
    made = Table(title, *(Column(heading, justify="right") for heading in headings), box=None)
    for name, shares in rows.items():
        made.add_row(name, *(f"{share:.2%}" for share in shares))
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with travel/")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the trained models")
    options = parser.parse_args()
    travel = options.corpora / "travel"
    config, dev = load_config(travel / "bots.toml"), list(read_logs(travel / "dev.jsonl.gz"))
    trained = models(travel / "train.jsonl.gz", config, options.cache)
    config = replace(config, hub=HubSettings(fallback=FALLBACK), predictor=PLAIN)
    alone = {name: ensemble(config, [policy]) for name, policy in trained.items()}

    def cascade(threshold: float) -> Predictor:
        learning = LearningSettings(
            policies=("ac-cnn", "a-mle"), combine="cascade", k1=threshold, k2=threshold
        )
        return ensemble(replace(config, learning=learning), [trained[name] for name in learning.policies])

    tallies = {
        name: play(dev, config, rules, predictor)
        for name, rules, predictor in [
            ("Repeat Last", "scenario-b", alone["repeat-last"]),
            ("A-MLE", "scenario-b", alone["a-mle"]),
            ("AC-CNN", "scenario-b", alone["ac-cnn"]),
            ("Scenario A", "scenario-a", alone["repeat-last"]),  # these rules never look at the prediction
            ("Scenario B80", "scenario-b", cascade(0.8)),
            ("Scenario B90", "scenario-b", cascade(0.9)),
        ]
    }
    pair = {name: tallies[name] for name in ("A-MLE", "AC-CNN")}
    first, second = (tally.errors for tally in pair.values())
    shared = len(first & second)
    two = {name: (t.next_speaker, 1 - shared / len(t.errors)) for name, t in pair.items()}
    four = {
        name: (
            t.next_speaker,
            t.routing,
            *accuracy_and_f1(t.replies + t.messages),
            *accuracy_and_f1(t.replies),
        )
        for name, t in tallies.items()
    }
    console = Console(width=110)
    console.print(table("Table 2", ["Next speaker", "Disjoint errors"], two))
    console.print(f"Shared errors are {shared / len(first | second):.2%} of the union.\n")
    headings = ["Next speaker", "Routing", "Gate accuracy", "Gate F1", "Accuracy, bots only", "F1, bots only"]
    console.print(table("Table 4", headings, four))


if __name__ == "__main__":
    main()
