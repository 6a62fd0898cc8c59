"""The hub between a channel and its bots."""
