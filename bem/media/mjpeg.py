"""Cuts an MJPEG stream into its pictures by JPEG's own markers. Cameras get the multipart framing wrong."""

import re
from collections.abc import Iterable, Iterator

from bem.media import jpeg

MARKER = re.compile(rb"\xff([\xc0-\xcf\xd8-\xfe])")
"""Not the stuffed bytes and restart markers that lie within a scan."""
START, END = b"\xd8", b"\xd9"
MAX_PICTURE_BYTES = 64 * 2**20


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Whatever lies between pictures is dropped. One that is cut short is passed on, to be refused later."""
    data, at = bytearray(), 0
    for chunk in chunks:
        data += chunk
        while True:
            if not at:
                start = data.find(jpeg.START)
                del data[: start if start >= 0 else -2]
                if start < 0:
                    break
                at = 2
            marker = MARKER.search(data, at)
            if marker is None:
                at = max(at, len(data) - 1)
                break
            if marker[1] in (START, END):
                end = marker.end() if marker[1] == END else marker.start()
                yield bytes(data[:end])
                del data[:end]
                at = 0
            elif marker.end() + 2 <= len(data):
                # A segment is skipped whole, since EXIF may hold a thumbnail with markers of its own.
                at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
            else:
                break
        check_size(data)
    if at:
        yield bytes(data)


def check_size(picture: bytes | bytearray) -> None:
    if len(picture) > MAX_PICTURE_BYTES:
        raise OSError(f"a picture has over {MAX_PICTURE_BYTES >> 20} MiB")
