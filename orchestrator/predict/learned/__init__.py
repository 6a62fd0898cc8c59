"""Learning from logs: the trained model, the ensemble and the saved versions."""
