"""Publishes a lane's events, state and offsets in one transaction."""

from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import chain

from kafka.partitioner.default import murmur2
from kafka.structs import ConsumerGroupMetadata

from bem_actors.actors.base import Actor
from bem_actors.kafka import clients
from bem_actors.kafka.hanging import end_hanging_transaction
from bem_actors.kafka.topic_checks import MESSAGE_BYTES
from bem_actors.lane.batch import Offsets, OutputRecord
from bem_actors.lane.commit import transact
from bem_actors.settings import Settings

COMMIT_LIMIT_S = 20
"""kafka-python's commit has no timeout of its own, so the lane gives up on the sink after this."""
PRODUCER = {
    "transaction_timeout_ms": 10_000,  # an open transaction holds up every reader
    "max_request_size": MESSAGE_BYTES,
    "batch_size": 2**18,
    "linger_ms": 1000,  # the commit sends everything
    "retry_backoff_ms": 5,  # a transaction that follows another closely is refused until that has settled
}


class SinkActor(Actor):
    def __init__(self, settings: Settings, transactional_id: str) -> None:
        super().__init__()
        self._settings, self._id = settings, transactional_id
        self._state_topic = settings.topics.state
        self._next_number = -1
        self._open = ExitStack()

    def close(self) -> None:
        self._open.close()

    def begin(self) -> list[str]:
        """A new epoch, which ends the last transaction of this id. Returns lines for the log."""
        with self.working(), closing(clients.admin(self._settings)) as admin:
            self.close()
            # First, since taking up the id makes Kafka forget whether that transaction was committed.
            notes = end_hanging_transaction(admin, self._settings, self._id)
            self._producer = clients.producer(self._settings, transactional_id=self._id, **PRODUCER)
            self._open.callback(self._producer.close, timeout=0)
            self._producer.init_transactions()  # aborts it if it is open, and fences whoever held the id
            notes += end_hanging_transaction(admin, self._settings, self._id)
            self._partition_of = lru_cache(maxsize=2**15)(self._choose_partition)
            self._next_number = 0
            return notes

    def commit(
        self, numbers: range, offsets: Offsets, group: ConsumerGroupMetadata, *parts: list[OutputRecord]
    ) -> float:
        """Returns the seconds taken. After any failure nothing more is taken in this epoch."""
        if numbers.start != self._next_number:
            raise RuntimeError(f"batch {numbers.start} came in place of {self._next_number}")
        self._next_number = -1
        with self.working():
            if offsets or any(parts):
                records = _without_stale_state(list(chain(*parts)), self._state_topic)
                transact(self._producer, list(map(self._with_partition, records)), offsets, group)
            self._next_number = numbers.stop
            return self.busy_s()

    def _with_partition(self, record: OutputRecord) -> OutputRecord:
        if record.partition is not None:
            return record
        return record._replace(partition=self._partition_of(record.topic, record.key))

    def _choose_partition(self, topic: str, key: bytes | None) -> int:
        """As Java's client does. Hashing every key anew would cost as much as sending it."""
        return (murmur2(key or b"") & 0x7FFFFFFF) % len(self._producer.partitions_for(topic))


def _without_stale_state(records: list[OutputRecord], state_topic: str) -> list[OutputRecord]:
    newest = {(r.partition, r.key): r for r in records if r.topic == state_topic}
    return [*(r for r in records if r.topic != state_topic), *newest.values()]
