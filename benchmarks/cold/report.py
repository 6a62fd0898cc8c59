"""Prints the cold start's figures.

python -m benchmarks.cold.report [CORPORA] [--weights FILE] [--encoder NAME FILE] [--cache FILE]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.cold.cache import cached_encoder
from benchmarks.cold.material import corpus_config, corpus_logs
from benchmarks.cold.train import SHARED_WITH_TRAVEL
from orchestrator.config.deciders import build_decider
from orchestrator.lab.evaluate import evaluate
from orchestrator.lab.replay import replay
from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.predictor import PolicyPredictor
from orchestrator.predict.settings import PredictorSettings
from orchestrator.predict.weights import SHIPPED, Weights
from tests.predict.roster_trials import Roster, with_more_examples

CORPORA = ("travel", "services", "busy")
ROSTERS = Path(__file__).parents[2] / "tests" / "predict" / "rosters"


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the cold start's figures.")
    parser.add_argument("corpora", type=Path, nargs="?")
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    parser.add_argument("--encoder", nargs=2, default=(), metavar=("NAME", "FILE"))
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's passes")
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=CORPORA)
    options = parser.parse_args()
    encoder, weights = cached_encoder(options.cache, *options.encoder), Weights.load(options.weights)

    def predictor_for(profiles):
        return PolicyPredictor(ColdPolicy(profiles, encoder, weights), profiles, PredictorSettings())

    for path in sorted(ROSTERS.glob("*.toml")):
        roster = Roster.read(path)
        predictor = predictor_for(roster.profiles)
        bare = predictor_for([replace(profile, examples=()) for profile in roster.profiles])
        print(f"{path.stem:26}  right  with no examples")
        for kind, trials in roster.trials.items():
            shares = roster.accuracy(predictor, kind), roster.accuracy(bare, kind)
            print(f"  {kind:24}{shares[0]:7.1%}{shares[1]:8.1%}  of {len(trials)}")

    company = Roster.read(ROSTERS / "company.toml")
    for count in (10, 20, 30, 40):
        predictor = predictor_for(with_more_examples(company, Roster.read(ROSTERS / "office.toml"), count))
        shares = (f"{kind} {company.accuracy(predictor, kind):.1%}" for kind in ("requests", "small talk"))
        print(f"company with {count} examples a bot:", ", ".join(shares))

    for name in options.only if options.corpora else ():
        config = corpus_config(options.corpora, name)
        decider = build_decider(config, encoder, predictor_for(config.profiles))
        logs = corpus_logs(options.corpora, name, "dev")
        report = evaluate(step for log in logs for step in replay(log, decider, config))
        print(f"{name} dev: routing {report.routing:.2%} of {report.due} ({report.missed} silent)")
        if report.quiet:
            print(f"  interruptions {report.interruptions:.2%} of {report.quiet}")
        if name == "services":
            own = [score for key, score in report.bots.items() if key not in SHARED_WITH_TRAVEL]
            due = sum(score.due for score in own)
            print(f"  bots not in travel: {sum(score.right for score in own) / due:.2%} of {due}")


if __name__ == "__main__":
    main()
