"""Offline work on logs: replay and evaluation."""
