"""Faults that the operator can fix. The command line shows them without a traceback."""

import traceback


class OperatorError(Exception):
    """The message names the cause and the fix, and never holds a secret."""


class Unreachable(OperatorError):
    """A service did not answer, so trying again may be all the fix that is needed."""


class LocksLost(Exception):
    """The session that held a worker's locks has ended, and its partitions may be another's by now."""


def without_message(error: BaseException) -> str:
    """Its type and frames, for the process log, which erasure cannot reach. The message may quote someone."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()
