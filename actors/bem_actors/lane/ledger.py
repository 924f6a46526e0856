"""The batches in flight, and which of them may be committed."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bem_actors.lane.batch import Batch, Offsets


@dataclass(slots=True)
class Flight:
    """A batch that has left, with Ray's references to what becomes of it."""

    batch: Batch
    detector: str | None = None
    detected: Any = None
    """The detector's tally."""
    applied: list[Any] = field(default_factory=list)
    """Each memory's tally."""
    outgoing: list[Any] = field(default_factory=list)
    """Each memory's messages and state, which go straight to the sink."""


class Ledger:
    """One thread adds batches and another commits them: whole, consecutive, and oldest first."""

    def __init__(self) -> None:
        self.next_number = 0
        self.committed = -1
        self._flights: deque[Flight] = deque()
        self._changed = threading.Condition()

    def flights(self) -> list[Flight]:
        with self._changed:
            return list(self._flights)

    def add(self, flight: Flight) -> None:
        with self._changed:
            if flight.batch.number != self.next_number:
                raise RuntimeError(f"batch {flight.batch.number} came in place of {self.next_number}")
            self._flights.append(flight)
            self.next_number += 1
            self._changed.notify_all()

    def wait_for_credit(self, credits: int, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: len(self._flights) < credits, timeout_s)

    def wait_for_work(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: bool(self._flights), timeout_s)

    def due(self, finished: Callable[[Flight], bool]) -> tuple[list[Flight], Offsets]:
        """The batches up to the first that is unfinished, and the offsets that they reach."""
        due: list[Flight] = []
        offsets: Offsets = {}
        for flight in self.flights():
            if not finished(flight):
                break
            due.append(flight)
            offsets |= flight.batch.offsets
        return due, offsets

    def settle(self, count: int) -> None:
        with self._changed:
            for _ in range(count):
                self.committed = self._flights.popleft().batch.number
            self._changed.notify_all()
