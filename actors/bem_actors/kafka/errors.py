"""Faults of Kafka that the service outlasts."""

from bem.errors import BemError


class KafkaUnavailable(BemError):
    """No broker answers. The service waits; other commands stop."""


class TheirTopicMissing(BemError):
    """The topic that `frames_topic` names is not there. A service that has been reading it waits for it."""


class TopicDeleted(Exception):
    """A topic is gone or was made again, so what a lane knows of its offsets no longer holds."""
