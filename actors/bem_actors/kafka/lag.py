"""How far the group is behind."""

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import CoordinatorNotAvailableError

from bem_actors.kafka.topics import partition_counts
from bem_actors.settings import Settings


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
