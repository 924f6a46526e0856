"""A lane's membership of the consumer group, and its reading of frames and commands."""

import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from functools import partial

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.admin import MemberToRemove, OffsetSpec
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import KafkaError, KafkaTimeoutError, OffsetOutOfRangeError
from kafka.protocol.consumer import IsolationLevel
from kafka.structs import ConsumerGroupMetadata

from bem_actors.kafka import clients
from bem_actors.kafka.claims import Claim
from bem_actors.kafka.errors import TopicDeleted
from bem_actors.kafka.frames import InputRecord, time_of
from bem_actors.kafka.topics import partition_counts, topic_ids
from bem_actors.lane.backlog import Backlog, MergedBacklog
from bem_actors.lane.batch import Offsets
from bem_actors.settings import Settings

BACKLOG_BYTES = 32 * 2**20
JOIN_LIMIT_S = 90
TOPIC_CHECK_INTERVAL_S = 2
CONSUMER = {
    # It gives a lane the same partition numbers of frames and of commands.
    "partition_assignment_strategy": (RangePartitionAssignor,),
    "auto_offset_reset": "none",  # frames that retention deleted must be reported
    "session_timeout_ms": 10_000,
    "heartbeat_interval_ms": 1000,
    "metadata_max_age_ms": 10_000,  # so soon are new partitions noticed
    # A fetch may leave out partitions that have just answered, and they then wait for its end.
    "fetch_max_wait_ms": 200,
    # A batch holds no more of a camera than one fetch brings, and each batch is a transaction.
    "fetch_max_bytes": 16 * 2**20,
    "max_partition_fetch_bytes": 6 * 2**20,
}


class Rebalanced(Exception):
    """The group has a new generation, in which this epoch's offsets would be refused."""


class StaleAssignment(Exception):
    """Some partitions belong to no lane. Only a member that leaves the group makes it assign them anew."""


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
        self._generations: dict[tuple[str, int], int] = {}
        with ExitStack() as stack:
            self.admin = stack.enter_context(closing(clients.admin(settings, request_timeout_ms=10_000)))
            self._topic_ids, self._topics_checked_at = topic_ids(self.admin, settings), time.monotonic()
            self._consumer = clients.consumer(
                settings, group_id=settings.group, group_instance_id=name, **CONSUMER
            )
            stack.callback(self._consumer.close, autocommit=False, timeout_ms=1000)
            self.close = stack.pop_all().close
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
        self.check_topics()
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
                self._check_all_assigned()
                frames = self._settings.topics.frames
                return sorted(
                    place.partition for place in self._consumer.assignment() if place.topic == frames
                )
        raise KafkaTimeoutError(f"could not join the group {self._settings.group}")

    @property
    def input_ids(self) -> dict[str, str]:
        """The ids of the topics that this reads."""
        return {name: self._topic_ids[name] for name in self._consumer.subscription()}

    def committed(self, partitions: list[int]) -> Offsets:
        """Waits for open transactions that hold offsets. Partitions that have none are left out."""
        offsets: Offsets = {}
        for place in self._places(partitions):
            try:
                offset = self._consumer.committed(place, timeout_ms=30_000)
            except KafkaTimeoutError:
                why = "Kafka is away, or a transaction hangs"
                raise KafkaTimeoutError(f"no offset for {place.topic}/{place.partition}: {why}") from None
            if offset is not None:
                offsets[place] = offset
        return offsets

    def rewind(self, offsets: Offsets, claims: dict[int, Claim]) -> Offsets:
        """Go to these offsets, or else to the start, on the claimed partitions. Returns where that is."""
        places = self._places(claims)
        frames = self._settings.topics.frames
        self._frame_places = [place for place in places if place.topic == frames]
        self.backlog, self._paused, self.behind = Backlog(BACKLOG_BYTES), set(), False
        if self._settings.frames_json.camera and len(self._frame_places) > 1:
            self.backlog = MergedBacklog(BACKLOG_BYTES, frames, partial(time_of, settings=self._settings))
        self._generations = {
            place: claims[place.partition].generations.get(place.topic, 0) for place in places
        }
        firsts = self._consumer.beginning_offsets(places, timeout_ms=30_000)
        if unread := [place for place in self._frame_places if place not in offsets]:
            firsts |= self._first_since(unread)
        starts: Offsets = {}
        for place in places:
            starts[place] = offsets.get(place, firsts[place])
            self._consumer.seek(place, starts[place])
        self._consumer.resume(*places)
        return starts

    def check_topics(self) -> None:
        """Raises TopicDeleted. Fetches name a topic and not its id, so they do not notice. For any thread."""
        try:
            now = topic_ids(self.admin, self._settings)
        except KafkaError:  # one broker of several may just have gone
            now = topic_ids(self.admin, self._settings)
        self._topics_checked_at = time.monotonic()
        if gone := [
            name
            for name in self._settings.topics
            if name not in now or now[name] != self._topic_ids.get(name)
        ]:
            raise TopicDeleted(", ".join(gone))

    def poll(self, timeout_s: float) -> None:
        """Partitions with a full backlog are paused, so lag grows in Kafka while we stay in the group."""
        self._check_generation()
        if time.monotonic() - self._topics_checked_at > TOPIC_CHECK_INTERVAL_S:
            self.check_topics()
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
        except KafkaError:
            self.check_topics()  # the likelier cause, and the clearer one
            raise
        finally:
            self._check_generation()
        if fetched:
            # A transaction's marker may lie after its last record.
            ends = ((self._consumer.highwater(place), records[-1]) for place, records in fetched.items())
            self.behind = any(end is not None and end > last.offset + 2 for end, last in ends)
        for place, records in fetched.items():
            for record in records:
                self.backlog.add(InputRecord.of(record, self._generations[place]))
        if isinstance(self.backlog, MergedBacklog) and self.backlog:
            self.backlog.awaited = self._unfetched()

    def ends(self, isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED) -> dict[int, int] | None:
        """Where this lane's partitions of frames end, or None if Kafka does not say. For any thread."""
        try:
            latest = dict.fromkeys(self._frame_places, OffsetSpec.LATEST)
            ends = self.admin.list_partition_offsets(latest, isolation)
        except KafkaError:
            return None
        return {place.partition: end.offset for place, end in ends.items()}

    def taken(self) -> dict[int, int]:
        """For each partition of frames, the first offset that has not been taken from the backlog."""
        return {
            place.partition: waiting.offset
            if (waiting := self.backlog.first(place))
            else self._position(place)
            for place in self._frame_places
        }

    def leave(self) -> None:
        """A static member's partitions would otherwise wait out its session."""
        self.close()
        with closing(clients.admin(self._settings)) as admin:
            admin.remove_group_members(self._settings.group, [MemberToRemove(group_instance_id=self._name)])

    def _check_all_assigned(self) -> None:
        """A static member is given its predecessor's partitions, though the topics may have changed since."""
        group = self.admin.describe_groups([self._settings.group])[self._settings.group]
        assignments = [member["member_assignment"] for member in group["members"]]
        if group["group_state"] != "Stable" or not all(assignments):
            return  # another rebalance is under way
        assigned: Counter[str] = Counter()
        for part in (part for assignment in assignments for part in assignment["assigned_partitions"]):
            assigned[part["topic"]] += len(part["partitions"])
        counts = partition_counts(self.admin, self._settings)
        if any(assigned[topic] < counts.get(topic, 0) for topic in self._consumer.subscription()):
            raise StaleAssignment

    def _unfetched(self) -> set[tuple[str, int]]:
        """The partitions that may hold frames beyond our position."""
        ends = self.ends(IsolationLevel.READ_COMMITTED)
        return {at for at in self._frame_places if ends is None or self._position(at) < ends[at.partition]}

    def _position(self, place: TopicPartition) -> int:
        """Unlike the last record's offset, it moves past the markers of transactions too."""
        try:
            return self._consumer.position(place, timeout_ms=1000) or 0
        except KafkaError:
            self._check_generation()  # the partition may just have been taken away
            raise

    def _first_since(self, places: list[TopicPartition]) -> dict[TopicPartition, int]:
        if (since := self._settings.frames_since) is None:
            return {}
        ends = self._consumer.end_offsets(places, timeout_ms=30_000)
        times = dict.fromkeys(places, max(round(since.timestamp() * 1000), 0))
        found = self._consumer.offsets_for_times(times, timeout_ms=30_000)
        return {place: at.offset if (at := found[place]) else ends[place] for place in places}

    def _places(self, partitions: Collection[int]) -> list[TopicPartition]:
        return [place for place in self._consumer.assignment() if place.partition in partitions]

    def _check_generation(self) -> None:
        if self._changes != self._began_at_change:
            raise Rebalanced

    def _pass_gaps(self, positions: dict[TopicPartition, int]) -> None:
        """A position beyond the end means that the partition has lost records: all of it is read again."""
        self.check_topics()
        for place, first in self._consumer.beginning_offsets(list(positions), timeout_ms=30_000).items():
            if first > positions[place]:
                gap = InputRecord(*place, positions[place], generation=self._generations[place])
                self.backlog.add(gap._replace(expired=first - positions[place]))
            self._consumer.seek(place, first)
