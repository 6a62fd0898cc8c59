"""Cross-validates the threshold for "are you a bot?" on R-U-A-Robot's `train` split.

Its lines come from a grammar, so a random fold would hold near copies of the rest. Whole clusters of
wordings are held out instead. The model-written lines are in every fit.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.probes.corpus import Labelled, ordinary_messages, robot_lines, roster
from benchmarks.probes.train import Trainer
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.probe_model import ProbeModel
from orchestrator.predict.probes import ProbeRecogniser
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

FOLDS = 3
CLUSTERS = 120
THRESHOLDS = (0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)


def folds(robot: Sequence[Labelled]) -> list[set[int]]:
    wordings = TfidfVectorizer(ngram_range=(1, 3), min_df=2).fit_transform([text for text, _ in robot])
    clusters = KMeans(CLUSTERS, n_init=1, random_state=0).fit_predict(wordings)
    return [set(np.flatnonzero(clusters % FOLDS == fold).tolist()) for fold in range(FOLDS)]


def report(
    robot: Sequence[Labelled],
    fits: Sequence[tuple[set[int], ProbeModel]],
    encoder: Encoder,
    profiles: Sequence[Profile],
) -> None:
    sizes = Counter(label for _, label in robot)
    for threshold in THRESHOLDS:
        found: Counter[tuple[str, str | None]] = Counter()
        for held_out, model in fits:
            recogniser = ProbeRecogniser(encoder, {}, profiles, model=model, likely_identity=threshold)
            lines = (robot[index] for index in held_out)
            found.update((label, recogniser.recognise(Situation(text))) for text, label in lines)
        print(
            f"{threshold}: finds {found['probe', 'bot_identity'] / sizes['probe']:.2%}, "
            f"fires on {1 - found['other', None] / sizes['other']:.2%}, "
            f"as bot_identity {found['other', 'bot_identity'] / sizes['other']:.2%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of probes, travel, services, busy and wild")
    corpora = parser.parse_args().corpora
    robot, encoder = robot_lines(corpora, "train"), Encoder.load()
    trainer = Trainer(robot, ordinary_messages(corpora), encoder)
    fits = [(held_out, trainer.model(held_out)) for held_out in folds(robot)]
    report(robot, fits, encoder, roster(corpora, "travel"))


if __name__ == "__main__":
    main()
