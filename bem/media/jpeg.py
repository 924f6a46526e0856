"""JPEG files: a quick look at the header, and decoding no more than is needed."""

import re
import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from bem.core.arrays import Picture
from bem.errors import UnreadableFrame

START, START_OF_SCAN, END = b"\xff\xd8\xff", b"\xff\xda", b"\xff\xd9"
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
FRAME_MARKERS = bytes(set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC})
BASELINE, APP1 = b"\xc0", b"\xe1"
BLOCK = 16
MAX_SEGMENTS = 1000
MAX_SCANS = 100
"""Encoders write about ten. Each costs a pass over the picture, however few bytes it has."""
QUIRKS = ("extraneous bytes", "JFIF revision", "Invalid SOS parameters", "Adobe color transform")
"""libjpeg's warnings about habits of real cameras that leave the picture whole."""


class Structure(NamedTuple):
    size: tuple[int, int]
    exif: bytes
    height_at: int | None
    """Where the height is written, if this is a baseline file, which is decoded from the top down."""


def read_structure(data: bytes) -> Structure:
    """Not by Pillow, which takes several times as long on every frame, and seconds on one full of junk."""
    exif, end = b"", 2
    for _ in range(MAX_SEGMENTS):
        segment = SEGMENT.search(data, end)
        if not segment:
            break
        marker, start = segment[1], segment.end()
        end = start + max(int.from_bytes(segment[2]) - 2, 0)
        if marker == APP1 and not exif and data.startswith(b"Exif\0\0", start):
            exif = data[start:end]
        elif marker in FRAME_MARKERS and start + 5 <= len(data):
            height, width = struct.unpack_from(">HH", data, start + 1)
            if marker != BASELINE and data.count(START_OF_SCAN, end) > MAX_SCANS:
                raise UnreadableFrame("corrupt", f"the JPEG has more than {MAX_SCANS} scans")
            if width and height:
                return Structure((width, height), exif, start + 1 if marker == BASELINE else None)
            break
    raise UnreadableFrame("corrupt", "the JPEG's header is truncated or damaged: it gives no size")


def decode_jpeg(
    data: bytes, structure: Structure, least: tuple[int, int], grey: bool, depth: float
) -> Picture:
    """The picture as stored, at a size of `least` or more. Only the share `depth` from the top is valid."""
    width, height = structure.size
    # libjpeg can scale by any eighth, but only these are quicker than not scaling.
    factor = next((f for f in (8, 4, 2) if width >= f * least[0] and height >= f * least[1]), 1)
    picture = np.empty((-(-height // factor), -(-width // factor), 1 if grey else 3), np.uint8)
    rows = (int(depth * height) // BLOCK + 3) * BLOCK  # the blocks below lend their colour to the last rows
    if rows < height and (at := structure.height_at) and data.endswith(END):
        shorter = b"".join((data[:at], rows.to_bytes(2), memoryview(data)[at + 2 :]))
        _decode(shorter, picture[: rows // factor], strict=False)  # told of fewer rows, it stops early
    else:
        _decode(data, picture, strict=True)
    return picture[..., 0] if grey else picture


def _decode(data: bytes, target: Picture, strict: bool) -> None:
    height, width, channels = target.shape
    colours = "GRAY" if channels == 1 else "BGR"
    try:
        simplejpeg.decode_jpeg(
            data, colours, min_width=width, min_height=height, buffer=target, strict=strict
        )
    except ValueError as error:
        if data.rfind(END) < data.rfind(START_OF_SCAN):
            raise UnreadableFrame("corrupt", f"the JPEG is truncated after {len(data):,} bytes") from error
        if not strict or not any(quirk in str(error) for quirk in QUIRKS):
            raise UnreadableFrame("corrupt", f"the JPEG is damaged: {error}") from error
        _decode(data, target, strict=False)
