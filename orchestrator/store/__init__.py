"""The log and all durable state, in SQL."""
