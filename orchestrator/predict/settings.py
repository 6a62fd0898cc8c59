"""The [predictor] table of the config."""

from orchestrator.section import Section

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENCODER_FILE = "onnx/model_quantized.onnx"


class PredictorSettings(Section):
    encoder: str = DEFAULT_ENCODER
    """A model's name on Hugging Face, or a local folder."""
    encoder_file: str = DEFAULT_ENCODER_FILE
