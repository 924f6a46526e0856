"""How far the group is behind."""

import threading
from contextlib import closing

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import CoordinatorNotAvailableError, KafkaError

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.topics import partition_counts
from bem_actors.settings import Settings

LAG_INTERVAL_S = 2


def group_lag(admin: KafkaAdminClient, settings: Settings) -> dict[int, int]:
    """For each partition, the frames that have no committed outcome yet."""
    topic = settings.topics.frames
    partitions = [TopicPartition(topic, n) for n in range(partition_counts(admin, settings).get(topic, 0))]
    try:
        committed = admin.list_group_offsets({settings.group: partitions})[settings.group]
    except CoordinatorNotAvailableError:  # as on a new cluster, which has had no group yet
        committed = {}
    starts = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.EARLIEST))
    ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    done = {partition: offset.offset for partition, offset in committed.items()}
    return {
        partition.partition: max(ends[partition].offset - max(done.get(partition, 0), start.offset), 0)
        for partition, start in starts.items()
    }


class LagMonitor(threading.Thread):
    """Asks Kafka itself, so that lag shows while lanes are down. `lag` is None while Kafka is away."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(name="lag", daemon=True)
        self._settings = settings
        self.lag: dict[int, int] | None = {}
        self.stopping = threading.Event()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with closing(clients.admin(self._settings, request_timeout_ms=10_000)) as admin:
                    while not self.stopping.is_set():
                        self.lag = group_lag(admin, self._settings)
                        self.stopping.wait(LAG_INTERVAL_S)
            except (BemError, KafkaError):
                self.lag = None
                self.stopping.wait(1)
