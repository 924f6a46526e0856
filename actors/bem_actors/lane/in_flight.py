"""The batches that have left the source and are not committed yet."""

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from bem_actors.lane.batch import LaneBatch


@dataclass(slots=True)
class InFlightBatch:
    """A batch that has left, with Ray's references to what becomes of it."""

    batch: LaneBatch
    detector: str | None = None
    detected: Any = None
    """The detector's metrics."""
    applied: list[Any] = field(default_factory=list)
    """Each memory's metrics."""
    output: list[Any] = field(default_factory=list)
    """Each memory's events and state, which go straight to the sink."""


class InFlightQueue:
    """The source's thread adds batches at one end, and the committer's removes them at the other."""

    def __init__(self) -> None:
        self.next_number = 0
        self.committed = -1
        """The number of the last batch that was committed."""
        self._batches: deque[InFlightBatch] = deque()
        self._changed = threading.Condition()

    def batches(self) -> list[InFlightBatch]:
        with self._changed:
            return list(self._batches)

    def add(self, sent: InFlightBatch) -> None:
        with self._changed:
            if sent.batch.number != self.next_number:
                raise RuntimeError(f"batch {sent.batch.number} came in place of {self.next_number}")
            self._batches.append(sent)
            self.next_number += 1
            self._changed.notify_all()

    def wait_for_room(self, most: int, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: len(self._batches) < most, timeout_s)

    def wait_for_work(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: bool(self._batches), timeout_s)

    def remove(self, count: int) -> None:
        with self._changed:
            for _ in range(count):
                self.committed = self._batches.popleft().batch.number
            self._changed.notify_all()
