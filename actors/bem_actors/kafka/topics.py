"""Makes the topics, and checks those that are there."""

from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import InvalidPartitionsError, KafkaError, TopicAlreadyExistsError, for_code

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.settings import Settings

DAY_MS = 86_400_000
MAX_MESSAGE_BYTES = 16 * 2**20
"""Of events and state."""


def ensure_topics(settings: Settings) -> int:
    """Returns the number of partitions of frames. Safe to call from several processes at once."""
    topics = settings.topics
    with closing(clients.admin(settings)) as admin:
        try:
            counts = partition_counts(admin, settings)
            if missing := [name for name in topics if name not in counts]:
                _create(admin, settings, missing, counts.get(topics.frames, settings.partitions))
                counts = partition_counts(admin, settings)
            for name in (topics.state, topics.commands):
                if counts[name] < counts[topics.frames]:
                    _grow(admin, name, counts[topics.frames])
            problems = _state_problems(admin, settings)
        except KafkaError as error:
            if error.retriable:
                raise clients.KafkaUnavailable(
                    f"Kafka at {settings.bootstrap} is not ready: {error}."
                ) from None
            raise BemError(f"Kafka refused to set up the topics {settings.topic_prefix}.*: {error}") from None
    if problems:
        raise BemError(problems[0])
    return counts[topics.frames]


def topic_problems(settings: Settings) -> list[str]:
    """What is wrong with the topics, each with its remedy. Changes nothing."""
    with closing(clients.admin(settings)) as admin:
        counts = partition_counts(admin, settings)
        missing = [name for name in settings.topics if name not in counts]
        problems = [f"The topic {name} is missing: `bem run` makes it" for name in missing]
        return problems if settings.topics.state in missing else problems + _state_problems(admin, settings)


def partition_counts(admin: KafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Of those of our topics that exist."""
    described = admin.describe_topics(list(settings.topics))
    return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


def _configs(settings: Settings) -> dict[str, dict[str, int | str]]:
    topics = settings.topics
    events: dict[str, int | str] = {"retention.ms": 7 * DAY_MS, "max.message.bytes": MAX_MESSAGE_BYTES}
    return {
        topics.frames: {
            "retention.ms": settings.frame_retention_s * 1000,
            "segment.bytes": max(128 * 2**20, settings.max_frame_bytes + clients.RECORD_OVERHEAD),
            "max.message.bytes": settings.max_frame_bytes + clients.RECORD_OVERHEAD,
            "message.timestamp.after.max.ms": 2**63 - 1,  # a camera's wrong clock must not cost its frames
        },
        topics.detections: events,
        topics.objects: events,
        topics.dead_letters: events,
        topics.commands: {"retention.ms": DAY_MS},
        # The open segment is never compacted, and a restart reads all of it.
        topics.state: {
            "cleanup.policy": "compact",
            "segment.bytes": MAX_MESSAGE_BYTES,
            "segment.ms": 600_000,
            "max.message.bytes": MAX_MESSAGE_BYTES,
        },
    }


def _create(admin: KafkaAdminClient, settings: Settings, names: list[str], partitions: int) -> None:
    topics = settings.topics
    replication = settings.replication or min(len(admin.describe_cluster()["brokers"]), 3)
    counts = dict.fromkeys((topics.frames, topics.state, topics.commands), partitions)
    # Each partition that a transaction touches adds to its cost, and events are small beside frames.
    counts[topics.detections] = -(-partitions // 8)
    configs = _configs(settings)
    wanted: dict[str, Any] = {
        name: {
            "num_partitions": counts.get(name, 1),
            "replication_factor": replication,
            "configs": {"min.insync.replicas": str(replication // 2 + 1)}
            | {key: str(value) for key, value in configs[name].items()},
        }
        for name in names
    }
    for topic in admin.create_topics(wanted, raise_errors=False)["topics"]:
        if topic["error_code"] not in (0, TopicAlreadyExistsError.errno):
            raise for_code(topic["error_code"])(f"{topic['name']}: {topic['error_message']}")
    admin.wait_for_topics(names, timeout_ms=60_000)


def _grow(admin: KafkaAdminClient, topic: str, count: int) -> None:
    try:
        admin.create_partitions({topic: count})
    except InvalidPartitionsError:
        return  # another lane or service was first


def _state_problems(admin: KafkaAdminClient, settings: Settings) -> list[str]:
    name = settings.topics.state
    described = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)], config_filter="all")
    policy = described["topic"][name].get("cleanup.policy", {}).get("value")
    if policy is None:
        return [f"Cannot read the settings of the topic {name}: allow DescribeConfigs on it"]
    if policy != "compact":
        return [f"The topic {name} has cleanup.policy={policy}, so cameras would forget: set it to compact"]
    return []
