"""Publishes a lane's events, state and offsets in one transaction."""

from contextlib import ExitStack
from functools import lru_cache
from itertools import chain

from kafka import OffsetAndMetadata, TopicPartition
from kafka.partitioner.default import murmur2
from kafka.structs import ConsumerGroupMetadata

from bem_actors.actors.base import Actor
from bem_actors.kafka import clients
from bem_actors.kafka.topics import MAX_MESSAGE_BYTES
from bem_actors.lane.batch import Offsets, Outgoing
from bem_actors.settings import Settings

COMMIT_LIMIT_S = 20
"""kafka-python's commit has no timeout of its own, so the lane gives up on the sink after this."""
PRODUCER = {
    "transaction_timeout_ms": 10_000,  # an open transaction holds up every reader
    "max_request_size": MAX_MESSAGE_BYTES,
    "batch_size": 2**18,
    "linger_ms": 1000,  # the commit sends everything
    "retry_backoff_ms": 5,  # a transaction that follows another closely is refused until that has settled
}


class Sink(Actor):
    def __init__(self, settings: Settings, transactional_id: str) -> None:
        super().__init__()
        self._settings, self._id = settings, transactional_id
        self._state_topic = settings.topics.state
        self._next_number = -1
        self._open = ExitStack()

    def begin(self) -> None:
        """A new epoch. Kafka aborts the open transaction of this id, and fences whoever held it."""
        with self.working():
            self._open.close()
            self._producer = clients.producer(self._settings, transactional_id=self._id, **PRODUCER)
            self._open.callback(self._producer.close, timeout=0)
            self._producer.init_transactions()
            self._partition_of = lru_cache(maxsize=2**15)(self._choose_partition)
            self._next_number = 0

    def commit(
        self, numbers: range, offsets: Offsets, group: ConsumerGroupMetadata, *parts: list[Outgoing]
    ) -> float:
        """Returns the seconds taken. After any failure nothing more is taken in this epoch."""
        if numbers.start != self._next_number:
            raise RuntimeError(f"batch {numbers.start} came in place of {self._next_number}")
        self._next_number = -1
        with self.working():
            if offsets or any(parts):
                self._transact(_without_stale_state(list(chain(*parts)), self._state_topic), offsets, group)
            self._next_number = numbers.stop
            return self.busy_s()

    def _transact(self, messages: list[Outgoing], offsets: Offsets, group: ConsumerGroupMetadata) -> None:
        producer = self._producer
        producer.begin_transaction()
        sent = [
            producer.send(topic, value, key, partition=self._partition_of(topic, key) if n is None else n)
            for topic, key, value, n in messages
        ]
        if offsets:
            # Kafka refuses these, and so the transaction, unless `group` is the current generation.
            marks = {TopicPartition(*place): OffsetAndMetadata(at, "", -1) for place, at in offsets.items()}
            producer.send_offsets_to_transaction(marks, group)
        for future in sent:  # one that failed before it joined a batch would not fail the commit
            if future.failed():
                raise future.exception
        producer.commit_transaction()

    def _choose_partition(self, topic: str, key: bytes | None) -> int:
        """As Java's client does. Hashing every key anew would cost as much as sending it."""
        return (murmur2(key or b"") & 0x7FFFFFFF) % len(self._producer.partitions_for(topic))


def _without_stale_state(messages: list[Outgoing], state_topic: str) -> list[Outgoing]:
    newest = {(m.partition, m.key): m for m in messages if m.topic == state_topic}
    return [*(m for m in messages if m.topic != state_topic), *newest.values()]
