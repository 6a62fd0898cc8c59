"""Turns text into unit vectors with a small sentence encoder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import local
from typing import Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from orchestrator.predict.settings import DEFAULT_ENCODER, DEFAULT_ENCODER_FILE
from orchestrator.predict.static_vectors import FINGERPRINT_TEXT, StaticVectors
from orchestrator.predict.text_cache import TextCache
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.offloading import offload

Vector = NDArray[np.float32]

MAX_CHARACTERS = 2000

_TOKENIZER_FILE = "tokenizer.json"
_MAX_TOKENS = 128
_CACHED_TEXTS = 8192
_CACHED_READINGS = 32
_CACHED_FORMS = 2048
_CACHED_ESTIMATES = 2048


@dataclass(frozen=True, slots=True)
class Reading:
    """One pass over a text: each token's id, and its vector in context."""

    ids: tuple[int, ...]
    tokens: Vector

    def total(self, start: int = 0) -> Vector:
        """Of the tokens from this one on. Unlike `sum`, a product with ones keeps the GIL."""
        return np.ones(len(self.ids) - start, np.float32) @ self.tokens[start:]


class Encoder:
    """Texts are encoded one at a time: a quantised model's output would otherwise depend on the batch."""

    def __init__(self, name: str, model: Path, tokenizer: Path, threads: int = 1) -> None:
        self.name = name
        self.run = _bert(name, model) if model.suffix == ".safetensors" else _onnx(model, threads)
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._truncation = Truncation(max_length=_MAX_TOKENS)
        self._this_thread = local()
        self._static = StaticVectors.load()
        self.token_ids = TextCache(self._token_ids, characters=MAX_CHARACTERS, size=_CACHED_READINGS)
        self.encode = TextCache(self._encode, characters=MAX_CHARACTERS, size=_CACHED_TEXTS)
        self.read = TextCache(self._read, characters=MAX_CHARACTERS, size=_CACHED_READINGS)
        self.form = TextCache(self._form, characters=MAX_CHARACTERS, size=_CACHED_FORMS)
        self.estimate = TextCache(self._estimate, characters=MAX_CHARACTERS, size=_CACHED_ESTIMATES)

    @classmethod
    def load(cls, name: str = DEFAULT_ENCODER, file: str = DEFAULT_ENCODER_FILE, *, threads: int = 1) -> Self:
        """Load from a local folder, or by name from Hugging Face, which is asked only the first time."""
        model, tokenizer = _locate(name, file), _locate(name, _TOKENIZER_FILE)
        try:
            return cls(name, model, tokenizer, threads)
        except OperatorError:
            raise
        except Exception as error:  # the libraries raise bare exceptions for a damaged file
            raise OperatorError(
                f"The encoder {name} could not be read ({error}). Replace {model} and {tokenizer}."
            ) from error

    @cached_property
    def is_default(self) -> bool:
        """Whether the shipped weights were fitted to it."""
        return self._static.fit(self.encode(FINGERPRINT_TEXT))

    def encode_all(self, texts: Sequence[str]) -> Vector:
        return np.array([self.encode(text) for text in texts])

    def closing(self, text: str) -> Vector:
        """The vector of the token that closes the text."""
        if recall := getattr(self._this_thread, "recall", None):
            return np.array(recall(text[:MAX_CHARACTERS], self._both)[1])
        closing: Vector = self.read(text).tokens[-1]
        return closing

    @contextmanager
    def recalling(self, recall: Callable[[str, Callable[[str], Vector]], Vector]) -> Iterator[None]:
        """In this thread `recall` is asked for a text's two vectors, and given the way to work them out."""
        self._this_thread.recall = recall
        try:
            yield
        finally:
            self._this_thread.recall = None

    def _token_ids(self, text: str) -> tuple[int, ...]:
        encoding = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        return tuple(encoding.ids)

    def _read(self, text: str) -> Reading:
        ids = self.token_ids(text)
        return Reading(ids, offload(lambda: self.run(ids)))

    def _encode(self, text: str) -> Vector:
        recall = getattr(self._this_thread, "recall", None)
        vector = np.array(recall(text, self._both)[0]) if recall else self._whole(text)
        vector.flags.writeable = False
        return vector

    def _estimate(self, text: str) -> Vector:
        """Roughly the text's vector, which for the default encoder takes no pass."""
        return self._static.estimate(self.token_ids(text)) if self.is_default else self.encode(text)

    def _whole(self, text: str) -> Vector:
        vector = self.read(text).total()
        vector /= np.sqrt(vector @ vector)
        return vector

    def _both(self, text: str) -> Vector:
        return np.array([self._whole(text), self.read(text).tokens[-1]])

    def _form(self, text: str) -> Vector:
        """The vector of the token that closes every text, less the text's own. It has little subject."""
        whole, closing = self.encode(text), self.closing(text)
        rest = closing - (closing @ whole) * whole
        return np.asarray(rest / np.sqrt(rest @ rest + np.float32(1e-12)), np.float32)


def _onnx(model: Path, threads: int) -> Callable[[Sequence[int]], Vector]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = [entry.name for entry in session.get_inputs()]

    def run(ids: Sequence[int]) -> Vector:
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        tokens: Vector = session.run(None, {name: feed[name] for name in inputs})[0][0]
        return tokens

    return run


def _bert(name: str, model: Path) -> Callable[[Sequence[int]], Vector]:
    from orchestrator.predict.bert import Bert  # SciPy is slow to import

    return Bert(model, _locate(name, "config.json"))


def _locate(name: str, file: str) -> Path:
    if Path(name).is_dir():
        if not (path := Path(name, file)).is_file():
            raise OperatorError(f"The encoder folder has no {path}. Add it, or set `encoder_file`.")
        return path

    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(name, file))
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own
        raise OperatorError(
            f"The sentence encoder {name} could not be downloaded ({type(error).__name__}). "
            f"Check its name, file and the connection, or copy {_TOKENIZER_FILE} and the model from "
            f"https://huggingface.co/{name} into a folder, keeping their paths ({DEFAULT_ENCODER_FILE} "
            'by default), and set `encoder = "that/folder"` under [predictor] in the config.'
        ) from error
