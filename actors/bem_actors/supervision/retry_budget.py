"""Limits how often something is retried."""

import time

from bem.errors import BemError

RESET_AFTER_S = 120


class RetryBudget:
    """Failures that come in a row, with no work done between them, are a fault that retrying cannot fix."""

    def __init__(self, what: str, tries: int) -> None:
        self._what, self._tries = what, tries
        self._failures = 0
        self._failed_at = 0.0

    def failed(self, why: str, progressed: bool) -> None:
        now = time.monotonic()
        fresh = progressed or now - self._failed_at > RESET_AFTER_S
        self._failures, self._failed_at = 1 if fresh else self._failures + 1, now
        if self._failures >= self._tries:
            raise BemError(f"{self._what} failed {self._failures} times in a row: {why}")
