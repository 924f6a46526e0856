"""What a receiver has yet to take, and when to try what. It does no I/O, and reads no clock.

A failure seldom says whether the receiver or the message is at fault. So a message that keeps failing lets
later ones go first, and is given up only if it still fails each time that they have been taken.
"""

from dataclasses import dataclass

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 30
TRIES = 3
"""After so many failures a message lets later ones go first."""
STRIKES = 5
"""It is given up once it has failed so often with another message taken in between."""


@dataclass(eq=False)
class Pending[T]:
    item: T
    failures: int = 0
    strikes: int = 0
    passed: bool = False
    """Another message was taken since this one last failed."""

    @property
    def stands_aside(self) -> bool:
        return self.failures >= TRIES and not self.passed


class Outbox[T]:
    """Messages are `spacing_s` apart. With `digests`, all that waited meanwhile goes as one."""

    def __init__(self, spacing_s: float, digests: bool) -> None:
        self.waiting: list[Pending[T]] = []
        self._spacing_s, self._digests = spacing_s, digests
        self._not_before = self._failed_at = float("-inf")
        self._failures_in_a_row = 0

    def add(self, item: T) -> None:
        self.waiting.append(Pending(item))

    def next(self) -> tuple[list[Pending[T]], float]:
        """What to send next as one message, and the time from which it may go."""
        if not self.waiting:
            return [], float("inf")
        ready = [pending for pending in self.waiting if not pending.stands_aside]
        ready = ready or [min(self.waiting, key=lambda pending: pending.failures)]
        first = ready[0]
        together = self._digests and not first.strikes
        # One bad message must not delay a new one, but many that fail mean a receiver that is down.
        failures = self._failures_in_a_row
        if not first.failures and (aside := sum(pending.stands_aside for pending in self.waiting)):
            failures = min(failures, aside - 1)
        pause_s = min(FIRST_RETRY_S * 2 ** min(failures - 1, 16), LAST_RETRY_S) if failures else 0
        batch = [pending for pending in ready if not pending.strikes] if together else [first]
        return batch, max(self._not_before, self._failed_at + pause_s)

    def taken(self, batch: list[Pending[T]], now: float) -> None:
        self.drop(batch, now)
        for pending in self.waiting:
            pending.passed = pending.failures > 0

    def drop(self, batch: list[Pending[T]], now: float) -> None:
        """The receiver has answered for good."""
        self._remove(batch)
        self._not_before, self._failures_in_a_row = now + self._spacing_s, 0

    def unreachable(self, now: float, wait_s: float = 0) -> None:
        """No message is to blame, so their order stays."""
        self._failed_at, self._not_before = now, now + wait_s
        self._failures_in_a_row += 1

    def failed(self, batch: list[Pending[T]], now: float) -> list[Pending[T]]:
        """Returns those that are given up."""
        if not batch[0].passed:
            self.unreachable(now)
        for pending in batch:
            pending.failures += 1
            pending.strikes += pending.passed
            pending.passed = False
        self._remove(hopeless := [pending for pending in batch if pending.strikes >= STRIKES])
        return hopeless

    def _remove(self, batch: list[Pending[T]]) -> None:
        gone = set(batch)
        self.waiting = [pending for pending in self.waiting if pending not in gone]
