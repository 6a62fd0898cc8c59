"""The commands themselves, grouped by who may use them and what for."""
