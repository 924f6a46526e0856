"""Whether Kafka answers, and how long frames have been waiting in it. Neither is a camera's fault.

Ages come from when the frames topic was seen to grow, so they need no camera's clock to be right.
"""

import threading
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Mapping

SAMPLES = 3600


def _place(frame_id: str) -> tuple[int, int] | None:
    match frame_id.split("/"):
        case [_, partition, offset] if partition.isdecimal() and offset.isdecimal():
            return int(partition), int(offset)
    return None


class Intake:
    """Times are seconds since 1970. For any thread."""

    def __init__(self, patience_s: float, now: float) -> None:
        self._patience_s = patience_s
        self._answered_at = self.began_at = now
        self.recovered_at = 0.0
        self._ends: defaultdict[int, deque[tuple[int, float]]] = defaultdict(lambda: deque(maxlen=SAMPLES))
        self._served: dict[int, int] = {}
        self._lock = threading.Lock()

    def note_ends(self, ends: Mapping[int, int], now: float) -> None:
        """Kafka has answered with the end offset of each partition of frames."""
        if self.outage_s(now):
            self.recovered_at = now
        self._answered_at = now
        with self._lock:
            for partition, end in ends.items():
                samples = self._ends[partition]
                if samples and end < samples[-1][0]:  # the topic was made again
                    samples.clear()
                    self._served.pop(partition, None)
                if not samples or end > samples[-1][0]:
                    samples.append((end, now))

    def note_outcome(self, frame_id: str, at: float) -> None:
        """Outcomes from before the start do not count, since later ones may have been passed over."""
        if at >= self.began_at and (place := _place(frame_id)):
            with self._lock:
                self._served[place[0]] = max(place[1] + 1, self._served.get(place[0], 0))

    def outage_s(self, now: float) -> float:
        """0 while Kafka answers."""
        return silence if (silence := now - self._answered_at) > self._patience_s else 0

    def waiting_s(self, frame_id: str | None, now: float) -> float:
        """At least how long the next frame of this frame's partition has been waiting for the service."""
        place = _place(frame_id or "")
        return self._waiting_s(place[0], now) if place else 0

    def longest_waiting_s(self, now: float) -> float:
        return max((self._waiting_s(partition, now) for partition in list(self._ends)), default=0)

    def _waiting_s(self, partition: int, now: float) -> float:
        with self._lock:
            if not (samples := self._ends.get(partition)):
                return 0
            served = self._served.get(partition, samples[0][0])
            # One more, since the last offset may be the marker of a producer's transaction.
            index = bisect_right(samples, served + 1, key=lambda sample: sample[0])
            return now - samples[index][1] if index < len(samples) else 0
