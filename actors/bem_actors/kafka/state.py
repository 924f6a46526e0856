"""Cameras' state in the compacted topic.

- `PART/CAMERA` holds one part of a camera's state, on the partition that the camera's frames use.
- `@home/CAMERA` says which partition that is. It lies there and on partition 0.
- `@health/CAMERA` says whether it is online, and how often it sends. It lies with its state.
- `@claim/` holds a partition's `Claim`.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaTimeoutError
from kafka.protocol.consumer import IsolationLevel

from bem_actors.kafka import clients
from bem_actors.kafka.claims import Claim
from bem_actors.kafka.topics import partition_counts
from bem_actors.settings import Settings

HOME = b"@home"
HEALTH = b"@health"
CLAIM = b"@claim"
HOME_PARTITION = 0
SILENCE_LIMIT_S = 40
"""Longer than a dead lane's transaction can stay open."""
COMMIT_WAIT_S = 0.25
"""Long enough for a commit that is under way to finish."""


class Home(NamedTuple):
    partition: int
    since_ms: int
    """The record timestamp of the camera's first frame there."""

    def encode(self) -> bytes:
        return b"%d %d" % self


def state_key(part: bytes, camera_id: str) -> bytes:
    return part + b"/" + camera_id.encode()


class StateReader:
    """Keeps the offset of each key's newest record, and fetches values when they are wanted.

    On the partitions that the reader `owns` it waits for open transactions, since they may hide state that
    has been committed. On others it does not, so a lane that is stuck holds up no other.
    """

    def __init__(self, settings: Settings, owns: Collection[int] = ()) -> None:
        self._settings, self._topic, self._owns = settings, settings.topics.state, owns
        with ExitStack() as stack:
            self._admin = stack.enter_context(closing(clients.admin(settings)))
            consumer = clients.consumer(settings, fetch_max_wait_ms=10, max_partition_fetch_bytes=2**18)
            self._consumer = stack.enter_context(closing(consumer))
            self.close = stack.pop_all().close
        self._offsets: dict[tuple[int, bytes], dict[bytes, int]] = {}
        self._homes: dict[tuple[int, bytes], Home] = {}
        self._healths: defaultdict[int, dict[bytes, bytes]] = defaultdict(dict)
        self._claims: dict[int, Claim | None] = {}
        self._read_to: defaultdict[int, int] = defaultdict(int)
        self._current: set[int] = set()

    def expire(self) -> None:
        """Make the next question take account of what has been written since the last."""
        self._current.clear()

    def partitions(self) -> range:
        return range(partition_counts(self._admin, self._settings).get(self._topic, 0))

    def claim(self, partition: int) -> Claim | None:
        self.catch_up(partition)
        return self._claims.get(partition)

    def home(self, camera_id: str, seen_on: int = HOME_PARTITION) -> Home | None:
        """The copy on `seen_on` tells of a move there that an open transaction hides on partition 0."""
        homes = []
        for partition in (HOME_PARTITION, seen_on):
            self.catch_up(partition)
            homes.append(self._homes.get((partition, camera_id.encode())))
        return max(filter(None, homes), key=lambda home: home.since_ms, default=None)

    def healths(self, partition: int) -> Mapping[bytes, bytes]:
        """By camera id."""
        self.catch_up(partition)
        return self._healths[partition]

    def chunks(self, partition: int, camera_id: str) -> dict[str, bytes]:
        self.catch_up(partition)
        chunks = {}
        for name, offset in self._offsets.get((partition, camera_id.encode()), {}).items():
            found = [record.value for record in self._read(partition, offset, offset + 1)]
            if not found:  # its owner has written a newer one, and compaction has removed this one
                self.expire()
                return self.chunks(partition, camera_id)
            chunks[name.decode(errors="replace")] = found[0]
        return chunks

    def catch_up(self, partition: int) -> None:
        if partition in self._current:
            return
        end = self._stable_end(partition)
        for record in self._read(partition, self._read_to[partition], end):
            self._index(partition, record)
        self._read_to[partition] = end
        self._current.add(partition)

    def _index(self, partition: int, record: Any) -> None:
        name, _, camera = (record.key or b"").partition(b"/")
        if name == CLAIM:
            self._claims[partition] = Claim.parse(record.value)
        elif name == HOME:
            self._homes.pop((partition, camera), None)
            if match := re.fullmatch(rb"(\d{1,9}) (-?\d{1,19})", record.value or b""):
                self._homes[partition, camera] = Home(int(match[1]), int(match[2]))
        elif name == HEALTH and record.value is not None:
            self._healths[partition][camera] = record.value
        elif name == HEALTH:
            self._healths[partition].pop(camera, None)
        elif record.value is not None:
            self._offsets.setdefault((partition, camera), {})[name] = record.offset
        elif offsets := self._offsets.get((partition, camera)):
            offsets.pop(name, None)
            if not offsets:
                del self._offsets[partition, camera]

    def _stable_end(self, partition: int) -> int:
        """The offset before which no transaction is open."""
        place, owned = TopicPartition(self._topic, partition), partition in self._owns

        def end(isolation: IsolationLevel) -> int:
            return int(
                self._admin.list_partition_offsets({place: OffsetSpec.LATEST}, isolation)[place].offset
            )

        written = end(IsolationLevel.READ_UNCOMMITTED)
        deadline = time.monotonic() + (SILENCE_LIMIT_S if owned else COMMIT_WAIT_S)
        while (stable := end(IsolationLevel.READ_COMMITTED)) < written and time.monotonic() < deadline:
            time.sleep(0.005)
        if owned and stable < written:
            raise KafkaTimeoutError(f"a transaction hangs on {self._topic}/{partition} at offset {stable}")
        return stable

    def _read(self, partition: int, start: int, end: int) -> Iterator[Any]:
        if start >= end:
            return
        place = TopicPartition(self._topic, partition)
        self._consumer.assign([place])
        self._consumer.seek(place, start)
        position, moved_at = start, time.monotonic()
        while position < end:
            records = self._consumer.poll(20, max_records=min(end - position, 5000)).get(place, [])
            yield from (record for record in records if record.offset < end)
            if (now_at := self._consumer.position(place, timeout_ms=1000) or 0) > position:
                position, moved_at = now_at, time.monotonic()
            elif time.monotonic() - moved_at > SILENCE_LIMIT_S:
                raise KafkaTimeoutError(f"{self._topic}/{partition} does not get past offset {position}")
