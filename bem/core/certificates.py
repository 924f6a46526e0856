"""How the certificates of cameras, brokers and receivers are checked."""

import ssl
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter


def tls_context(ca_file: Path | str | None) -> ssl.SSLContext:
    """Trusts the authorities in `ca_file`, or else the system's. Raises SSLError if the file holds none."""
    context = ssl.create_default_context(cafile=ca_file)
    if ca_file:
        # A private authority as openssl makes it states no key usage, which Python alone insists on.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def https_session(**pool_options: Any) -> requests.Session:
    """The options are those of urllib3's connections."""
    session, adapter = requests.Session(), HTTPAdapter()
    adapter.init_poolmanager(1, 1, **pool_options)
    session.mount("https://", adapter)
    return session
