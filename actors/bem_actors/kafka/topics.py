"""Makes sure that the topics are there and fit for use."""

from contextlib import closing

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.errors import KafkaUnavailable, TheirTopicMissing
from bem_actors.kafka.topic_checks import missing_topic, partition_problems, setting_problems
from bem_actors.kafka.topic_creation import create_topics, grow_topic
from bem_actors.settings import Settings


def ensure_topics(settings: Settings) -> int:
    """Returns the number of partitions of frames. Safe to call from several processes at once."""
    with closing(clients.admin(settings)) as admin:
        try:
            counts = _make_and_grow(admin, settings)
            problems = partition_problems(settings, counts) + setting_problems(admin, settings, counts)
        except KafkaError as error:
            if error.retriable:
                message = f"Kafka at {settings.bootstrap} is not ready: {error}."
                raise KafkaUnavailable(message) from None
            raise BemError(f"Kafka refused to set up the topics {settings.topic_prefix}.*: {error}") from None
    if problems:
        raise BemError("; ".join(problems))
    return counts[settings.topics.frames]


def topic_problems(admin: KafkaAdminClient, settings: Settings) -> list[str]:
    """What is wrong with the topics, each with its remedy. Changes nothing."""
    counts = partition_counts(admin, settings)
    missing = [missing_topic(settings, name) for name in settings.topics if name not in counts]
    return missing + partition_problems(settings, counts) + setting_problems(admin, settings, counts)


def partition_counts(admin: KafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Of those of our topics that exist."""
    described = admin.describe_topics(list(settings.topics))
    return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


def topic_ids(admin: KafkaAdminClient, settings: Settings) -> dict[str, str]:
    """Of those of our topics that exist. A topic that is deleted and made again has a new id."""
    described = admin.describe_topics(list(settings.topics))
    return {topic["name"]: str(topic.get("topic_id")) for topic in described if topic["partitions"]}


def _make_and_grow(admin: KafkaAdminClient, settings: Settings) -> dict[str, int]:
    topics, counts = settings.topics, partition_counts(admin, settings)
    if settings.frames_topic and topics.frames not in counts:
        raise TheirTopicMissing(missing_topic(settings, topics.frames))
    partitions = counts.get(topics.frames) or counts.get(topics.commands, settings.partitions)
    missing = [name for name in topics if name not in counts]
    short = [name for name in (topics.state, topics.commands) if counts.get(name, partitions) < partitions]
    if missing:
        create_topics(admin, settings, missing, partitions)
    grown = {name: partitions for name in short if grow_topic(admin, name, partitions)}
    # Brokers hear of new partitions a moment after the controller has made them.
    counts = partition_counts(admin, settings) | grown
    if len(counts) < len(topics):
        raise KafkaUnavailable(f"Kafka at {settings.bootstrap} does not list all the topics yet.")
    return counts
