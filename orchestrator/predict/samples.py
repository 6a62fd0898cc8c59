"""What a model learns from."""

from dataclasses import dataclass

from orchestrator.turns.prediction import Situation


@dataclass(frozen=True, slots=True)
class Sample:
    situation: Situation
    """Its `wanted` is always false, since it would give the label away."""
    bot: str | None
    """Who was right to answer, or None for silence."""
    conversation: str
    """Samples that share it are held back together."""
    addressed: bool = False
    """It named a bot or a colleague, so it is no evidence of how often other messages want a bot."""
    exceptional: bool = False
    """Most messages around it went unconfirmed. People name or correct a bot where the usual course of a
    dialogue fails them, so its words are evidence and its place in the dialogue is not."""
