"""What the doctor found."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.runtime.errors import OperatorError

Status = Literal["ok", "warning", "fault"]


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Status
    message: str
    """For a warning or a fault, the cause and then the fix."""


@dataclass(slots=True)
class Findings:
    all: list[Finding] = field(default_factory=list)

    def add(self, check: str, status: Status, message: str) -> None:
        self.all.append(Finding(check, status, message))

    def count(self, status: Status) -> int:
        return sum(finding.status == status for finding in self.all)

    @contextmanager
    def checking(self, check: str) -> Iterator[None]:
        """A fault ends this check and no other."""
        try:
            yield
        except OperatorError as error:
            self.add(check, "fault", str(error))

    @contextmanager
    def from_warnings(self, logger: logging.Logger, check: str, status: Status) -> Iterator[None]:
        """The hub makes some checks as it starts, and logs what it finds. Take that in place of the log."""

        def take(record: logging.LogRecord) -> bool:
            if record.levelno >= logging.WARNING:
                self.add(check, status, record.getMessage())
            return False

        logger.addFilter(take)
        try:
            yield
        finally:
            logger.removeFilter(take)
