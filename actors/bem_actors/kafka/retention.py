"""Deletes served frames that are past the topic's retention.

Kafka goes by the producers' timestamps, so one frame that is dated in the future keeps itself and all later
frames of its partition on disk. This goes by how long a frame has been seen to be there. `LogAppendTime`
would do the same, but would cost cameras that send no `ts_ms` their own timestamps.
"""

import logging
import time
from collections import deque
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from bem_actors.kafka.lag import PartitionOffsets
from bem_actors.kafka.topic_checks import topic_settings
from bem_actors.kafka.topics import topic_ids
from bem_actors.settings import Settings

log = logging.getLogger("bem")
SAMPLES = 12
"""In one period of retention."""
LONGEST_INTERVAL_S = 300


class RetentionGuard:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._topic = settings, settings.topics.frames
        self._topic_id: str | None = None
        self._samples: deque[tuple[float, dict[int, PartitionOffsets]]] = deque()
        self._next_at = 0.0
        self._warned = False

    def enforce(self, admin: KafkaAdminClient, offsets: dict[int, PartitionOffsets]) -> None:
        """Call it often, with the offsets as they are now."""
        now = time.monotonic()
        if now < self._next_at or not offsets:
            return
        retention_s = int(topic_settings(admin, [self._topic])[self._topic].get("retention.ms", -1)) / 1000
        topic_id = topic_ids(admin, self._settings).get(self._topic)
        if topic_id != self._topic_id:  # `offsets` may be those of a topic that has just been deleted
            self._topic_id = topic_id
            self._samples.clear()
            return
        if retention_s < 0:
            self._next_at = now + LONGEST_INTERVAL_S
            return
        self._next_at = now + min(retention_s / SAMPLES, LONGEST_INTERVAL_S)
        self._samples.append((now, offsets))
        old: dict[int, PartitionOffsets] = {}
        while now - self._samples[0][0] > retention_s:
            old = self._samples.popleft()[1]
        cuts = {n: min(then.end, offsets[n].served) for n, then in old.items() if n in offsets}
        self._delete(
            admin, {TopicPartition(self._topic, n): at for n, at in cuts.items() if at > offsets[n].start}
        )

    def _delete(self, admin: KafkaAdminClient, before: dict[Any, int]) -> None:
        try:
            admin.delete_records(before)
        except KafkaError as error:
            if not (error.retriable or self._warned):
                self._warned = True
                log.warning(
                    "Cannot delete old frames (%s). A frame that is dated in the future could fill the "
                    "brokers' disks: allow Delete on %s, or set its retention.bytes.",
                    *(error, self._topic),
                )
