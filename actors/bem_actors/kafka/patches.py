"""Patches to kafka-python. They lean on its internals, so check them when raising its version."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka.admin import AbortTransactionSpec
from kafka.net import transport

Receive = Callable[[Any], tuple[bytes, Exception | None]]
READ_BYTES = 2**20


def broker_count(admin: Any) -> int:
    """`describe_cluster` raises KeyError on the answer of Kafka before 3.7."""
    return len(admin._manager.cluster.brokers())


def write_marker(admin: Any, part: AbortTransactionSpec, commit: bool) -> None:
    """As `abort_transaction`, but it can commit too."""

    async def send() -> None:
        (leader,) = await admin._async_get_leader_for_partitions([part.topic_partition])
        request = admin._abort_transaction_request(part)
        request.markers[0].transaction_result = commit
        admin._abort_transaction_process_response(await admin._manager.send(request, node_id=leader), part)

    admin._manager.run(send)


def patch_transport() -> None:
    """Frames are read faster, and a broker's reason for hanging up is not lost."""
    for kind in vars(transport).values():
        if isinstance(kind, type) and (receive := vars(kind).get("_sock_recv")):
            plain = kind.__name__ == "KafkaTCPTransport"  # over TLS, no read gives more than 16 KiB
            kind._sock_recv = _data_before_error(_in_bulk(receive) if plain else receive)  # type: ignore[attr-defined]


def _in_bulk(receive: Receive) -> Receive:
    """The client reads 4 KiB at a time, and after each read waits its turn among our threads."""

    def receive_most_at_once(connection: Any) -> tuple[bytes, Exception | None]:
        with suppress(AttributeError, OSError):
            if data := connection._sock.recv(READ_BYTES):
                return data, None
        return receive(connection)

    return receive_most_at_once


def _data_before_error(receive: Receive) -> Receive:
    """A broker refuses and hangs up. If one read meets both, the client throws the refusal away."""

    def receive_data_first(connection: Any) -> tuple[bytes, Exception | None]:
        data, error = receive(connection)
        return data, None if data else error  # the socket stays closed, so the next read reports that

    return receive_data_first
