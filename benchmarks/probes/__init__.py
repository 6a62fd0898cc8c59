"""Training and measuring the probe recogniser."""
