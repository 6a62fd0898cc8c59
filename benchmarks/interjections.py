"""Measures interjections: paraphrases caught, and false alarms on a corpus, through the decision code."""

import argparse
import tomllib
from pathlib import Path

from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.lab.logs import Entry, Log, read_logs
from orchestrator.lab.replay import replay

LINES = Path(__file__).parent / "interjection_lines"


def measure(corpus: Path, split: str, lines: str, *, examples: bool, most: int) -> None:
    written = tomllib.loads((LINES / f"{lines}.toml").read_text(encoding="utf-8"))
    declared = {
        name: {
            "condition": each["condition"],
            "examples": each["examples"] if examples else [],
            "reply": name,
        }
        for name, each in written.items()
        if "condition" in each
    }
    roster = tomllib.loads((corpus / "bots.toml").read_text(encoding="utf-8"))
    config = build_config(ConfigFile.model_validate(roster | {"interjections": declared}))
    decider, bot = build_decider(config), config.profiles[0]

    def caught(name: str, text: str) -> bool:
        said = [("ada", "user", bot.examples[0]), (bot.key, "bot", "For which day?"), ("ada", "user", text)]
        log = Log(id=0, messages=tuple(Entry(speaker=who, role=role, text=text) for who, role, text in said))
        return list(replay(log, decider, config))[-1].decision.interjection == name

    print(f"{len(declared)} declared, {'three examples each' if examples else 'conditions only'}")
    for label, names in (("declared", list(declared)), ("built-in", written.keys() - declared.keys())):
        found = [caught(name, text) for name in names for text in written[name]["paraphrases"]]
        print(f"  paraphrases of the {label} ones caught: {sum(found)}/{len(found)}")
    logs = list(read_logs(corpus / f"{split}.jsonl.gz"))[:most]
    alarms = [step.decision.interjection for log in logs for step in replay(log, decider, config)]
    false = len(alarms) - alarms.count(None)
    print(f"  false interjections: {false}/{len(alarms)} ({false / len(alarms):.2%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with bots.toml, train.jsonl.gz and dev.jsonl.gz")
    parser.add_argument("--tuning", action="store_true", help="use the tuning lines and a slice of train")
    arguments = parser.parse_args()
    chosen = ("train", "tuning", 200) if arguments.tuning else ("dev", "held_out", 10_000)
    for with_examples in (True, False):
        measure(arguments.corpus, *chosen[:2], examples=with_examples, most=chosen[2])
