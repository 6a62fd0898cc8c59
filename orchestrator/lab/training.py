"""Trains a model from logs."""

from orchestrator.lab.training_samples import samples_from

__all__ = ["samples_from"]
