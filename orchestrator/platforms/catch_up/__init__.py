"""Reads what a platform did not deliver, or the hub had no room for. A platform supplies its `History`."""
