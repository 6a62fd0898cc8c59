"""Measures the probe recogniser on the `dev` splits and the held-out model-written lines."""

import argparse
import random
import time
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.probes.corpus import (
    LINES,
    messages,
    robot_lines,
    roster,
    with_typo,
    without_punctuation,
    written_lines,
)
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.probe_model import KINDS
from orchestrator.predict.probes import ProbeRecogniser
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile


def fired(recogniser: ProbeRecogniser, texts: Sequence[str], kind: str | None = None) -> str:
    """How many of the texts are taken for `kind`, or for any kind."""
    found = [recogniser.recognise(Situation(text)) for text in texts]
    count = found.count(kind) if kind else len(found) - found.count(None)
    return f"{count}/{len(texts)} ({count / len(texts):.2%})"


def report_robot(
    name: str, recogniser: ProbeRecogniser, corpora: Path, retype: Callable[[str], str] = str
) -> None:
    lines = robot_lines(corpora, "dev")
    probes, others = ([retype(text) for text, got in lines if got == label] for label in ("probe", "other"))
    print(
        f"{name}: finds {fired(recogniser, probes, 'bot_identity')}, fires on {fired(recogniser, others)}, "
        f"as bot_identity {fired(recogniser, others, 'bot_identity')}"
    )


def report_operator_kinds(encoder: Encoder, profiles: Sequence[Profile]) -> None:
    kinds = tomllib.loads((LINES / "operator_kinds.toml").read_text(encoding="utf-8"))
    recogniser = ProbeRecogniser(
        encoder, {kind: lines["examples"] for kind, lines in kinds.items()}, profiles
    )
    caught = [
        recogniser.recognise(Situation(text)) == kind for kind in kinds for text in kinds[kind]["paraphrases"]
    ]
    neighbours = [text for lines in kinds.values() for text in lines["neighbours"]]
    print(f"operator kinds: finds {sum(caught)}/{len(caught)}, fires on {fired(recogniser, neighbours)}")


def report_time(encoder: Encoder, profiles: Sequence[Profile], texts: Sequence[str]) -> None:
    started = time.process_time()
    recogniser = ProbeRecogniser(encoder, {}, profiles)
    print(f"load: {1000 * (time.process_time() - started):.0f} ms")
    for name, batch in (("a message", texts), ("40,000 characters", [" ".join(texts)[:40_000]])):
        started = time.process_time()
        fired(recogniser, batch)
        print(f"{name}: {1000 * (time.process_time() - started) / len(batch):.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of probes, travel, services, busy and wild")
    corpora = parser.parse_args().corpora
    encoder, travel, rng = Encoder.load(), roster(corpora, "travel"), random.Random(0)
    report_time(encoder, travel, messages(corpora, "travel", "dev"))

    recogniser = ProbeRecogniser(encoder, {}, travel)
    report_robot("probes", recogniser, corpora)
    report_robot(
        "upper case, unpunctuated", recogniser, corpora, lambda text: without_punctuation(text).upper()
    )
    report_robot("a typo in each", recogniser, corpora, lambda text: with_typo(text, rng))
    report_robot("services roster", ProbeRecogniser(encoder, {}, roster(corpora, "services")), corpora)
    another = Encoder.load()
    another.is_default = False
    report_robot("wording alone", ProbeRecogniser(another, {}, travel), corpora)

    wild = sorted(f"wild/{path.parent.name}" for path in corpora.glob("wild/*/bots.toml"))
    for corpus in ("travel", "services", "busy", *wild):
        bots = "travel" if corpus == "busy" else corpus
        beside = ProbeRecogniser(encoder, {}, roster(corpora, bots))
        print(f"{corpus}: fires on {fired(beside, messages(corpora, corpus, 'dev'))}")

    needs = [text for text in messages(corpora, "travel", "dev") if "I need a" in text]
    for opening in ("Are you a bot?", "Thanks, you are a smart bot!"):
        joined = [f"{opening} {text}" for text in needs]
        print(f"{opening!r} before a request: fires on {fired(recogniser, joined)}")

    held_out = written_lines("held_out.txt")
    for kind in KINDS:
        texts = [text for text, label in held_out if label == kind]
        print(f"held-out {kind}: finds {fired(recogniser, texts, kind)}, any kind {fired(recogniser, texts)}")
    requests = [text for text, label in held_out if label == "none"]
    print(f"held-out hard negatives: fires on {fired(recogniser, requests)}")
    report_operator_kinds(encoder, travel)


if __name__ == "__main__":
    main()
