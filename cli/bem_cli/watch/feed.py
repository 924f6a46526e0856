"""Reads the service's topics on a thread, and hands each message on."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, Self

from kafka.errors import KafkaError
from pydantic import TypeAdapter, ValidationError

from bem_actors.kafka import clients
from bem_actors.settings import Settings
from bem_schemas import DeadLetter, FrameEvent, ObjectsMessage

log = logging.getLogger(__name__)

Listener = Callable[[object, float], None]
"""Takes a message, and the time at which it came."""


class Feed(threading.Thread):
    """Begins `backlog` records before the end of each partition, so that a new page is not blank."""

    def __init__(self, settings: Settings, listener: Listener, backlog: int) -> None:
        super().__init__(daemon=True)
        topics = settings.topics
        self._parsers: dict[str, TypeAdapter[Any]] = {
            topics.detections: TypeAdapter(FrameEvent),
            topics.objects: TypeAdapter(ObjectsMessage),
            topics.dead_letters: TypeAdapter(DeadLetter),
        }
        self._listener = listener
        self._reader = clients.reader(settings, list(self._parsers), from_start=True)
        self._ends = self._reader.end_offsets(list(self._reader.assignment()))
        for partition, first in self._reader.beginning_offsets(list(self._ends)).items():
            self._reader.seek(partition, max(first, self._ends[partition] - backlog))
        self._stopping = threading.Event()
        self._warned: set[str] = set()

    def run(self) -> None:
        with closing(self._reader):
            while not self._stopping.is_set():
                try:
                    self._poll()
                except KafkaError as error:
                    log.warning("Cannot read from Kafka: %s", error)
                    self._stopping.wait(5)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self.join(5)

    def _poll(self) -> None:
        for partition, records in self._reader.poll(timeout_ms=250).items():
            now = time.time()
            for record in records:
                try:
                    message = self._parsers[partition.topic].validate_json(record.value)
                except ValidationError:
                    if partition.topic not in self._warned:
                        log.warning(
                            "Leaving out what cannot be read on %s, from %d on",
                            partition.topic,
                            record.offset,
                        )
                        self._warned.add(partition.topic)
                    continue
                is_old = record.offset < self._ends[partition]
                self._listener(message, min(record.timestamp / 1000, now) if is_old else now)
