"""Opens a camera by its address, and says in plain words why that failed."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import requests
import urllib3

from bem.errors import SourceError
from bem.media.addresses import redact
from bem.media.http_camera import HttpCamera
from bem.media.options import SourceOptions
from bem.media.tls import trust_for
from bem.media.video import WRONG_LOGIN, Video


def open_camera(url: str, fps: float | None, options: SourceOptions, timeout: float) -> Video | HttpCamera:
    label = redact(url)
    scheme, _, rest = url.partition("://")
    url = f"{scheme.lower()}://{rest}"
    with explained(f"cannot open {label}"):
        trust = trust_for(url, options, timeout)
        if url.startswith(("http://", "https://")):
            camera = HttpCamera(url, trust, timeout)
            if camera.has_pictures:
                return camera
            camera.close()
            if camera.playlist_url and camera.playlist_url.startswith("https:"):
                return _open_hls(camera, camera.playlist_url, label, fps, timeout)
    # RTSP goes over TCP, which loses no packets, unless the camera speaks only UDP.
    return Video(url, label, fps, timeout, trust.ffmpeg_options() | {"rtsp_flags": "prefer_tcp"})


def _open_hls(camera: HttpCamera, url: str, label: str, fps: float | None, timeout: float) -> Video:
    """FFmpeg does not apply the playlist's TLS options to its segments, so we download them for it."""

    def download(*request: Any) -> BytesIO:
        with explained(f"cannot read {label}"):
            return camera.download(*request)

    return Video(url, label, fps, timeout, {"http_persistent": "0"}, format="hls", io_open=download)


@contextmanager
def explained(what: str) -> Iterator[None]:
    """The libraries' own errors quote the address, password and all, so they are not chained."""
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise SourceError(f"{what}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    if isinstance(error, requests.HTTPError) and (response := error.response) is not None:
        return WRONG_LOGIN if response.status_code == 401 else f"the camera answered {response.status_code}"
    while deeper := error.__cause__ or error.__context__:
        if type(error) is OSError:
            break
        error = deeper
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}): "
            "name the camera's own certificate with ca_file, or --ca-file"
        )
    if isinstance(error, urllib3.exceptions.SSLError):
        return "its certificate is not the one in ca_file"
    if isinstance(error, OSError) and not isinstance(error, requests.RequestException):
        return "timed out" if isinstance(error, TimeoutError) else error.strerror or str(error)
    if isinstance(error, ValueError):
        return "the address is malformed: percent-encode any @ / : ? or # in its password"
    return f"the connection failed ({type(error).__name__})"
