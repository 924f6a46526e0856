"""A lane's membership of the consumer group, and its reading of frames and commands."""

import time
from collections.abc import Collection
from contextlib import closing, suppress
from typing import Any

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.admin import MemberToRemove
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError
from kafka.structs import ConsumerGroupMetadata

from bem_actors.kafka import clients
from bem_actors.kafka.frames import InputRecord
from bem_actors.lane.backlog import Backlog
from bem_actors.lane.batch import Offsets
from bem_actors.settings import Settings

BACKLOG_BYTES = 32 * 2**20
JOIN_LIMIT_S = 90
CONSUMER = {
    # It gives a lane the same partition numbers of frames and of commands.
    "partition_assignment_strategy": (RangePartitionAssignor,),
    "auto_offset_reset": "none",  # frames that retention deleted must be reported
    "session_timeout_ms": 10_000,
    "heartbeat_interval_ms": 1000,
    "metadata_max_age_ms": 10_000,  # so soon are new partitions noticed
    # A fetch may leave out partitions that have just answered, and they then wait for its end.
    "fetch_max_wait_ms": 200,
    "fetch_max_bytes": 8 * 2**20,
    "max_partition_fetch_bytes": 2 * 2**20,
}


class Rebalanced(Exception):
    """The group has a new generation, in which this epoch's offsets would be refused."""


class LaneConsumer(ConsumerRebalanceListener):
    """A static member: after a crash its successor takes over at once, and fences it."""

    group: ConsumerGroupMetadata
    backlog: Backlog
    behind = False
    """Kafka held more than the last fetch could bring."""

    def __init__(self, settings: Settings, name: str) -> None:
        self._settings = settings
        self._name = name
        self._changes = 0
        self._joined = False
        self._began_at_change = -1
        self._paused: set[tuple[str, int]] = set()
        self._consumer = clients.consumer(
            settings, group_id=settings.group, group_instance_id=name, **CONSUMER
        )
        self._consumer.subscribe([settings.topics.frames, settings.topics.commands], listener=self)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._joined = False
        self._changes += 1

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)  # a poll fails without a position; `rewind` sets the real one
        self._changes += 1
        self._joined = True

    def join(self) -> list[int]:
        """The numbers of this lane's partitions, in a generation that holds until `Rebalanced`."""
        self._consumer.pause(*self._consumer.assignment())
        deadline = time.monotonic() + JOIN_LIMIT_S
        # A group's leader that does not know the topics yet assigns nothing. Asking for offsets makes it
        # learn them, and unlike asking for the partitions it has a timeout.
        with suppress(KafkaTimeoutError):
            firsts = [TopicPartition(topic, 0) for topic in self._consumer.subscription()]
            self._consumer.beginning_offsets(firsts, timeout_ms=10_000)
        while time.monotonic() < deadline:
            self._began_at_change = self._changes
            self._consumer.poll(50)
            self.group = self._consumer.group_metadata()
            # Kafka takes offsets that name no generation from anyone.
            if self._joined and self.group.generation_id > 0 and self._began_at_change == self._changes:
                frames = self._settings.topics.frames
                return sorted(
                    place.partition for place in self._consumer.assignment() if place.topic == frames
                )
        raise KafkaTimeoutError(f"could not join the group {self._settings.group}")

    def rewind(self, partitions: list[int]) -> Offsets:
        """Go back to the last commit. Returns where reading starts."""
        places = [place for place in self._consumer.assignment() if place.partition in partitions]
        self.backlog, self._paused, self.behind = Backlog(BACKLOG_BYTES), set(), False
        firsts = self._consumer.beginning_offsets(places, timeout_ms=30_000)
        starts: Offsets = {}
        for place in places:
            try:
                committed = self._consumer.committed(place, timeout_ms=30_000)
            except KafkaTimeoutError:
                stuck = (
                    f"no offset for {place.topic}/{place.partition}: Kafka is away, or a transaction hangs"
                )
                raise KafkaTimeoutError(stuck) from None
            starts[place] = firsts[place] if committed is None else committed
            self._consumer.seek(place, starts[place])
        self._consumer.resume(*places)
        return starts

    def poll(self, timeout_s: float) -> None:
        """Partitions with a full backlog are paused, so lag grows in Kafka while we stay in the group."""
        self._check_generation()
        full = self.backlog.full()
        if full != self._paused:
            self._consumer.pause(*(TopicPartition(*place) for place in full - self._paused))
            self._consumer.resume(*(TopicPartition(*place) for place in self._paused - full))
            self._paused = full
        try:
            fetched = self._consumer.poll(int(timeout_s * 1000), max_records=2000)
        except OffsetOutOfRangeError as error:
            self._pass_gaps(error.args[0])
            return
        finally:
            self._check_generation()
        if fetched:
            # A transaction's marker may lie after its last record.
            ends = ((self._consumer.highwater(place), records[-1]) for place, records in fetched.items())
            self.behind = any(end is not None and end > last.offset + 2 for end, last in ends)
        for records in fetched.values():
            for record in records:
                self.backlog.add(_input_record(record))

    def leave(self) -> None:
        """A static member's partitions would otherwise wait out its session."""
        self.close()
        with closing(clients.admin(self._settings)) as admin:
            admin.remove_group_members(self._settings.group, [MemberToRemove(group_instance_id=self._name)])

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=1000)

    def _check_generation(self) -> None:
        if self._changes != self._began_at_change:
            raise Rebalanced

    def _pass_gaps(self, positions: dict[TopicPartition, int]) -> None:
        """A position beyond the end means a topic that was made anew: all of it is unread."""
        for place, first in self._consumer.beginning_offsets(list(positions), timeout_ms=30_000).items():
            if first > positions[place]:
                self.backlog.add(InputRecord(*place, positions[place], expired=first - positions[place]))
            self._consumer.seek(place, first)


def _input_record(record: Any) -> InputRecord:
    where = record.topic, record.partition, record.offset
    return InputRecord(*where, record.timestamp, record.key, record.value or b"", tuple(record.headers))
