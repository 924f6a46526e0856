"""Checks a camera's certificate, and tells FFmpeg and requests how to do the same."""

import socket
import ssl
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import certifi

from bem.core.certificates import tls_context
from bem.media.options import SourceOptions

PORTS = {"https": 443, "rtsps": 322}


class Trust(NamedTuple):
    ca_file: str | None
    """None: any certificate is accepted."""
    own_certificate: bytes | None = None
    """As DER, if `ca_file` holds the very certificate that the camera shows."""
    name: str | None = None
    """A name in that certificate. A camera's own seldom names the address at which it is reached."""

    def ffmpeg_options(self) -> dict[str, str]:
        if self.ca_file is None:
            return {"tls_verify": "0"}
        return {"tls_verify": "1", "ca_file": self.ca_file} | ({"verifyhost": self.name} if self.name else {})


def trust_for(url: str, options: SourceOptions, timeout: float) -> Trust:
    """Raises OSError or ValueError. It shakes hands once itself, since FFmpeg would not say what is wrong."""
    if not options.verify_tls:
        return Trust(None)
    ca_file = str(options.ca_file or ssl.get_default_verify_paths().cafile or certifi.where())
    address = urlsplit(url)
    if address.scheme not in PORTS:
        return Trust(ca_file)  # for a redirect
    server = address.hostname or "", address.port or PORTS[address.scheme]
    if options.ca_file:
        der, fields = _handshake(server, ca_file, timeout, check_name=False)
        listed = "".join(options.ca_file.read_text("ascii", "ignore").split())
        if "".join(ssl.DER_cert_to_PEM_cert(der).split()) in listed:
            return Trust(ca_file, der, _name_in(fields))
    if address.scheme == "rtsps":  # for https, requests connects before FFmpeg does
        _handshake(server, ca_file, timeout, check_name=True)
    return Trust(ca_file)


def _handshake(server: tuple[str, int], ca_file: str, timeout: float, check_name: bool) -> tuple[bytes, Any]:
    try:
        context = tls_context(ca_file)
    except ssl.SSLError:
        raise OSError(f"{ca_file} holds no certificate in PEM format") from None
    context.check_hostname = check_name
    with (
        socket.create_connection(server, timeout) as plain,
        context.wrap_socket(plain, server_hostname=server[0]) as secure,
    ):
        return secure.getpeercert(binary_form=True) or b"", secure.getpeercert()


def _name_in(fields: Any) -> str | None:
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [value for part in fields["subject"] for key, value in part if key == "commonName"]
    return names[0].replace("*", "camera") if names else None
