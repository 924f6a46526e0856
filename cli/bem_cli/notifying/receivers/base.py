"""What every kind of receiver shares. No message here holds a secret of an address."""

import base64
import json
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import SplitResult, urlsplit

from bem.core.certificates import tls_context
from bem.errors import BemError
from bem_cli.notifying.events import Event, sentence

TIMEOUT_S = 10


class NotTaken(BemError):
    """A send failed, and the receiver or the message may be the cause."""


class Unreachable(NotTaken):
    """The receiver takes nothing at present."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class RefusedForGood(NotTaken):
    """The receiver will never take this message."""


class Receiver(Protocol):
    label: str
    digests: bool
    """People read it, so several events may go as one message. Otherwise `events` holds one."""

    def send(self, events: Sequence[Event], picture: bytes | None) -> None:
        """Returns once the receiver has confirmed the message, or raises NotTaken."""


def as_json(event: Event, picture: bytes | None) -> bytes:
    extras = {"text": sentence(event), "picture": base64.b64encode(picture).decode() if picture else None}
    return json.dumps(event.model_dump(mode="json") | extras).encode()


def split_address(url: str) -> tuple[SplitResult, str]:
    """Its parts, and its scheme and host as a label: a path may be a secret too."""
    try:
        address = urlsplit(url)
        if not address.hostname or address.port == 0 or "#" in url:
            raise ValueError
        address.hostname.encode("idna")
    except ValueError:
        raise BemError("its address is malformed: percent-encode any @ / : ? or # in its password") from None
    # With a bare / or ? in a password, its first half is taken for the host and the port.
    host = "***" if "@" in address.path + address.query else address.netloc.rpartition("@")[2]
    return address, f"{address.scheme}://{host}"


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return tls_context(ca_file)
    except ssl.SSLError:
        raise BemError(f"{ca_file} holds no certificate as PEM") from None


def root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error


def describe(error: BaseException) -> str:
    """Never the error's own text, in which libraries quote the address."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}): see ca_file"
    if isinstance(error, TimeoutError):
        return f"no answer in {TIMEOUT_S} s"
    return getattr(error, "strerror", None) or f"the connection failed ({type(error).__name__})"
