"""kafka-python reads its sockets 4 KiB at a time: fifty calls for a frame, each giving up the GIL."""

import socket
from typing import Any

from kafka.net.transport import KafkaTCPTransport

_read_on = KafkaTCPTransport._sock_recv  # type: ignore[attr-defined]
CHUNK = 2**20


def _read_much(transport: Any) -> tuple[bytes, Exception | None]:
    """The client's own method is left to deal with a closed or failed socket."""
    connection: socket.socket = transport._sock
    try:
        data = connection.recv(CHUNK)
    except OSError:
        data = b""
    return (data, None) if data else _read_on(transport)


def read_in_large_chunks() -> None:
    """For all plain connections of this process."""
    KafkaTCPTransport._sock_recv = _read_much  # type: ignore[attr-defined]
