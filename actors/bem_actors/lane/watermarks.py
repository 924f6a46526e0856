"""The time up to which a lane has read each partition. Silence is measured in it, so lag is no silence.

A thread asks Kafka where each partition ends, about once a second. When the lane has read as far as one
answer, it has had every frame that came before that answer. No producer's clock takes part. Time counts only
while Kafka answers, so an outage is no silence either.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

LONGEST_STEP_S = 3
"""If answers come further apart, Kafka or this process was away in between."""
MOST_SAMPLES = 86_400


class Watermarks:
    def __init__(self, partitions: Iterable[int]) -> None:
        self.read_until = dict.fromkeys(partitions, 0.0)
        """By partition, in seconds of this epoch."""
        self._ends: dict[int, deque[tuple[float, int]]] = {
            partition: deque(maxlen=MOST_SAMPLES) for partition in self.read_until
        }
        self._now = 0.0

    def add(self, elapsed_s: float, ends: dict[int, int]) -> None:
        """May be called from another thread."""
        self._now += min(elapsed_s, LONGEST_STEP_S)
        for partition, end in ends.items():
            self._ends[partition].append((self._now, end))

    def reach(self, partition: int, offset: int) -> float:
        """All before this offset has been read. Returns about when the record at it came."""
        ends = self._ends[partition]
        while ends and ends[0][1] <= offset:
            self.read_until[partition] = ends.popleft()[0]
        return ends[0][0] if ends else self.read_until[partition]


class EndSampler(threading.Thread):
    """Has a thread of its own, since a partition without a leader keeps the question waiting."""

    def __init__(
        self, watermarks: Watermarks, ends: Callable[[], dict[int, int] | None], interval_s: float
    ) -> None:
        super().__init__(name="end sampler", daemon=True)
        self._watermarks, self._ends, self._interval_s = watermarks, ends, interval_s
        self.stopping = threading.Event()

    def run(self) -> None:
        before = time.monotonic()
        while not self.stopping.wait(self._interval_s):
            asked = time.monotonic()
            if (ends := self._ends()) is not None:
                self._watermarks.add(asked - before, ends)
            before = time.monotonic() if ends is None else asked
