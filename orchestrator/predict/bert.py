"""Runs a BERT sentence encoder from its safetensors file, for one that comes with no ONNX export."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf, softmax

Matrix = NDArray[np.float32]


class Bert:
    def __init__(self, weights: Path, config: Path) -> None:
        settings = json.loads(config.read_text(encoding="utf-8"))
        if (settings["model_type"], settings["hidden_act"]) != ("bert", "gelu"):
            raise ValueError("only BERT models are read from safetensors, and others need an ONNX file")
        self._layers, self._heads = settings["num_hidden_layers"], settings["num_attention_heads"]
        self._epsilon = settings["layer_norm_eps"]
        self._arrays: dict[str, Matrix] = {
            name.removeprefix("bert."): array.astype(np.float32, copy=False)
            for name, array in load_file(weights).items()
        }

    def __call__(self, ids: Sequence[int]) -> Matrix:
        """Each token's vector in context."""
        words, positions, types = (
            self._arrays[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        tokens = self._normalised("embeddings", words[list(ids)] + positions[: len(ids)] + types[0])
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            tokens = self._added(f"{layer}.attention.output", self._attended(layer, tokens), tokens)
            inner = self._linear(f"{layer}.intermediate.dense", tokens)
            tokens = self._added(f"{layer}.output", inner * (1 + erf(inner / math.sqrt(2))) / 2, tokens)
        return tokens

    def _attended(self, layer: str, tokens: Matrix) -> Matrix:
        projected = (self._linear(f"{layer}.attention.self.{n}", tokens) for n in ("query", "key", "value"))
        query, key, value = (each.reshape(len(tokens), self._heads, -1).swapaxes(0, 1) for each in projected)
        attention = softmax(query @ key.mT / math.sqrt(key.shape[-1]), axis=-1)
        attended: Matrix = (attention @ value).swapaxes(0, 1).reshape(tokens.shape)
        return attended

    def _added(self, name: str, change: Matrix, tokens: Matrix) -> Matrix:
        return self._normalised(name, tokens + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, rows: Matrix) -> Matrix:
        return rows @ self._arrays[f"{name}.weight"].T + self._arrays[f"{name}.bias"]

    def _normalised(self, name: str, rows: Matrix) -> Matrix:
        centred = rows - rows.mean(axis=1, keepdims=True)
        scaled: Matrix = centred / np.sqrt(rows.var(axis=1, keepdims=True) + self._epsilon)
        return scaled * self._arrays[f"{name}.LayerNorm.weight"] + self._arrays[f"{name}.LayerNorm.bias"]
