"""One receiver's place in the objects topic, which Kafka keeps as the offsets of a consumer group."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import OffsetOutOfRangeError
from pydantic import TypeAdapter, ValidationError

from bem_actors.kafka import clients
from bem_actors.kafka.history import offsets_at
from bem_actors.settings import Settings
from bem_cli.notifying.events import Event
from bem_schemas import ObjectsMessage

log = logging.getLogger(__name__)

MESSAGES: TypeAdapter[ObjectsMessage] = TypeAdapter(ObjectsMessage)
COMMIT_TIMEOUT_MS = 5000
FIRST_COMMIT_TIMEOUT_MS = 60_000
"""A new cluster has to make its topic of offsets first."""


class Delivery(NamedTuple):
    event: Event
    partition: TopicPartition
    offset: int


class Inbox:
    """It joins no group, so a restart need not wait for a crashed predecessor's session to end."""

    def __init__(self, settings: Settings, name: str, since_ms: int | None = None) -> None:
        self._name, self._topic = name, settings.topics.objects
        group = f"{settings.group}-notify-{name}"
        self._reader = reader = clients.reader(
            settings, [self._topic], from_start=True, group_id=group, auto_offset_reset="none"
        )
        self._next = offsets_at(reader, since_ms)
        kept = {part: reader.committed(part, timeout_ms=FIRST_COMMIT_TIMEOUT_MS) for part in self._next}
        self.resumes = since_ms is None and any(offset is not None for offset in kept.values())
        if self.resumes:  # a partition without an offset was added since
            self._next = {partition: offset or 0 for partition, offset in kept.items()}
        self._assign()
        self.commit([], FIRST_COMMIT_TIMEOUT_MS)  # or a crash now would skip what comes before the restart

    def read(self, timeout_s: float) -> list[Delivery]:
        self._take_new_partitions()
        try:
            batches = self._reader.poll(round(timeout_s * 1000))
        except OffsetOutOfRangeError as error:
            self._begin_anew(list(error.args[0]))
            return []
        found = []
        for partition, records in batches.items():
            for record in records:
                self._next[partition] = record.offset + 1
                try:
                    message = MESSAGES.validate_json(record.value or b"")
                except ValidationError:
                    log.error("%s: %s/%d/%d is no event; passed over", self._name, *partition, record.offset)
                    continue
                if isinstance(message, Event):
                    found.append(Delivery(message, partition, record.offset))
        return found

    def commit(self, waiting: Iterable[Delivery], timeout_ms: int = COMMIT_TIMEOUT_MS) -> None:
        """A restart will begin with the oldest of those that wait."""
        offsets = dict(self._next)
        for _, partition, offset in waiting:
            offsets[partition] = min(offsets[partition], offset)
        self._reader.commit({part: OffsetAndMetadata(at, "", -1) for part, at in offsets.items()}, timeout_ms)

    def close(self) -> None:
        self._reader.close(timeout_ms=1000)

    def _take_new_partitions(self) -> None:
        numbers = self._reader.partitions_for_topic(self._topic) or ()
        if new := {TopicPartition(self._topic, number) for number in numbers} - set(self._next):
            self._next |= dict.fromkeys(new, 0)
            self._assign()

    def _begin_anew(self, partitions: list[TopicPartition]) -> None:
        for partition, first in self._reader.beginning_offsets(partitions).items():
            log.error(
                "%s: Kafka no longer holds %s/%d/%d, so events may have been deleted unsent. Going on at %d",
                *(self._name, *partition, self._next[partition], first),
            )
            self._next[partition] = first
        self._assign()

    def _assign(self) -> None:
        self._reader.assign(list(self._next))
        for partition, offset in self._next.items():
            self._reader.seek(partition, offset)
