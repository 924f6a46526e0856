"""A real single-node Apache Kafka on loopback, with no Docker and no system Java."""

from bem_cli.broker.server import Broker

__all__ = ["Broker"]
