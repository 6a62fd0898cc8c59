"""Prints the cold start's figures, other than those of `benchmarks.wild`.

python -m benchmarks.cold.report [CORPORA] [--held-out FOLDER] [--encoder NAME FILE] [--cache FILE]
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.cold.cache import cached_encoder
from benchmarks.cold.material import FAMILIES, cold_decider, corpus_config, corpus_logs, skills
from orchestrator.lab.evaluate import evaluate
from orchestrator.lab.replay import replay
from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.predictor import PolicyPredictor
from orchestrator.predict.settings import PredictorSettings
from orchestrator.predict.weights import Weights
from orchestrator.turns.prediction import Predictor, Situation
from orchestrator.turns.roster import Profile
from tests.predict.roster_trials import Roster

ROSTERS = Path(__file__).parents[2] / "tests" / "predict" / "rosters"
BOTS = 6
EXAMPLES = 6


def predictor_for(profiles: Sequence[Profile], encoder: Encoder, weights: Weights) -> Predictor:
    return PolicyPredictor(ColdPolicy(profiles, encoder, weights), profiles, PredictorSettings())


def print_rosters(encoder: Encoder, weights: Weights) -> None:
    for path in sorted(ROSTERS.glob("*.toml")):
        roster = Roster.read(path)
        predictor = predictor_for(roster.profiles, encoder, weights)
        bare = predictor_for([replace(profile, examples=()) for profile in roster.profiles], encoder, weights)
        print(f"{path.stem:26}  right  with no examples")
        for kind, trials in roster.trials.items():
            shares = roster.accuracy(predictor, kind), roster.accuracy(bare, kind)
            print(f"  {kind:24}{shares[0]:7.1%}{shares[1]:8.1%}  of {len(trials)}")


def print_corpus(corpora: Path, name: str, encoder: Encoder, weights: Weights) -> None:
    config = corpus_config(corpora, name)
    decider, logs = cold_decider(config, encoder, weights), corpus_logs(corpora, name, "dev")
    report = evaluate(step for log in logs for step in replay(log, decider, config))
    print(f"{name} dev: routing {report.routing:.2%} of {report.due} ({report.missed} silent)")
    if report.quiet:
        print(f"  interruptions {report.interruptions:.2%} of {report.quiet}")


def print_mentions(held_out: Path, encoder: Encoder) -> None:
    """Talk on a bot's own subject, judged by weights that saw neither the subject nor the frame."""
    right = defaultdict(list)
    for fold, family in enumerate(FAMILIES):
        weights = Weights.load(held_out / f"{family}.npz")
        unseen = {s.family: s for s in skills() if s.fold == fold and s.family != "host" and s.remarks}
        for start in range(0, len(unseen), BOTS):
            group = list(unseen.values())[start : start + BOTS]
            profiles = [Profile(s.key, s.description, tuple(s.requests[:EXAMPLES])) for s in group]
            predictor = predictor_for(profiles, encoder, weights)
            for skill in group:
                for kind, texts, due in (
                    ("remarks left alone", skill.remarks, None),
                    ("framed talk left alone", skill.mentions, None),
                    ("requests routed", skill.requests[EXAMPLES:], skill.key),
                    ("framed requests routed", skill.asks, skill.key),
                ):
                    right[kind] += [predictor.predict(Situation(t, alone=False)).bot == due for t in texts]
    for kind, outcomes in right.items():
        print(f"{kind}: {fmean(outcomes):.1%} of {len(outcomes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the cold start's figures.")
    parser.add_argument("corpora", type=Path, nargs="?")
    parser.add_argument("--held-out", type=Path, help="the folder that `train --held-out` wrote")
    parser.add_argument("--encoder", nargs=2, default=(), metavar=("NAME", "FILE"))
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's passes")
    options = parser.parse_args()
    encoder, weights = cached_encoder(options.cache, *options.encoder), Weights.load()
    print_rosters(encoder, weights)
    for name in ("travel", "services", "busy") if options.corpora else ():
        print_corpus(options.corpora, name, encoder, weights)
    if options.held_out:
        print("Held out")
        print_mentions(options.held_out, encoder)
        for name in ("travel", "busy") if options.corpora else ():
            print_corpus(options.corpora, name, encoder, Weights.load(options.held_out / "travel.npz"))


if __name__ == "__main__":
    main()
