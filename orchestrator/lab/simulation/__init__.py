"""Simulated people who rehearse with the real hub and its bots."""
