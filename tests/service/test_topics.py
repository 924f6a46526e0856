"""Topics that someone else made, and brokers with limits of their own."""

import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import PolicyViolationError

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.lag import frame_offsets
from bem_actors.kafka.topic_checks import topic_settings
from bem_actors.kafka.topics import ensure_topics, partition_counts
from bem_actors.supervision.frames_monitor import FramesMonitor
from bem_cli.doctor.checks import examine
from tests.support import isolated_settings, wait_for


def make(admin, name, partitions=8, **configs):
    configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
    admin.create_topics({name: {"num_partitions": partitions, "configs": configs}}, wait_for_metadata=True)


@pytest.fixture
def admin(settings):
    with closing(clients.admin(settings)) as admin:
        yield admin


@pytest.mark.parametrize(
    ("topic", "made_with", "remedy"),
    [
        ("frames", {"cleanup_policy": "compact"}, "cleanup.policy=compact, .* set it to delete"),
        (
            "objects",
            {"cleanup_policy": "compact,delete"},
            "cleanup.policy=compact,delete, .* set it to delete",
        ),
        ("commands", {"cleanup_policy": "compact"}, "cleanup.policy=compact"),
        (
            "state",
            {"cleanup_policy": "compact,delete"},
            "cleanup.policy=compact,delete, .* set it to compact",
        ),
        (
            "detections",
            {"max_message_bytes": 10_000},
            "max.message.bytes=10000, .* set it to 1000000 or more",
        ),
    ],
)
def test_a_topic_that_would_lose_records_is_refused_by_name(settings, admin, topic, made_with, remedy):
    name = getattr(settings.topics, topic)
    make(admin, name, **made_with)
    with pytest.raises(BemError, match=f"{name} has {remedy}") as refusal:
        ensure_topics(settings)
    topics = next(result for result in examine(settings) if result.part == "topics")
    assert (topics.verdict, topics.text) == ("FAULT", str(refusal.value))


def test_more_partitions_of_commands_than_of_frames_are_refused(settings, admin):
    make(admin, settings.topics.frames, 2)
    make(admin, settings.topics.commands, 3)
    with pytest.raises(BemError, match=f"grow {settings.topics.frames} to 3"):
        ensure_topics(settings)


def test_topics_are_made_within_the_limits_of_a_managed_broker(settings, admin, monkeypatch):
    create_topics = KafkaAdminClient.create_topics

    def under_a_policy(self, topics, **options):
        for name, topic in topics.items():
            configs = topic["configs"]
            if (
                int(configs.get("segment.bytes", 2**30)) < 50 * 2**20
                or int(configs.get("max.message.bytes", 0)) > 8 * 2**20
                or "segment.ms" in configs
            ):
                return {
                    "topics": [
                        {"name": name, "error_code": PolicyViolationError.errno, "error_message": "No"}
                    ]
                }
        return create_topics(self, topics, **options)

    monkeypatch.setattr(KafkaAdminClient, "create_topics", under_a_policy)
    ensure_topics(settings)
    assert len(partition_counts(admin, settings)) == len(settings.topics)
    frames, state = topic_settings(admin, [settings.topics.frames, settings.topics.state]).values()
    assert (frames["max.message.bytes"], frames["retention.ms"]) == (str(8 * 2**20), "3600000")
    assert (state["segment.bytes"], state["cleanup.policy"]) == (str(64 * 2**20), "compact")


def test_a_frame_from_the_future_does_not_keep_served_frames_on_disk(broker, admin):
    settings = isolated_settings(broker, partitions=1, frame_retention_s=1)
    ensure_topics(settings)
    next_year = int(time.time() + 365 * 86_400) * 1000
    with closing(clients.producer(settings)) as producer:
        for timestamp_ms in (next_year, None, None, None, None):
            producer.send(settings.topics.frames, b"frame", b"gate", timestamp_ms=timestamp_ms).get(60)
    with closing(clients.consumer(settings, group_id=settings.group)) as consumer:
        consumer.commit({TopicPartition(settings.topics.frames, 0): OffsetAndMetadata(3, "", -1)})
    monitor = FramesMonitor(settings)
    monitor.start()
    try:
        assert wait_for(lambda: frame_offsets(admin, settings)[0].start, "old frames to go") == 3
    finally:
        monitor.stopping.set()
        monitor.join()
