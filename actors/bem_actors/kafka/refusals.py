"""Makes a refused login or certificate an error at once. kafka-python would try again until its timeout."""

import logging
from collections.abc import Callable
from typing import Any

from kafka.errors import SaslAuthenticationFailedError, UnsupportedSaslMechanismError
from kafka.net import transport

from bem.errors import BemError

Receive = Callable[[Any], tuple[bytes, Exception | None]]


def raise_refusals() -> None:
    """This leans on the client's internals. If they change, a refusal is again reported as a timeout."""
    logging.getLogger("kafka.net.manager").setLevel(logging.WARNING)
    logging.getLogger("kafka.net.manager").addFilter(_stop_at_refusal)
    for kind in vars(transport).values():
        if isinstance(kind, type) and (receive := vars(kind).get("_sock_recv")):
            kind._sock_recv = _with_last_words(receive)  # type: ignore[attr-defined]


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
