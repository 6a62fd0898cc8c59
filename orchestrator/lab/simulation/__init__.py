"""Simulated people who talk to the real hub and its bots."""
