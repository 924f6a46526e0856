"""The one place where Kafka clients are made, so that every command gets TLS and SASL."""

import logging
import ssl
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaTimeoutError

from bem.core.certificates import tls_context
from bem.errors import BemError
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.kafka.oauth import TokenProvider
from bem_actors.kafka.patches import patch_transport
from bem_actors.kafka.refusals import net_client
from bem_actors.settings import Settings

RECORD_OVERHEAD = 2**16
"""Room for a frame's key, headers and batch."""


def producer(settings: Settings, **config: Any) -> KafkaProducer:
    defaults = {"max_request_size": settings.max_frame_bytes + RECORD_OVERHEAD}
    return _connect(KafkaProducer, settings, defaults | {"allow_auto_create_topics": False} | config)


def consumer(settings: Settings, **config: Any) -> KafkaConsumer:
    defaults = {
        "isolation_level": "read_committed",
        "auto_offset_reset": "earliest",
        "enable_auto_commit": False,
        "allow_auto_create_topics": False,
        "receive_message_max_bytes": 2**31 - 1,  # an oversized frame must be read to be refused
    }
    return _connect(KafkaConsumer, settings, defaults | config)


def admin(settings: Settings, **config: Any) -> KafkaAdminClient:
    return _connect(KafkaAdminClient, settings, config)


def reader(
    settings: Settings, topics: Sequence[str], from_start: bool = False, **config: Any
) -> KafkaConsumer:
    """A consumer outside any group. It sees all that is committed after this call returns."""
    client = consumer(settings, **config)
    if missing := sorted(set(topics) - client.topics()):
        client.close()
        raise BemError(f"There is no topic {', '.join(missing)} at {settings.bootstrap}: `bem run` makes it")
    partitions = [TopicPartition(topic, n) for topic in topics for n in client.partitions_for_topic(topic)]
    client.assign(partitions)
    if not from_start:
        for partition, offset in client.end_offsets(partitions).items():
            client.seek(partition, offset)
    return client


def _connect[Client](kind: Callable[..., Client], settings: Settings, config: dict[str, Any]) -> Client:
    kafka = settings.kafka
    common: dict[str, Any] = {
        "bootstrap_servers": settings.bootstrap,
        "client_id": "bem",
        "bootstrap_timeout_ms": 10_000,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": kafka.security_protocol,
    }
    if kind is not KafkaAdminClient:
        common["metrics_enabled"] = False
    if kafka.security_protocol.startswith("SASL"):
        common["sasl_mechanism"] = kafka.sasl_mechanism
    if kafka.sasl_mechanism == "OAUTHBEARER":
        common["sasl_oauth_token_provider"] = TokenProvider(kafka)
    elif kafka.password:
        common["sasl_plain_username"] = kafka.username
        common["sasl_plain_password"] = kafka.password.get_secret_value()
    if kafka.security_protocol.endswith("SSL"):
        common["ssl_context"] = _tls(settings)
    with ExitStack() as on_failure:  # a client that fails to connect leaves its thread and sockets open
        common["kafka_client"] = lambda **given: on_failure.enter_context(closing(net_client(**given)))
        try:
            client = kind(**common | config)
        except KafkaTimeoutError:
            raise KafkaUnavailable(
                f"Kafka does not answer {kafka.security_protocol} at {settings.bootstrap}. "
                "Check --bootstrap and kafka.security_protocol, or start a broker with `bem broker`."
            ) from None
        on_failure.pop_all()
        return client


def _tls(settings: Settings) -> ssl.SSLContext:
    kafka = settings.kafka
    try:
        context = tls_context(kafka.ca_file)
        if kafka.cert_file:
            password = kafka.key_password.get_secret_value() if kafka.key_password else ""
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password)
    except ssl.SSLError as error:
        raise BemError(f"Cannot load kafka.ca_file, cert_file or key_file (key_password): {error}") from None
    return context


# The client logs every retry. Failures that matter reach us as exceptions, and we report those.
logging.getLogger("kafka").setLevel(logging.CRITICAL)
patch_transport()
