"""An encoder read from safetensors."""

import pytest

from orchestrator.predict.encoder import Encoder


@pytest.fixture(scope="module")
def original():
    """What the default encoder was exported from. It is downloaded before the test loses the network."""
    return Encoder.load("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")


@pytest.mark.parametrize("text", ["", "my vpn keeps dropping", "Could you book a table for two at eight?"])
def test_it_agrees_with_the_onnx_export(encoder, original, text):
    assert original.encode(text) @ encoder.encode(text) > 0.97
