"""Reads frames: JPEG or PNG bytes, or pictures that are already decoded. Does not import torch."""

import io
import struct
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from bem.arrays import Picture
from bem.errors import UnreadableFrame

Size = tuple[int, int]
"""Width and height."""

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
MAX_SCANS = 100
"""Encoders write about ten. Each costs a pass over the picture, however few bytes it has."""
QUIRKS = ("extraneous bytes", "JFIF revision", "Invalid SOS parameters", "Adobe color transform")
"""libjpeg's warnings about habits of real cameras that leave the picture whole."""
MALFORMED = (SyntaxError, OSError, ValueError, TypeError, struct.error)
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""cv2.flip's code for each EXIF orientation. Orientations from 5 up are transposed first."""


class Header(NamedTuple):
    stored: Size
    orientation: int

    def turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.orientation >= 5 else size


def measure(image: bytes | Picture, max_pixels: int) -> Size:
    """The upright size, from the header alone. Call it before `decode`, which sets no limit."""
    if isinstance(image, np.ndarray):
        width, height = _array_size(image)
    else:
        header = read_header(image)
        width, height = header.turned(header.stored)
    if width * height > max_pixels:
        detail = f"the frame is {width}x{height}, over the limit of {max_pixels:,} pixels (max_pixels)"
        raise UnreadableFrame("too_many_pixels", detail)
    return width, height


def decode(image: bytes | Picture, size: Size, grey: bool = False, exact: bool = False) -> Picture:
    """The upright picture at `size`. It may be `image` itself, so do not write to it.

    Grey is averaged over areas, which steadies it against noise. Colour is resized as Ultralytics
    does it, though a JPEG of twice the size or more is decoded smaller, unless `exact` is set.
    """
    if isinstance(image, np.ndarray):
        picture = _in_colours(image, grey)
    else:
        header = read_header(image)
        if image.startswith(JPEG):
            picture = _decode_jpeg(
                image, header.stored, header.stored if exact else header.turned(size), grey
            )
        else:
            picture = _decode_png(image, grey)
        picture = _upright(picture, header.orientation)
    if grey:
        return _average(picture, size)
    return picture if picture.shape[1::-1] == size else cv2.resize(picture, size)


def read_header(data: bytes) -> Header:
    if not data:
        raise UnreadableFrame("empty", "the frame has no bytes")
    if not data.startswith((JPEG, PNG)):
        raise UnreadableFrame("not_an_image", f"the frame is not a JPEG or PNG file: it starts {data[:8]!r}")
    # Not Image.open, which has a pixel limit of its own.
    reader = JpegImagePlugin.JpegImageFile if data.startswith(JPEG) else PngImagePlugin.PngImageFile
    try:
        file = reader(io.BytesIO(data))
    except MALFORMED as error:
        raise UnreadableFrame("corrupt", f"the {reader.format} header is damaged: {error}") from error
    if file.info.get("progressive") and data.count(START_OF_SCAN) > MAX_SCANS:
        raise UnreadableFrame("corrupt", f"the JPEG has more than {MAX_SCANS} scans")
    return Header(file.size, _orientation(file.info["exif"]) if "exif" in file.info else 1)


def _orientation(exif_block: bytes) -> int:
    exif = Image.Exif()
    try:
        exif.load(exif_block)
        orientation = exif.get(ExifTags.Base.Orientation)
    except MALFORMED:
        return 1
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def _array_size(picture: Picture) -> Size:
    if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (1,), (3,), (4,)):
        detail = f"the frame is {picture.dtype} of shape {picture.shape}, not uint8 height x width x 3"
        raise UnreadableFrame("not_an_image", detail)
    if not picture.size:
        raise UnreadableFrame("empty", "the frame has no pixels")
    return picture.shape[1], picture.shape[0]


def _in_colours(picture: Picture, grey: bool) -> Picture:
    if picture.shape[2:] in ((), (1,)):
        return picture.reshape(picture.shape[:2]) if grey else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    if grey:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    return picture if picture.shape[2] == 3 else cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)


def _decode_jpeg(data: bytes, stored: Size, least: Size, grey: bool, strict: bool = True) -> Picture:
    # libjpeg can scale by any eighth, but only these are quicker than not scaling.
    factor = next((f for f in (8, 4, 2) if stored[0] >= f * least[0] and stored[1] >= f * least[1]), 1)
    try:
        picture: Picture = simplejpeg.decode_jpeg(
            data,
            "GRAY" if grey else "BGR",
            min_width=-(-stored[0] // factor),
            min_height=-(-stored[1] // factor),
            strict=strict,
        )
    except ValueError as error:
        if data.rfind(END_OF_IMAGE) < data.rfind(START_OF_SCAN):
            raise UnreadableFrame("corrupt", f"the JPEG is truncated after {len(data):,} bytes") from error
        if strict and any(quirk in str(error) for quirk in QUIRKS):
            return _decode_jpeg(data, stored, least, grey, strict=False)
        raise UnreadableFrame("corrupt", f"the JPEG is damaged: {error}") from error
    return picture[..., 0] if grey else picture


def _decode_png(data: bytes, grey: bool) -> Picture:
    try:
        picture = cv2.imdecode(
            np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        )
    except cv2.error:
        picture = None
    if picture is None:
        raise UnreadableFrame("corrupt", "the PNG is truncated or damaged")
    return _in_colours(picture, grey)


def _upright(picture: Picture, orientation: int) -> Picture:
    if orientation >= 5:
        picture = cv2.transpose(picture)
    return cv2.flip(picture, FLIPS[orientation]) if orientation in FLIPS else picture


def _average(picture: Picture, size: Size) -> Picture:
    height, width = picture.shape
    # OpenCV halves a picture many times faster than it averages by any other factor.
    while width >= 2 * size[0] and height >= 2 * size[1] and width % 2 == height % 2 == 0:
        width, height = width // 2, height // 2
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return picture if (width, height) == size else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
