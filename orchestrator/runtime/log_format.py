"""The process log: readable on a terminal, and a JSON object a line for anything that collects it."""

import json
import logging
import sys
from datetime import UTC, datetime


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def log_as_a_service() -> None:
    logging.getLogger("orchestrator").setLevel(logging.INFO)
    if not sys.stderr.isatty():
        for handler in logging.getLogger().handlers:
            handler.setFormatter(_JsonLines())
