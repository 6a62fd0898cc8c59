"""An encoder that keeps its passes on disk, so that a second run takes seconds."""

import sqlite3
from functools import cache
from pathlib import Path

import numpy as np

from orchestrator.predict.encoder import Encoder, Reading


def cached_encoder(file: Path | None, *name: str) -> Encoder:
    encoder = Encoder.load(*name)
    if file is None:
        return encoder
    database = sqlite3.connect(file, isolation_level=None, timeout=60)
    database.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
        "CREATE TABLE IF NOT EXISTS passes (encoder, text, tokens, PRIMARY KEY (encoder, text))"
    )
    run = encoder.read

    @cache
    def read(text: str) -> Reading:
        key = (encoder.name, text)
        if row := database.execute("SELECT tokens FROM passes WHERE encoder=? AND text=?", key).fetchone():
            ids = encoder.token_ids(text)
            return Reading(ids, np.frombuffer(row[0], np.float32).reshape(len(ids), -1))
        reading = run(text)
        database.execute("INSERT OR IGNORE INTO passes VALUES (?, ?, ?)", (*key, reading.tokens.tobytes()))
        return reading

    encoder.read = read
    encoder.encode = cache(encoder.encode.__wrapped__)
    return encoder
