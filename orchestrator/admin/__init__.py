"""The /floor commands."""
