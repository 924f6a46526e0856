"""Cameras' state in the compacted topic.

The key `PART/CAMERA` holds one part of a camera's state, on the partition that the camera's frames use.
The key `@home/CAMERA`, always on partition 0, says which partition that is.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaTimeoutError

from bem_actors.kafka import clients
from bem_actors.settings import Settings

HOME = b"@home"
HOME_PARTITION = 0
SILENCE_LIMIT_S = 40
"""Longer than a dead lane's transaction can stay open."""


class Home(NamedTuple):
    partition: int
    since_ms: int
    """The record timestamp of the camera's first frame there."""

    def encode(self) -> bytes:
        return b"%d %d" % self


def state_key(part: bytes, camera_id: str) -> bytes:
    return part + b"/" + camera_id.encode()


class StateReader:
    """Keeps the offset of each key's newest record, and fetches values when they are wanted."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.topics.state
        with ExitStack() as stack:
            self._admin = stack.enter_context(closing(clients.admin(settings)))
            consumer = clients.consumer(settings, fetch_max_wait_ms=10, max_partition_fetch_bytes=2**18)
            self._consumer = stack.enter_context(closing(consumer))
            self.close = stack.pop_all().close
        self._offsets: defaultdict[tuple[int, bytes], dict[bytes, int]] = defaultdict(dict)
        self._homes: dict[bytes, Home] = {}
        self._read_to: defaultdict[int, int] = defaultdict(int)
        self._current: set[int] = set()

    def expire(self) -> None:
        """Make the next question take account of what has been written since the last."""
        self._current.clear()

    def home(self, camera_id: str) -> Home | None:
        self.catch_up(HOME_PARTITION)
        return self._homes.get(camera_id.encode())

    def parts(self, partition: int, camera_id: str) -> dict[str, bytes]:
        self.catch_up(partition)
        parts = {}
        for part, offset in self._offsets.get((partition, camera_id.encode()), {}).items():
            found = [record.value for record in self._read(partition, offset, offset + 1)]
            if not found:  # its owner has written a newer one, and compaction has removed this one
                self.expire()
                return self.parts(partition, camera_id)
            parts[part.decode(errors="replace")] = found[0]
        return parts

    def catch_up(self, partition: int) -> None:
        """Reads to the high watermark, so a transaction that is still open is waited for."""
        if partition in self._current:
            return
        place = TopicPartition(self._topic, partition)
        end = self._admin.list_partition_offsets({place: OffsetSpec.LATEST})[place].offset
        for record in self._read(partition, self._read_to[partition], end):
            part, _, camera = (record.key or b"").partition(b"/")
            if part == HOME:
                self._homes.pop(camera, None)
                if match := re.fullmatch(rb"(\d{1,9}) (-?\d{1,19})", record.value or b""):
                    self._homes[camera] = Home(int(match[1]), int(match[2]))
            elif record.value is None:
                self._offsets[partition, camera].pop(part, None)
            else:
                self._offsets[partition, camera][part] = record.offset
        self._read_to[partition] = end
        self._current.add(partition)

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
