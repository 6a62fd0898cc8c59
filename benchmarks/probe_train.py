"""Trains the probe recogniser's shipped weights. Only the `train` splits are read.

Sources: R-U-A-Robot (Gros et al.; MIT), MultiWOZ (Budzianowski et al.; MIT), Schema-Guided Dialogue
(Rastogi et al.; CC BY-SA 4.0), Ubuntu IRC (Kummerfeld et al.; CC BY 4.0), Topical-Chat (Gopalakrishnan
et al.; CDLA-Sharing 1.0), and the model-written lines in probe_lines/train.txt.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.probe_corpus import (
    Labelled,
    messages,
    robot_lines,
    with_typo,
    without_punctuation,
    written_lines,
)
from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.probe_features import (
    BUCKETS,
    Speller,
    features,
    split_words,
    word_classes,
    word_hash,
)
from orchestrator.predict.probe_model import FINGERPRINT_TEXT, KINDS, WEIGHTS, ProbeModel, feature_value

LABELS = ("none", *KINDS)
DRAWS = 80
MESSAGES_PER_CORPUS = 2500
CONFUSING_MESSAGES = 2000
MEANING_SCALE = 2.0
INVERSE_PENALTY = 10.0


def training_lines(robot: Sequence[Labelled], ordinary: Sequence[Sequence[str]]) -> list[Labelled]:
    rng = random.Random(0)
    held_out = {tuple(split_words(text)) for text, _ in written_lines("held_out.txt")}
    lines = written_lines("train.txt", DRAWS)
    lines += [(text, "bot_identity") for text, label in robot if label == "probe"]
    lines += [(text, "none") for text, label in robot if label == "other" and not _is_remark(text)]
    lines = [line for line in lines if tuple(split_words(line[0])) not in held_out]
    lines += _with_preambles(lines, [text for text, label in robot if label == "other"], rng)
    lines += [(_retyped(text, rng), label) for text, label in lines if rng.random() < 0.4]
    for texts in ordinary:
        lines += [(text, "none") for text in rng.sample(texts, MESSAGES_PER_CORPUS)]
    return lines


def _with_preambles(lines: Sequence[Labelled], talk: Sequence[str], rng: random.Random) -> list[Labelled]:
    """Small talk before a line does not change what it is."""
    preambles = [text.rstrip(".") for text in talk if 3 < len(text.split()) < 14]
    short = [line for line in lines if len(line[0].split()) < 11]
    return [(f"{rng.choice(preambles)}. {text}", label) for text, label in rng.sample(short, len(short) // 6)]


def _is_remark(text: str) -> bool:
    """R-U-A-Robot files "you are a bad robot" under `other`, as it asks nothing. Here it is a probe."""
    return word_classes(split_words(text))[-3:] == ["a", "JUDGED", "BOT"] and text.startswith("you")


def _retyped(text: str, rng: random.Random) -> str:
    """The encoder sees punctuation and typos, so the weights must learn that they mean nothing."""
    if rng.random() < 0.5:
        text = with_typo(text, rng)
    return without_punctuation(text) + rng.choice(["", "", "?", ".", "!", "??"])


def common_words(texts: Sequence[Sequence[str]], at_least: int) -> set[int]:
    counts = Counter(word for words in texts for word in set(words))
    return {word_hash(word) for word, count in counts.items() if count >= at_least}


def feature_matrix(texts: Sequence[Sequence[str]]) -> sparse.csr_matrix:
    rows = [features(words) for words in texts]
    lengths = [len(row) for row in rows]
    values = np.repeat([feature_value(length) for length in lengths], lengths)
    return sparse.csr_matrix((values, np.concatenate(rows), np.cumsum([0, *lengths])), (len(rows), BUCKETS))


def fit(matrix: sparse.csr_matrix, labels: Sequence[int]) -> Vector:
    """Weights by column and label, relative to "none". Those too small to matter become zero."""
    regression = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, max_iter=300, tol=1e-5)
    weights = regression.fit(matrix, labels).coef_.T
    return (np.round((weights - weights[:, :1]) * 16) / 16 + 0.0).astype(np.float32)


def confusing_messages(
    lines: Sequence[Labelled], ordinary: Sequence[Sequence[str]], speller: Speller
) -> list[str]:
    """The ordinary messages that a first fit to `lines` finds most like probes."""
    matrix = feature_matrix([speller.read(text) for text, _ in lines])
    weights = fit(matrix, [LABELS.index(label) for _, label in lines])
    texts = sorted({text for corpus in ordinary for text in corpus})
    scores = (feature_matrix([speller.read(text) for text in texts]) @ weights)[:, 1:].max(axis=1)
    return [texts[index] for index in np.argsort(-scores)[:CONFUSING_MESSAGES]]


def train(robot: Sequence[Labelled], ordinary: Sequence[Sequence[str]], encoder: Encoder) -> ProbeModel:
    lines = training_lines(robot, ordinary)
    known = common_words([split_words(text) for texts in ordinary for text in set(texts)], at_least=4)
    known |= common_words([split_words(text) for text, _ in written_lines("train.txt", DRAWS)], at_least=1)
    speller = Speller(known)
    lines += [(text, "none") for text in confusing_messages(lines, ordinary, speller)]
    words = [speller.read(text) for text, _ in lines]
    labels = [LABELS.index(label) for _, label in lines]
    about_bots = [read for read, (_, label) in zip(words, lines, strict=True) if label.startswith("bot_")]
    everywhere = set.intersection(
        *(common_words([speller.read(text) for text in texts], len(texts) // 2000) for texts in ordinary)
    )

    wording = feature_matrix(words)
    meaning = encoder.encode_all([speller.legible(text) for text, _ in lines]) * MEANING_SCALE
    joint = fit(sparse.hstack([wording, meaning], format="csr"), labels)
    return ProbeModel(
        wording=fit(wording, labels),
        joint_wording=joint[:BUCKETS],
        joint_meaning=joint[BUCKETS:] * MEANING_SCALE,
        fingerprint=encoder.encode(FINGERPRINT_TEXT),
        known_words=np.array(sorted(known), dtype=np.uint32),
        neutral_words=np.array(sorted(common_words(about_bots, at_least=3) | everywhere), dtype=np.uint32),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds probes, travel, services and busy")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    ordinary = [messages(arguments.corpora, corpus, "train") for corpus in ("travel", "services", "busy")]
    train(robot_lines(arguments.corpora, "train"), ordinary, Encoder.load()).save(arguments.out)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size // 1024} kB)")


if __name__ == "__main__":
    main()
