"""Relay, ordering, deadlines and the outbox."""
