"""Sends frames with a bound on what is in flight, and reads the result of every send."""

import logging
from collections import deque
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError

from bem.errors import BemError

log = logging.getLogger(__name__)

MAX_BYTES_IN_FLIGHT = 8 << 20
WARN_AFTER_S = 10
LINGER = {"linger_ms": 20, "batch_size": 2**19}
"""For a producer of live frames: a request for each would cost more than the frame's bytes do."""


class NotSent(BemError):
    """A frame did not reach Kafka."""


class FrameSender:
    """For one thread. Senders that share a producer do not wait for each other."""

    def __init__(self, producer: KafkaProducer, topic: str, max_bytes: int) -> None:
        self._producer, self._topic, self._max_bytes = producer, topic, max_bytes
        self._pending: deque[tuple[Any, int, int]] = deque()
        self._in_flight = 0
        self.sent = self.delivered = 0

    @property
    def unconfirmed(self) -> int:
        return len(self._pending)

    def send(self, camera_id: str, image: bytes, seq: int, ts_ms: int) -> None:
        """Raises NotSent for this frame or an earlier one. The sender can go on after that."""
        if len(image) > self._max_bytes:
            raise NotSent(
                f"frame {seq} has {len(image):,} bytes, over the limit of {self._max_bytes:,}: "
                "lower --max-side or --quality"
            )
        headers = [("seq", b"%d" % seq), ("ts_ms", b"%d" % ts_ms)]
        try:
            future = self._producer.send(self._topic, image, camera_id.encode(), headers)
        except KafkaError as error:
            raise _not_sent(seq, len(image), error) from error
        self._pending.append((future, seq, len(image)))
        self._in_flight += len(image)
        self.sent += 1
        while self._pending and (self._in_flight > MAX_BYTES_IN_FLIGHT or self._pending[0][0].is_done):
            self._settle_oldest()

    def flush(self) -> None:
        """Waits for every frame in flight. Raises NotSent at the first that failed."""
        while self._pending:
            self._settle_oldest()

    def _settle_oldest(self) -> None:
        future, seq, size = self._pending[0]
        while not future.is_done:
            with suppress(KafkaError):
                future.get(WARN_AFTER_S)
            if not future.is_done:
                log.warning("Kafka does not answer; waiting for it")
        self._pending.popleft()
        self._in_flight -= size
        if future.failed():
            raise _not_sent(seq, size, future.exception)
        self.delivered += 1


def _not_sent(seq: int, size: int, error: KafkaError) -> NotSent:
    if isinstance(error, MessageSizeTooLargeError):
        return NotSent(f"frame {seq} has {size:,} bytes, over the topic's max.message.bytes")
    return NotSent(f"Kafka did not take frame {seq}: {error}")
