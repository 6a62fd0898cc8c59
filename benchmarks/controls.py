"""Measures counter-examples, and which messages a second opinion would be asked about, on `wild` dev."""

import argparse
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile, SecondOpinionSettings
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import Step, replay
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.second_opinion import SecondOpinion

COUNTER_EXAMPLES = 10


def play(roster: dict, logs: list[Log], encoder: Encoder) -> Iterator[tuple[Step, bool]]:
    """Each step, and whether it would be sent. The model never answers, so the first opinion stands."""
    config = build_config(ConfigFile.model_validate(roster))
    margin = SecondOpinionSettings.model_fields["margin"].default
    adviser = _Unanswered(None, config.profiles, threshold=config.predictor.min_confidence, margin=margin)
    decider, sent = build_decider(config, encoder), 0
    for log in logs:
        for step in replay(log, decider, config, adviser=adviser):
            yield step, adviser.outcomes["failed"] > sent
            sent = adviser.outcomes["failed"]


class _Unanswered(SecondOpinion):
    def _ask(self, situation, bots):
        return None


def scores(steps: list[Step]) -> dict[str, float]:
    due = [step.decision.bot == step.expected for step in steps if step.expected]
    others = [step.decision.bot is not None for step in steps if not step.expected]
    return {"routing": mean(due), "others answered": mean(others)}


def measure(folder: Path, encoder: Encoder) -> dict[str, float]:
    roster = tomllib.loads((folder / "bots.toml").read_text(encoding="utf-8"))
    logs = list(read_logs(folder / "dev.jsonl.gz"))
    played = list(play(roster, logs, encoder))
    wrong = [(step, sent) for step, sent in played if step.decision.bot != step.expected]
    later = logs[len(logs) // 2 :]
    held_out, added = {log.id for log in later}, Counter()
    for step, _ in wrong:
        bot = step.decision.bot
        if bot and not step.expected and step.conversation not in held_out and added[bot] < COUNTER_EXAMPLES:
            roster["bots"][bot].setdefault("counter_examples", []).append(step.decision.text)
            added[bot] += 1
    before = scores([step for step, _ in played if step.conversation in held_out])
    after = scores([step for step, _ in play(roster, later, encoder)])
    return {
        "sent": mean(sent for _, sent in played),
        "mistakes sent": mean(sent for _, sent in wrong),
        "wrong among sent": sum(sent for _, sent in wrong) / sum(sent for _, sent in played),
        **{f"{name} before": value for name, value in before.items()},
        **{f"{name} after": value for name, value in after.items()},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wild", type=Path, help="a folder of rosters, each with bots.toml and dev.jsonl.gz")
    encoder, found = Encoder.load(), {}
    for path in sorted(parser.parse_args().wild.glob("*/bots.toml")):
        found[path.parent.name] = measure(path.parent, encoder)
    found["mean"] = {name: mean(each[name] for each in found.values()) for name in found[path.parent.name]}
    for roster, figures in found.items():
        print(f"{roster}: {', '.join(f'{name} {value:.1%}' for name, value in figures.items())}")
