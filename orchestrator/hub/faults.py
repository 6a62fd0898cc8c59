"""Describes an exception for the process log, which erasure cannot reach."""

import traceback


def fault(error: BaseException) -> str:
    """Its type and where it was raised. Its message is left out, since it may quote what someone wrote."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()
