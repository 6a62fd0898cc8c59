"""Faults that the operator can fix. The command line shows them without a traceback."""


class OperatorError(Exception):
    """The message names the cause and the fix, and never holds a secret."""
