"""Records that have been fetched and not yet batched."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable

from bem_actors.kafka.frames import InputRecord

Place = tuple[str, int]
RECORD_BYTES = 2048
"""What a record counts for beside its value, so that a flood of tiny ones is bounded too."""


class Backlog:
    """Partitions take turns, so a flood on one delays no other."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._queues: OrderedDict[Place, deque[InputRecord]] = OrderedDict()
        self._bytes: defaultdict[Place, int] = defaultdict(int)

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def add(self, record: InputRecord) -> None:
        place = record.topic, record.partition
        self._queues.setdefault(place, deque()).append(record)
        self._bytes[place] += len(record.value) + RECORD_BYTES

    def first(self, place: Place) -> InputRecord | None:
        return self._queues[place][0] if place in self._queues else None

    def peek(self) -> InputRecord | None:
        return next((queue[0] for queue in self._queues.values()), None)

    def take(self) -> InputRecord:
        place, queue = self._queues.popitem(last=False)
        record = queue.popleft()
        self._bytes[place] -= len(record.value) + RECORD_BYTES
        if queue:
            self._queues[place] = queue
        return record

    def full(self) -> set[Place]:
        """The partitions that hold more than their share, and should not be fetched for now."""
        return {place for place in self._queues if self._bytes[place] * len(self._queues) >= self._max_bytes}


class MergedBacklog(Backlog):
    """For a producer that spreads a camera over partitions: frames leave in the order of their times."""

    def __init__(self, max_bytes: int, topic: str, tie_break: Callable[[InputRecord], int]) -> None:
        super().__init__(max_bytes)
        self._topic, self._tie_break = topic, tie_break
        self._tie_breaks: dict[Place, int] = {}
        self.awaited: set[Place] = set()
        """Partitions that hold frames which have not been fetched. Those may be the oldest."""

    def peek(self) -> InputRecord | None:
        place = self._next_place()
        return place and self._queues[place][0]

    def take(self) -> InputRecord:
        if place := self._next_place():
            self._queues.move_to_end(place, last=False)
            self._tie_breaks.pop(place, None)
        return super().take()

    def _next_place(self) -> Place | None:
        if command := next((place for place in self._queues if place[0] != self._topic), None):
            return command
        if not self._queues or not self.awaited <= self._queues.keys():
            return None
        oldest = min(queue[0].timestamp_ms for queue in self._queues.values())
        tied = [place for place, queue in self._queues.items() if queue[0].timestamp_ms == oldest]
        if len(tied) == 1:
            return tied[0]
        for place in set(tied) - self._tie_breaks.keys():
            self._tie_breaks[place] = self._tie_break(self._queues[place][0])
        return min(tied, key=self._tie_breaks.__getitem__)
