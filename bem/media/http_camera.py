"""A camera that serves its pictures over HTTP: as an MJPEG stream, or one for each request."""

import hashlib
import io
import logging
import time
import warnings
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import requests
from requests.auth import HTTPBasicAuth, HTTPDigestAuth
from urllib3.exceptions import InsecureRequestWarning

from bem.core.certificates import https_session, tls_context
from bem.media import jpeg
from bem.media.mjpeg import check_size, split_jpegs
from bem.media.pictures import PNG
from bem.media.tls import Trust

CHUNK = 2**16

logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warnings quote the address, query and all


class HttpCamera:
    """Its errors are those of requests and urllib3, and may quote the address."""

    def __init__(self, url: str, trust: Trust, timeout: float) -> None:
        address = urlsplit(url)
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        self._timeout = timeout
        self._verify: str | bool = trust.ca_file or False
        if trust.own_certificate:
            fingerprint, self._verify = hashlib.sha256(trust.own_certificate).hexdigest(), False
            self._session = https_session(assert_fingerprint=fingerprint)
        elif trust.ca_file:
            self._session = https_session(ssl_context=tls_context(trust.ca_file))
        else:
            self._session = requests.Session()
            warnings.simplefilter("ignore", InsecureRequestWarning)  # the user has asked for it
        self._response = self._get(self._url)
        if self._response.status_code == 401 and address.username is not None:
            self._response.close()
            user, password = address.username, address.password or ""
            if "digest" in self._response.headers.get("www-authenticate", "").lower():
                self._session.auth = HTTPDigestAuth(unquote(user), unquote(password))
            else:
                self._session.auth = HTTPBasicAuth(unquote_to_bytes(user), unquote_to_bytes(password))
            self._response = self._get(self._url)
        self._body = self._read_body()
        self._head = next(self._body, b"")
        kind = self._response.headers.get("content-type", "").lower()
        self._is_stream = kind.startswith("multipart/") or self._head.lstrip().startswith(b"--")
        self.has_pictures = (
            self._is_stream or kind.startswith("image/") or self._head.startswith((jpeg.START, PNG))
        )
        """If not, it is a video for FFmpeg."""
        self.playlist_url = self._response.url if self._head.startswith(b"#EXTM3U") else None

    def timed(self, fps: float) -> Iterator[tuple[float, bytes]]:
        """HTTP carries no times. A snapshot has that of its request, and a stream's picture its arrival's."""
        body: Iterator[bytes] = chain([self._head], self._body)
        began = requested = time.monotonic()
        while True:
            for number, picture in enumerate(_pictures_in(body, self._is_stream)):
                yield (time.monotonic() if number else requested) - began, picture
            if self._is_stream:
                return
            requested = max(requested + 1 / fps, time.monotonic())
            time.sleep(max(requested - time.monotonic(), 0))
            self._response = self._get(self._url)
            body = self._read_body()

    def download(self, url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        """A playlist or segment of HLS, for FFmpeg. Other hosts do not get the camera's login."""
        if url.startswith("crypto"):
            raise OSError("HLS with encrypted segments is not supported over https")
        part = {}
        if "end_offset" in options:
            part["Range"] = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}"
        is_camera = urlsplit(url).netloc == urlsplit(self._url).netloc
        response = self._get(url, headers=part, auth=None if is_camera else lambda request: request)
        response.raise_for_status()
        return io.BytesIO(response.content)

    def _get(self, url: str, **more: Any) -> requests.Response:
        return self._session.get(url, stream=True, timeout=self._timeout, verify=self._verify, **more)

    def _read_body(self) -> Iterator[bytes]:
        """As it comes, without waiting for a buffer to fill."""
        with self._response as response:
            response.raise_for_status()
            while chunk := response.raw.read1(CHUNK, decode_content=True):
                yield chunk

    def close(self) -> None:
        self._response.close()
        self._session.close()


def _pictures_in(body: Iterator[bytes], is_stream: bool) -> Iterator[bytes]:
    """A body that is neither a stream nor JPEG is passed on whole: it is a PNG, or is refused later."""
    data = next(body, b"")
    if is_stream or data.startswith(jpeg.START):
        yield from split_jpegs(chain([data], body))
        return
    for chunk in body:
        data += chunk
        check_size(data)
    yield data
