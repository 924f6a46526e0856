"""Mends to kafka-python. They lean on its internals, so check them when raising its version."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka.errors import SaslAuthenticationFailedError, UnsupportedSaslMechanismError
from kafka.net import transport

from bem.errors import BemError

Receive = Callable[[Any], tuple[bytes, Exception | None]]
READ_BYTES = 2**20


def mend_client() -> None:
    """A refused login or certificate becomes an error at once, not a timeout, and frames are read faster."""
    logging.getLogger("kafka.net.manager").setLevel(logging.WARNING)
    logging.getLogger("kafka.net.manager").addFilter(_stop_at_refusal)
    for kind in vars(transport).values():
        if isinstance(kind, type) and (receive := vars(kind).get("_sock_recv")):
            plain = kind.__name__ == "KafkaTCPTransport"  # over TLS, no read gives more than 16 KiB
            kind._sock_recv = _with_last_words(_in_bulk(receive) if plain else receive)  # type: ignore[attr-defined]


def _in_bulk(receive: Receive) -> Receive:
    """The client reads 4 KiB at a time, and after each read waits its turn among our threads."""

    def receive_most_at_once(connection: Any) -> tuple[bytes, Exception | None]:
        with suppress(AttributeError, OSError):
            if data := connection._sock.recv(READ_BYTES):
                return data, None
        return receive(connection)

    return receive_most_at_once


def _with_last_words(receive: Receive) -> Receive:
    """A broker refuses and hangs up. If one read meets both, the client throws the refusal away."""

    def receive_data_first(connection: Any) -> tuple[bytes, Exception | None]:
        data, error = receive(connection)
        return data, None if data else error  # the socket stays closed, so the next read reports that

    return receive_data_first


def _stop_at_refusal(record: logging.LogRecord) -> bool:
    """The client only logs why it failed to connect. Raising from here ends its loop."""
    if record.funcName == "_do_bootstrap":
        for cause in record.args or ():
            if isinstance(cause, SaslAuthenticationFailedError):
                raise BemError("Kafka refused the login: wrong kafka.username or kafka.password")
            if isinstance(cause, UnsupportedSaslMechanismError):
                raise BemError(f"Kafka does not offer this kafka.sasl_mechanism: {cause}")
            if isinstance(cause, Exception) and ("CERTIFICATE" in str(cause) or "_ALERT_" in str(cause)):
                raise BemError(f"TLS to Kafka failed; check kafka.ca_file and kafka.cert_file: {cause}")
    return False
