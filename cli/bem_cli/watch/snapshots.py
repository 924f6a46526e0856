"""Pictures for the page. A frame is read from Kafka only when it is asked for, by its event's id."""

import threading
import time
from functools import lru_cache

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from bem.core.arrays import Picture
from bem.media.pictures import decode, measure, within
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas.base import Box

FETCH_TIMEOUT_S = 3
CLOSE_UP = 1.25
CONSUMER_OPTIONS = {
    "auto_offset_reset": "none",  # a deleted frame is an error, not another frame
    "max_partition_fetch_bytes": 1,  # a broker still returns one whole batch
    "fetch_max_wait_ms": 0,
}


class NoPicture(LookupError):
    """The frame is not in Kafka, or not any more."""


class Snapshots:
    def __init__(self, consumer: KafkaConsumer, topic: str, max_pixels: int) -> None:
        self._consumer, self._topic, self._max_pixels = consumer, topic, max_pixels
        self._lock = threading.Lock()
        self._frame = lru_cache(maxsize=16)(self._fetch)

    def jpeg(self, frame_id: str, side: int, box: Box | None = None) -> bytes:
        """The frame, or a close-up of the box, at no more than `side` pixels."""
        image = self._frame(frame_id)
        size = measure(image, self._max_pixels)
        if box is None:
            return encode_jpeg(decode(image, within(size, side)))
        return encode_jpeg(_close_up(decode(image, size), box), max_side=side)

    def _fetch(self, frame_id: str) -> bytes:
        match frame_id.split("/"):
            case [self._topic, partition, offset] if partition.isdecimal() and offset.isdecimal():
                with self._lock:
                    try:
                        return self._read(TopicPartition(self._topic, int(partition)), int(offset))
                    except KafkaError as error:
                        raise NoPicture(frame_id) from error
        raise NoPicture(frame_id)

    def _read(self, partition: TopicPartition, offset: int) -> bytes:
        if offset >= 2**63 or partition.partition not in self._consumer.partitions_for_topic(self._topic):
            raise NoPicture(offset)
        self._consumer.assign([partition])
        self._consumer.seek(partition, offset)
        deadline = time.monotonic() + FETCH_TIMEOUT_S
        while time.monotonic() < deadline:
            for record in self._consumer.poll(timeout_ms=200, max_records=1).get(partition, []):
                if record.offset != offset or not record.value:
                    raise NoPicture(offset)
                return bytes(record.value)
        raise NoPicture(offset)


def _close_up(picture: Picture, box: Box) -> Picture:
    """A square around the box, in which all but the box is dimmed."""
    height, width = picture.shape[:2]
    x1, y1, x2, y2 = (
        round(min(max(at, 0), limit)) for at, limit in zip(box, (width, height) * 2, strict=True)
    )
    span = round(CLOSE_UP * max(x2 - x1, y2 - y1, 16))
    left = max(min((x1 + x2 - span) // 2, width - span), 0)
    top = max(min((y1 + y2 - span) // 2, height - span), 0)
    square = picture[top : top + span, left : left + span] // 2
    square[y1 - top : y2 - top, x1 - left : x2 - left] = picture[y1:y2, x1:x2]
    return square
