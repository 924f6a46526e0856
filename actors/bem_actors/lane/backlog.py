"""Records that have been fetched and not yet batched."""

from collections import OrderedDict, defaultdict, deque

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
