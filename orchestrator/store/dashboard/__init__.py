"""Reads the log for the dashboard, with a module for each page. No query's cost grows with the log."""
