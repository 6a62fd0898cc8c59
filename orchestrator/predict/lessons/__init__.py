"""Learns from corrections and from what people do, at once and for similar messages."""
