"""Offline work on logs: replay, evaluation, training, simulation, import and export."""
