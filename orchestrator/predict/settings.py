"""The [predictor] table of the config."""

from pydantic import Field

from orchestrator.runtime.section import Section

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENCODER_FILE = "onnx/model_quantized.onnx"


class PredictorSettings(Section):
    encoder: str = DEFAULT_ENCODER
    """A model's name on Hugging Face, or a local folder."""
    encoder_file: str = DEFAULT_ENCODER_FILE
    """The ONNX file within it, beside which it needs `tokenizer.json`."""
    min_confidence: float = Field(default=0.5, gt=0, le=1)
    """How likely it must be that some bot is wanted. Higher means fewer interruptions and more misses."""
    tie_margin: float = Field(default=0.1, ge=0, le=1)
    """Two bots whose probabilities are closer than this are tied, and the fallback bot gets the turn."""
    min_runner_up: float = Field(default=0.1, gt=0, le=1)
    """How likely a second bot must be to be asked when the first declines."""
    split_requests: bool = True
    """Look for a second request, to another bot, in the same message."""
