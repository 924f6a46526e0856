"""What the guarantees need of a topic, whoever made it. Each problem names the topic and the remedy."""

from collections.abc import Collection, Iterator

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from bem_actors.settings import Settings
from bem_actors.settings.kafka import Topics

MESSAGE_BYTES = 1_000_000
"""The service writes no larger record, so Kafka's default limit is enough."""


def topic_settings(admin: KafkaAdminClient, names: Collection[str]) -> dict[str, dict[str, str]]:
    """A topic's table is empty if we may not ask."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    described = admin.describe_configs(resources, config_filter="all")["topic"] if names else {}
    return {name: {key: entry["value"] for key, entry in described[name].items()} for name in names}


def setting_problems(admin: KafkaAdminClient, settings: Settings, names: Collection[str]) -> list[str]:
    """The topic that `frames_topic` names is taken as it is."""
    found = topic_settings(admin, [name for name in names if name != settings.frames_topic])
    return [problem for name in found for problem in _problems(settings.topics, name, found[name])]


def missing_topic(settings: Settings, name: str) -> str:
    if name != settings.frames_topic:
        return f"The topic {name} is missing: `bem run` makes it"
    return (
        f"There is no topic {name} (frames_topic) at {settings.bootstrap}, or we may not Describe it: "
        "check the name, since that topic is yours and is never made for you"
    )


def partition_problems(settings: Settings, counts: dict[str, int]) -> list[str]:
    """A lane owns the same partition numbers of frames, commands and state."""
    topics = settings.topics
    if (frames := counts.get(topics.frames)) is None:
        return []
    problems = [
        f"The topic {name} has {counts[name]} partitions and {topics.frames} has {frames}: grow it to "
        f"{frames}, or allow `bem run` to Alter it"
        for name in (topics.state, topics.commands)
        if counts.get(name, frames) < frames
    ]
    if (commands := counts.get(topics.commands, frames)) > frames:
        grow = "" if settings.frames_topic else f"grow {topics.frames} to {commands}, or "
        problems.append(
            f"The topic {topics.commands} has {commands} partitions and {topics.frames} has {frames}, so "
            f"commands would miss their cameras: {grow}delete {topics.commands}"
        )
    return problems


def _problems(topics: Topics, name: str, found: dict[str, str]) -> Iterator[str]:
    if "cleanup.policy" not in found:
        yield f"Cannot read the settings of the topic {name}: allow DescribeConfigs on it"
        return
    policy = found["cleanup.policy"]
    if name == topics.state and policy != "compact":
        yield f"The topic {name} has cleanup.policy={policy}, so cameras would forget: set it to compact"
    if name != topics.state and "compact" in policy:
        yield (
            f"The topic {name} has cleanup.policy={policy}, so Kafka would drop all but each camera's last "
            "record: set it to delete"
        )
    limit = int(found.get("max.message.bytes", MESSAGE_BYTES))
    if name not in (topics.frames, topics.commands) and limit < MESSAGE_BYTES:
        yield (
            f"The topic {name} has max.message.bytes={limit}, so a large record would be refused: "
            f"set it to {MESSAGE_BYTES} or more"
        )
