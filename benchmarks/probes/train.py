"""Trains the probe recogniser's shipped weights. Only the `train` splits are read.

docs/reference/credits.md credits the sources.
"""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from benchmarks.probes.corpus import Labelled, ordinary_messages, robot_lines, written_lines
from benchmarks.probes.material import DRAWS, Line, training_lines
from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.probe_features import BUCKETS, Speller, features, split_words, word_hash
from orchestrator.predict.probe_model import KINDS, WEIGHTS, ProbeModel, feature_value

LABELS = ("none", *KINDS)
MESSAGES_PER_CORPUS = 500
CONFUSING_MESSAGES = 2500
MEANING_SCALE = 2.0
INVERSE_PENALTY = 10.0
_DIALOGUE_CORPORA = 3


def common_words(texts: Sequence[Sequence[str]], at_least: int) -> set[int]:
    counts = Counter(word for words in texts for word in set(words))
    return {word_hash(word) for word, count in counts.items() if count >= at_least}


def feature_matrix(texts: Sequence[Sequence[str]]) -> sparse.csr_matrix:
    rows = [features(words) for words in texts]
    lengths = [len(row) for row in rows]
    values = np.repeat(np.array([feature_value(length) for length in lengths], np.float32), lengths)
    return sparse.csr_matrix((values, np.concatenate(rows), np.cumsum([0, *lengths])), (len(rows), BUCKETS))


def fit(wording: sparse.csr_matrix, meaning: Vector, labels: NDArray[np.int64]) -> tuple[Vector, Vector]:
    """A softmax regression: the weights of both parts by column and label, relative to "none".

    scikit-learn needs the parts in one sparse matrix, which makes the dense one several times as slow.
    """
    used = np.unique(wording.indices)
    wording, targets = wording[:, used], np.eye(len(LABELS), dtype=np.float32)[labels]

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(-1, len(LABELS)).astype(np.float32)
        logs = special.log_softmax(wording @ weights[: len(used)] + meaning @ weights[len(used) :], axis=1)
        errors = np.exp(logs) - targets
        slope = np.vstack([wording.T @ errors, meaning.T @ errors]).ravel()
        cost = -(logs * targets).sum(dtype=np.float64) + flat @ flat / (2 * INVERSE_PENALTY)
        return float(cost), slope + flat / INVERSE_PENALTY

    start = np.zeros((len(used) + meaning.shape[1]) * len(LABELS))
    options = {"maxiter": 150, "ftol": 1e-4, "maxcor": 5}
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weights = found.reshape(-1, len(LABELS))
    weights = (np.round((weights - weights[:, :1]) * 16) / 16 + 0.0).astype(np.float32)  # they compress well
    by_bucket = np.zeros((BUCKETS, len(LABELS)), np.float32)
    by_bucket[used] = weights[: len(used)]
    return by_bucket, weights[len(used) :]


class Trainer:
    """Reads and encodes the lines once, for any number of fits."""

    def __init__(
        self, robot: Sequence[Labelled], ordinary: Sequence[Sequence[str]], encoder: Encoder
    ) -> None:
        self._known = common_words([split_words(text) for texts in ordinary for text in texts], at_least=4)
        self._known |= common_words([split_words(text) for text, _ in written_lines("train.txt", DRAWS)], 1)
        speller = Speller(self._known)
        read = {text: speller.read(text) for texts in ordinary for text in texts}
        self._everywhere = set.intersection(
            *(
                common_words([read[text] for text in texts], len(texts) // 2000)
                for texts in ordinary[:_DIALOGUE_CORPORA]
            )
        )
        lines = training_lines(robot)
        lines += [
            Line(text, "none") for texts in ordinary for text in texts[:: len(texts) // MESSAGES_PER_CORPUS]
        ]
        self._lines = lines + [Line(text, "none") for text in _confusing(lines, read, speller)]
        self._words = [speller.read(line.text) for line in self._lines]
        self._wording = feature_matrix(self._words)
        self._meaning = (
            encoder.encode_all([speller.legible(line.text) for line in self._lines]) * MEANING_SCALE
        )

    def model(self, held_out: Collection[int] = ()) -> ProbeModel:
        """`held_out` are indexes of R-U-A-Robot lines."""
        kept = [index for index, line in enumerate(self._lines) if line.source not in held_out]
        wording, meaning, labels = self._wording[kept], self._meaning[kept], _labels(self._lines)[kept]
        about_bots = [self._words[index] for index in kept if self._lines[index].label.startswith("bot_")]
        joint_wording, joint_meaning = fit(wording, meaning, labels)
        return ProbeModel(
            wording=fit(wording, meaning[:, :0], labels)[0],
            joint_wording=joint_wording,
            joint_meaning=joint_meaning * MEANING_SCALE,
            known_words=np.array(sorted(self._known), dtype=np.uint32),
            neutral_words=np.array(sorted(common_words(about_bots, 3) | self._everywhere), dtype=np.uint32),
        )


def _labels(lines: Sequence[Line]) -> NDArray[np.int64]:
    return np.array([LABELS.index(line.label) for line in lines])


def _confusing(lines: Sequence[Line], read: dict[str, list[str]], speller: Speller) -> list[str]:
    """The ordinary messages that a first fit to `lines` finds most like probes."""
    wording = feature_matrix([speller.read(line.text) for line in lines])
    weights, _ = fit(wording, np.zeros((len(lines), 0), np.float32), _labels(lines))
    texts = list(read)
    scores = (feature_matrix(list(read.values())) @ weights)[:, 1:].max(axis=1)
    return [texts[index] for index in np.argsort(-scores, kind="stable")[:CONFUSING_MESSAGES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of probes, travel, services, busy and wild")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    robot, ordinary = robot_lines(arguments.corpora, "train"), ordinary_messages(arguments.corpora)
    Trainer(robot, ordinary, Encoder.load()).model().save(arguments.out)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size // 1024} kB)")


if __name__ == "__main__":
    main()
