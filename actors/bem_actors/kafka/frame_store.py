"""Fetches a frame's picture from Kafka by its event's id."""

import re
import threading
import time
from typing import cast

from kafka import TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from bem.errors import UnreadableFrame
from bem_actors.kafka import clients
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.kafka.frames import InputRecord, read_frame
from bem_actors.settings import Settings

FETCH_TIMEOUT_S = 3
EVENT_ID = re.compile(r"([^/]+)/([0-9]{1,9})/0*([0-9]{1,18})")
CONSUMER = {
    "auto_offset_reset": "none",  # a deleted frame is an error, not another frame
    "max_partition_fetch_bytes": 1,  # a broker still returns one whole batch
    "fetch_max_wait_ms": 0,
}


class NoPicture(LookupError):
    """The frame is not in Kafka, or not any more."""


class FrameStore:
    """For any thread. Close it after use."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._topic = settings, settings.topics.frames
        self._consumer = clients.consumer(settings, **CONSUMER)
        self._lock = threading.Lock()

    def picture(self, frame_id: str) -> bytes:
        """The JPEG or PNG file. Raises NoPicture, or KafkaUnavailable if a later try may succeed."""
        match = EVENT_ID.fullmatch(frame_id)
        if not match or match[1] != self._topic:
            raise NoPicture(frame_id)
        try:
            with self._lock:
                record = self._read(TopicPartition(self._topic, int(match[2])), int(match[3]))
            image = record and read_frame(record, self._settings).image
        except (OffsetOutOfRangeError, UnreadableFrame) as error:
            raise NoPicture(frame_id) from error
        except KafkaError as error:
            if error.retriable:
                raise self._unavailable() from error
            raise NoPicture(frame_id) from error
        if not image:
            raise NoPicture(frame_id)
        return cast(bytes, image)

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)

    def _read(self, place: TopicPartition, offset: int) -> InputRecord | None:
        if place.partition not in (self._consumer.partitions_for_topic(self._topic) or ()):
            return None
        self._consumer.assign([place])
        self._consumer.seek(place, offset)
        deadline = time.monotonic() + FETCH_TIMEOUT_S
        while time.monotonic() < deadline:
            for record in self._consumer.poll(timeout_ms=200, max_records=1).get(place, []):
                return InputRecord.of(record) if record.offset == offset else None
        if self._consumer.end_offsets([place], timeout_ms=1000)[place] <= offset:
            return None
        raise self._unavailable()

    def _unavailable(self) -> KafkaUnavailable:
        return KafkaUnavailable(f"Kafka at {self._settings.bootstrap} does not give frames at present.")
