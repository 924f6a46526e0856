"""How far the group is behind."""

from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import CoordinatorNotAvailableError

from bem_actors.kafka.topics import partition_counts
from bem_actors.settings import Settings


class PartitionOffsets(NamedTuple):
    start: int
    served: int
    """Every frame before this one has a committed outcome, or is gone."""
    end: int

    @property
    def lag(self) -> int:
        return max(self.end - self.served, 0)


def frame_offsets(admin: KafkaAdminClient, settings: Settings) -> dict[int, PartitionOffsets]:
    topic = settings.topics.frames
    partitions = [TopicPartition(topic, n) for n in range(partition_counts(admin, settings).get(topic, 0))]
    try:
        committed = admin.list_group_offsets({settings.group: partitions})[settings.group]
    except CoordinatorNotAvailableError:  # as on a new cluster, which has had no group yet
        committed = {}
    starts = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.EARLIEST))
    ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    done = {place: offset.offset for place, offset in committed.items()}
    return {
        place.partition: PartitionOffsets(
            start.offset, max(done.get(place, 0), start.offset), ends[place].offset
        )
        for place, start in starts.items()
    }


def group_lag(admin: KafkaAdminClient, settings: Settings) -> dict[int, int]:
    """For each partition, the frames that have no committed outcome yet."""
    return {partition: offsets.lag for partition, offsets in frame_offsets(admin, settings).items()}
