"""Makes topics with the settings that we would like, as far as the broker allows them."""

import logging
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import (
    InvalidConfigurationError,
    InvalidPartitionsError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from bem_actors.kafka.clients import RECORD_OVERHEAD
from bem_actors.kafka.patches import broker_count
from bem_actors.kafka.topic_checks import MESSAGE_BYTES
from bem_actors.settings import Settings

log = logging.getLogger("bem")
MIB = 2**20
MINUTE_MS = 60_000
DAY_MS = 86_400_000
REFUSED_SETTING = (InvalidConfigurationError.errno, PolicyViolationError.errno)

Wishes = dict[str, tuple[int, ...]]
"""For each setting, its values in order of preference. If all are refused, the broker's default holds."""


def create_topics(admin: KafkaAdminClient, settings: Settings, names: list[str], partitions: int) -> None:
    topics = settings.topics
    replication = settings.replication or min(broker_count(admin), 3)
    counts = dict.fromkeys((topics.frames, topics.state, topics.commands), partitions)
    # Each partition that a transaction touches adds to its cost, and events are small beside frames.
    counts[topics.detections] = -(-partitions // 8)
    for name in names:
        needed = {"cleanup.policy": "compact" if name == topics.state else "delete"}
        shape = {"num_partitions": counts.get(name, 1), "replication_factor": replication}
        wishes = _wishes(settings, name) | {"min.insync.replicas": (replication // 2 + 1,)}
        answer = _request(
            admin, name, shape, needed | {key: str(values[0]) for key, values in wishes.items()}
        )
        if answer["error_code"] in REFUSED_SETTING:
            answer = _request(admin, name, shape, _allowed(admin, name, shape, needed, wishes))
        if answer["error_code"] not in (0, TopicAlreadyExistsError.errno):
            raise for_code(answer["error_code"])(f"{name}: {answer['error_message']}")
    admin.wait_for_topics(names, timeout_ms=60_000)


def grow_topic(admin: KafkaAdminClient, name: str, partitions: int) -> bool:
    """False if we may not."""
    try:
        admin.create_partitions({name: partitions})
    except InvalidPartitionsError:
        pass  # another lane or service was first
    except TopicAuthorizationFailedError, PolicyViolationError:
        return False
    return True


def _wishes(settings: Settings, name: str) -> Wishes:
    topics = settings.topics
    if name == topics.frames:
        largest = settings.max_frame_bytes + RECORD_OVERHEAD
        return {
            "retention.ms": (settings.frame_retention_s * 1000,),
            "segment.bytes": (max(128 * MIB, largest),),
            "max.message.bytes": (largest, *(n * MIB for n in (16, 8, 4, 2) if n * MIB < largest)),
            "message.timestamp.after.max.ms": (2**63 - 1,),  # a camera's wrong clock must not cost its frames
        }
    if name == topics.commands:
        return {"retention.ms": (DAY_MS,)}
    if name == topics.state:  # its open segment is never compacted, and a restart reads all of it
        return {
            "segment.bytes": (16 * MIB, 64 * MIB),
            "segment.ms": (10 * MINUTE_MS, 240 * MINUTE_MS),
            "max.message.bytes": (MESSAGE_BYTES,),
        }
    return {"retention.ms": (7 * DAY_MS,), "max.message.bytes": (MESSAGE_BYTES,)}


def _allowed(
    admin: KafkaAdminClient, name: str, shape: dict[str, int], needed: dict[str, str], wishes: Wishes
) -> dict[str, str]:
    """Asks about one value at a time, since brokers do not say in any common way which they refuse."""
    allowed = dict(needed)
    for key, values in wishes.items():
        for value in values:
            answer = _request(admin, name, shape, allowed | {key: str(value)}, validate_only=True)
            if answer["error_code"] not in REFUSED_SETTING:
                allowed[key] = str(value)
                break
        if allowed.get(key) != str(values[0]):
            instead = allowed.get(key, "the broker's default")
            log.info("Kafka does not take %s=%s for %s, which gets %s", key, values[0], name, instead)
    return allowed


def _request(
    admin: KafkaAdminClient,
    name: str,
    shape: dict[str, int],
    configs: dict[str, str],
    validate_only: bool = False,
) -> Any:
    wanted: Any = {name: {**shape, "configs": configs}}
    return admin.create_topics(wanted, validate_only=validate_only, raise_errors=False)["topics"][0]
