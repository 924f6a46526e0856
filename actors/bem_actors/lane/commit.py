"""A commit, in six steps. Steps 3 to 5 are one Kafka transaction, and run in the sink's process."""

import threading
import time
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.structs import ConsumerGroupMetadata

from bem_actors.lane.batch import Offsets, OutputRecord
from bem_actors.lane.in_flight import InFlightBatch, InFlightQueue
from bem_actors.monitoring.delta import MetricsDelta

if TYPE_CHECKING:
    from bem_actors.lane.consumer import LaneConsumer
    from bem_actors.lane.workers import LaneWorkers

IDLE_CHECK_S = 0.5
OnCommit = Callable[[list[InFlightBatch], Offsets, MetricsDelta], None]


class Committer(threading.Thread):
    """Commits one transaction after another, while the source goes on sending batches."""

    def __init__(
        self,
        workers: LaneWorkers,
        in_flight: InFlightQueue,
        consumer: LaneConsumer,
        on_commit: OnCommit,
    ) -> None:
        super().__init__(name="committer", daemon=True)
        self._workers, self._in_flight, self._on_commit = workers, in_flight, on_commit
        self._group, self._check_topics = consumer.group, consumer.check_topics
        self.stopping = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while True:
                self._check()
                if self._in_flight.wait_for_work(IDLE_CHECK_S):
                    self._commit()
        except Exception as error:
            self.error = error

    def _commit(self) -> None:
        # 1. Wait for the oldest batch, and take with it those that follow it and are finished too.
        self._get(self._in_flight.batches()[0].applied)
        due = list(takewhile(lambda sent: self._workers.ready(sent.applied), self._in_flight.batches()))

        # 2. Gather the offsets that they reach, and their metrics. This raises if any work on them failed,
        # or if a topic has been deleted, since they may then be offsets in another topic of the same name.
        self._check_topics()
        offsets: Offsets = {}
        metrics = MetricsDelta()
        for sent in due:
            offsets |= sent.batch.offsets
            for part in [sent.batch.metrics, *self._get(sent.applied)]:
                metrics.merge(part)

        # 3 to 5. The sink runs `transact`, below. The memories' output reaches it without passing here.
        numbers = range(due[0].batch.number, due[-1].batch.number + 1)
        own = [record for sent in due for record in sent.batch.output]
        theirs = [reference for sent in due for reference in sent.output]
        call = self._workers.sink.actor.commit.remote(numbers, offsets, self._group, own, *theirs)
        (seconds,) = self._get([call])

        # 6. Make room for new batches, and only now count what these held.
        self._in_flight.remove(len(due))
        metrics.observe(seconds, "stage_seconds", "sink")
        now = time.time()
        stamps = (stamp for sent in due for stamp in sent.batch.timestamps_ms)
        metrics.samples["latency_seconds",] += (max(now - stamp / 1000, 0) for stamp in stamps)
        self._on_commit(due, offsets, metrics)

    def _get(self, references: list[Any]) -> list[Any]:
        return self._workers.get(references, self._check)

    def _check(self) -> None:
        if self.stopping.is_set():
            raise InterruptedError("the epoch has ended")
        self._workers.check()


def transact(
    producer: KafkaProducer, records: list[OutputRecord], offsets: Offsets, group: ConsumerGroupMetadata
) -> None:
    # 3. Produce the events, the dead letters and the state.
    producer.begin_transaction()
    futures = [producer.send(topic, value, key, partition=n) for topic, key, value, n in records]

    # 4. Add the input's offsets. Kafka refuses them unless `group` is the group's current generation.
    if offsets:
        marks = {TopicPartition(*place): OffsetAndMetadata(at, "", -1) for place, at in offsets.items()}
        producer.send_offsets_to_transaction(marks, group)

    # 5. Commit, which shows all of it to consumers at once.
    for future in futures:  # one that failed before it joined a batch would not fail the commit
        if future.failed():
            raise future.exception
    producer.commit_transaction()
