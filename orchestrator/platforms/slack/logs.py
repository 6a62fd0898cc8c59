"""Keeps tokens out of what Slack's libraries log."""

import logging
import re

_SECRET = re.compile(r"\b(?:xox[a-z]|xapp)-[\w.-]+|(?<=ticket=)[^&\s'\"]+|(?<=://)[^/@\s]+(?=@)")


class _Redact(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = _SECRET.sub("***", record.getMessage()), None
        record.exc_info = None  # a traceback repeats the socket's address, ticket and all
        return True


sdk_log = logging.getLogger("orchestrator.platforms.slack.sdk")
"""Errors only: at lower levels the libraries log whole payloads, from disabled channels too."""
sdk_log.setLevel(logging.ERROR)
sdk_log.addFilter(_Redact())
