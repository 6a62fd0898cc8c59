import sys

import numpy as np
import pytest

from orchestrator.predict.paper import MODELS
from orchestrator.predict.paper.cnn import forward
from orchestrator.predict.samples import Sample
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.prediction import Exchange, Situation

KEYS = ["paint", "plumb"]


def after(bot, text="yes", reply="Shall I?"):
    return Situation(text, history=(Exchange("0", "earlier", None, bot=bot, reply=reply),), floor=bot)


def samples(*pairs):
    return [Sample(situation, bot, str(number)) for number, (situation, bot) in enumerate(pairs)]


def tiny_cnn():
    """One filter that fires on "leak", and so votes for the plumber."""
    layers = {
        "embedding.weight": [[0], [1]],
        "convolution.weight": [[[0, 1, 0]]],
        "convolution.bias": [0],
        "hidden.weight": [[1]],
        "hidden.bias": [0],
        "output.weight": [[0], [200], [0]],
        "output.bias": [3, 0, 0],
    }
    arrays = {name: np.array(rows, np.float32) for name, rows in layers.items()}
    return MODELS["ac-cnn"](KEYS, ["leak"], arrays)


def tiny_mle():
    return MODELS["a-mle"].train(samples(*[(after("paint"), "paint")] * 3, (after("paint"), None)), KEYS)


def test_repeat_last_expects_whoever_spoke_before_the_person():
    model = MODELS["repeat-last"]()
    opinion = model.weigh(after("plumb"))
    assert (opinion.shares, opinion.silence) == ({"plumb": 1}, 0)
    assert model.weigh(Situation("hello")).silence == 1
    unanswered = Situation("hello", floor="plumb", history=(Exchange("0", "lunch?", None),))
    assert model.weigh(unanswered).silence == 1


def test_a_mle_adds_one_to_every_count():
    opinion = tiny_mle().weigh(after("paint", "whatever the words"))
    assert opinion.shares == pytest.approx({"paint": 4 / 5, "plumb": 1 / 5})
    assert opinion.silence == pytest.approx(2 / 7)


@pytest.mark.parametrize("last", ["plumb", "added_later"])
def test_a_mle_is_even_after_a_speaker_it_never_saw(last):
    assert tiny_mle().weigh(after(last)).shares == {"paint": 0.5, "plumb": 0.5}


def test_training_on_nothing_is_refused():
    with pytest.raises(OperatorError, match="nothing to learn"):
        MODELS["a-mle"].train(samples((after("paint"), "removed")), KEYS)


def test_the_cnn_reads_both_utterances_and_needs_no_torch_to_do_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    model = tiny_cnn()
    assert model.weigh(Situation("")).shares["paint"] > 0.9
    assert model.weigh(Situation("a LEAK " * 9000)).shares["plumb"] > 0.9
    assert model.weigh(after("paint", reply="Is it a leak?")).shares["plumb"] > 0.9


def test_training_the_cnn_without_torch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "orchestrator.predict.paper.cnn_training", raising=False)
    with pytest.raises(OperatorError, match="--extra cnn"):
        MODELS["ac-cnn"].train(samples((after("paint"), "paint")), KEYS)


@pytest.mark.parametrize("make", [MODELS["repeat-last"], tiny_mle, tiny_cnn])
def test_a_saved_model_gives_the_same_opinions(make, tmp_path):
    model = make()
    model.save(tmp_path / "new")
    assert MODELS[model.name].load(tmp_path / "new").weigh(after("paint")) == model.weigh(after("paint"))


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **change(arrays))


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "scrambled": lambda path: path.write_bytes(path.read_bytes()[:70] + b"?" * 30 + path.read_bytes()[100:]),
    "other bots": lambda path: rewrite(path, lambda arrays: arrays | {"keys": ["one"]}),
    "an array short": lambda path: rewrite(path, lambda arrays: dict(list(arrays.items())[:-1])),
    "pickled": lambda path: rewrite(path, lambda arrays: arrays | {"keys": np.array(KEYS, object)}),
    "not numbers": lambda path: rewrite(
        path, lambda arrays: {name: a if a.dtype.kind == "U" else a * np.nan for name, a in arrays.items()}
    ),
}


@pytest.mark.parametrize("make", [tiny_mle, tiny_cnn])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(make, damage, tmp_path):
    model = make()
    model.save(tmp_path)
    DAMAGE[damage](tmp_path / f"{model.name}.npz")
    with pytest.raises(OperatorError, match=f"{model.name}.npz"):
        type(model).load(tmp_path)


def test_the_cnn_learns_from_words_and_from_speakers():
    pytest.importorskip("torch")
    cases = [
        (Situation("the tap has a leak"), "plumb"),
        (Situation("the wall needs a coat"), "paint"),
        (Situation("the weather is nice"), None),
        (after("paint"), "paint"),
        (after("plumb"), "plumb"),
    ]
    model = MODELS["ac-cnn"].train(samples(*cases * 80), KEYS)
    for situation, bot in cases:
        opinion = model.weigh(situation)
        assert (max(opinion.shares, key=opinion.shares.get) if opinion.silence < 0.5 else None) == bot
    assert model.weigh(Situation("a zebra leak")) == model.weigh(Situation("a quince leak"))


def test_numpy_gives_the_logits_that_torch_trained_on():
    torch = pytest.importorskip("torch")
    from orchestrator.predict.paper.cnn_training import Network

    network, texts = Network(words=9, classes=3).eval(), [[1], [3, 0, 8, 2, 2, 5, 7]]
    expected = network([torch.tensor(text) for text in texts]).detach().numpy()
    assert np.allclose([forward(network.layers(), text) for text in texts], expected, atol=1e-6)
