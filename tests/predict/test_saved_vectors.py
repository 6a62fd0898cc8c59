"""A start with a large config encodes only what has changed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from orchestrator.config.deciders import live_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import BotSettings, ConfigFile
from orchestrator.predict import saved_vectors as module
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.saved_vectors import saved_vectors
from orchestrator.turns.prediction import Situation


@pytest.fixture(autouse=True)
def few_are_enough(monkeypatch):
    monkeypatch.setattr(module, "MIN_TEXTS", 2)


@pytest.fixture
def read(monkeypatch):
    """The texts that go through the model."""
    texts, real = [], Encoder._read
    monkeypatch.setattr(Encoder, "_read", lambda self, text: texts.append(text) or real(self, text))
    return texts


def encode(path, *texts):
    with saved_vectors(encoder := Encoder.load(), path, update=True):
        return encoder.encode_all(texts)


def count(path):
    with np.load(path) as arrays:
        return len(arrays["keys"])


def test_a_second_start_encodes_only_the_new_example_and_decides_the_same(tmp_path, read):
    def scores(folder, *examples):
        bots = {
            "it": BotSettings(description="Fixes laptops and passwords.", examples=examples),
            "hr": BotSettings(description="Books leave.", examples=("a day off",)),
        }
        decider = live_decider(build_config(ConfigFile(bots=bots), folder / "a.toml"), Lessonbook())
        return decider.predict(Situation("my screen is broken")).scores

    scores(tmp_path, "vpn is down")
    read.clear()
    again = scores(tmp_path, "vpn is down", "I am locked out")
    assert "I am locked out" in read and "vpn is down" not in read and len(read) < 5
    assert again == scores(tmp_path / "fresh", "vpn is down", "I am locked out")


def test_the_file_loses_old_texts_and_never_gets_another_threads(tmp_path):
    encode(path := tmp_path / "v.npz", "one", "two", "three")
    with saved_vectors(encoder := Encoder.load(), path, update=True), ThreadPoolExecutor() as thread:
        encoder.encode("one")
        thread.submit(encoder.encode, "somebody's message").result()
    assert count(path) == 1


def test_expected_texts_are_encoded_ahead_once_each_and_to_the_same_bits(tmp_path, read):
    texts = [f"order number {number} is late" for number in range(20)]
    alone = encode(tmp_path / "alone.npz", *texts)
    read.clear()
    with saved_vectors(encoder := Encoder.load(), path := tmp_path / "v.npz", texts * 2, update=True):
        assert set(texts) <= set(read)
        assert np.array_equal(encoder.encode_all(texts), alone)
    with saved_vectors(encoder := Encoder.load(), path, texts):
        assert np.array_equal(encoder.encode_all(texts), alone)
    assert [read.count(text) for text in texts] == [1] * len(texts)


def test_another_encoder_or_a_damaged_file_is_not_believed(tmp_path, read, monkeypatch):
    right = encode(path := tmp_path / "v.npz", "one", "two")
    path.write_bytes(path.read_bytes()[:-100])
    assert np.array_equal(encode(path, "one", "two"), right)
    monkeypatch.setattr(module, "_SAMPLE", "which another encoder reads otherwise")
    encode(path, "one", "two")
    assert read.count("one") == 3


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert len(encode(tmp_path / "file" / "v.npz", "one", "two")) == 2
    assert "could not be written" in caplog.text
