"""Learning a model from logs, and deciding whether to use it."""
