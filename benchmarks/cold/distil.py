"""Makes the static vectors: a vector for each token, whose sum over a text is close to the encoder's.

    python -m benchmarks.cold.distil CORPORA [--cache FILE]

They are fitted to people's talk, to the model-written lines, and to talk with random tokens put into it, so
that every token has been seen. No corpus of requests is used, so no domain is favoured over a user's.
Run `benchmarks.cold.train` afterwards.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from scipy.sparse import csr_array

from benchmarks.cold.cache import cached_encoder
from benchmarks.cold.material import WRITTEN
from benchmarks.cold.train import read_material, samples
from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.space import unit
from orchestrator.predict.static_vectors import FINGERPRINT_TEXT, StaticVectors

SOURCES = ("talk", "remarks", "busy", WRITTEN)
VOCABULARY = 30_522
WORDS = range(1996, 29_612)
"""The ids of words and pieces of words. The others are of single characters, or unused."""
SIGHTINGS = 8
TOKENS_PUT_IN = 3
PRIOR = 0.6
"""The share of its vector as a text by itself that a token starts from."""
RIDGE = 0.3
STEPS = 15

Ids = tuple[int, ...]


def made_up(texts: list[Ids]) -> Iterator[Ids]:
    random = Random(0)
    short, words = [ids for ids in texts if 5 <= len(ids) <= 12], [*WORDS] * SIGHTINGS
    random.shuffle(words)
    for start in range(0, len(words), TOKENS_PUT_IN):
        ids = [*random.choice(short)]
        for word in words[start : start + TOKENS_PUT_IN]:
            ids.insert(random.randrange(1, len(ids)), word)
        yield tuple(ids)


def bags(texts: list[Ids]) -> csr_array:
    """Weighted as in `StaticVectors.estimate`."""
    tokens = [sorted({*ids[1:-1]}) for ids in texts]
    sizes = np.array([*map(len, tokens)])
    weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    columns = [token for each in tokens for token in each]
    return csr_array((weights, columns, np.cumsum([0, *sizes])), (len(texts), VOCABULARY))


def ridge(inputs: csr_array, targets: Vector) -> Vector:
    """By conjugate gradients, for all the columns at once."""
    diagonal = inputs.power(2).sum(axis=0)[:, None] + RIDGE
    residual = inputs.T @ targets
    found, direction, progress = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(STEPS):
        before, progress = progress, (residual**2 / diagonal).sum(axis=0) + 1e-20
        direction = residual / diagonal + progress / before * direction
        change = inputs.T @ (inputs @ direction) + RIDGE * direction
        step = progress / ((direction * change).sum(axis=0) + 1e-20)
        found += step * direction
        residual -= step * change
    return found


def distil(encoder: Encoder, lines: list[str]) -> StaticVectors:
    def encode(texts: list[Ids]) -> Vector:
        return unit(np.array([encoder.run(ids).sum(axis=0) for ids in texts]))

    real, vectors = [*map(encoder.token_ids, lines)], encoder.encode_all(lines)
    opening, closing = encoder.token_ids("")
    alone = encode([(opening, token, closing) for token in range(VOCABULARY)])
    prior, mean, more = PRIOR * (alone - alone.mean(axis=0)), vectors.mean(axis=0), [*made_up(real)]
    inputs = bags(real + more)
    rows = prior + ridge(inputs, np.vstack([vectors, encode(more)]) - mean - inputs @ prior)
    return StaticVectors.of(rows, mean, encoder.encode(FINGERPRINT_TEXT))


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the static vectors.")
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's passes")
    options = parser.parse_args()
    encoder = cached_encoder(options.cache)
    found = samples(read_material(options.corpora, encoder))
    distil(encoder, [sample.text for sample in found if sample.source in SOURCES]).save()


if __name__ == "__main__":
    main()
