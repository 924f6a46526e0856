"""Reads frames: JPEG or PNG bytes, or pictures that are already decoded. Does not import torch."""

import io
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from bem.core.arrays import FrameImage, Picture
from bem.errors import UnreadableFrame, quoted
from bem.media import jpeg

Size = tuple[int, int]
"""Width and height."""
Part = tuple[slice, slice]
"""Rows and columns, each with its start and stop."""

PNG = b"\x89PNG\r\n\x1a\n"
MAX_PNG_HEADER = 4 * 2**20
MALFORMED = (SyntaxError, OSError, ValueError, TypeError, struct.error)
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""cv2.flip's code for each EXIF orientation. Orientations from 5 up are transposed first."""


class Header(NamedTuple):
    stored: Size
    orientation: int
    structure: jpeg.Structure | None = None
    """None for a PNG."""

    def turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.orientation >= 5 else size


def measure(image: FrameImage, max_pixels: int) -> Size:
    """The upright size, from the header alone. Call it before `decode`, which sets no limit."""
    if isinstance(image, np.ndarray):
        width, height = _array_size(image)
    elif isinstance(image, bytes):
        header = read_header(image)
        width, height = header.turned(header.stored)
    else:
        width, height = image.size
    if width * height > max_pixels:
        detail = f"the frame is {width}x{height}, over the limit of {max_pixels:,} pixels (max_pixels)"
        raise UnreadableFrame("too_many_pixels", detail)
    return width, height


def decode(image: FrameImage, size: Size, grey: bool = False, exact: bool = False) -> Picture:
    """The upright picture at `size`. It may be `image` itself, so do not write to it.

    Grey is averaged over areas, which steadies it against noise. Colour is resized as Ultralytics
    does it, though a JPEG of twice the size or more is decoded smaller, unless `exact` is set.
    """
    picture = read_upright(image, size, grey, exact)
    return (
        _average(picture, size)
        if grey
        else _resize_part(picture, size, (slice(0, size[1]), slice(0, size[0])))
    )


def decode_parts(image: FrameImage, size: Size, parts: Sequence[Part], exact: bool) -> list[Picture]:
    """Parts of what `decode` gives in colour, for less work. Damage below them may go unnoticed."""
    picture = read_upright(
        image, size, False, exact, depth=max((rows.stop for rows, _ in parts), default=0) / size[1]
    )
    return [_resize_part(picture, size, part) for part in parts]


def within(size: Size, max_side: int | None) -> Size:
    """The size, scaled down if its long side is over `max_side`."""
    scale = min(1.0, max_side / max(size)) if max_side else 1.0
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def read_header(data: bytes) -> Header:
    if not data:
        raise UnreadableFrame("empty", "the frame has no bytes")
    if data.startswith(jpeg.START):
        structure = jpeg.read_structure(data)
        return Header(structure.size, _orientation(structure.exif), structure)
    if not data.startswith(PNG):
        detail = f"the frame is not a JPEG or PNG file: it starts with {quoted(data[:16])}"
        raise UnreadableFrame("not_an_image", detail)
    try:  # not Image.open, which has a pixel limit of its own
        file = PngImagePlugin.PngImageFile(io.BytesIO(data[:MAX_PNG_HEADER]))
    except MALFORMED as error:
        raise UnreadableFrame("corrupt", f"the PNG's header is truncated or damaged: {error}") from error
    return Header(file.size, _orientation(file.info.get("exif", b"")))


def _orientation(exif_block: bytes) -> int:
    if not exif_block:
        return 1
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


def read_upright(image: FrameImage, size: Size, grey: bool, exact: bool, depth: float = 1) -> Picture:
    """The upright picture, not yet resized. Only the share `depth` of it, from the top, need be right."""
    if isinstance(image, np.ndarray):
        return _in_colours(image, grey)
    if not isinstance(image, bytes):
        return image.read(image.size if exact else size, grey)
    header = read_header(image)
    if header.structure:
        least = header.stored if exact else header.turned(size)
        picture = jpeg.decode_jpeg(
            image, header.structure, least, grey, depth if header.orientation == 1 else 1
        )
    else:
        picture = _decode_png(image, grey)
    return _upright(picture, header.orientation)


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


def _resize_part(picture: Picture, size: Size, part: Part) -> Picture:
    """The pixels of `cv2.resize(picture, size)[part]`, from no more of the picture than it takes."""
    if picture.shape[1::-1] == size:
        return picture[part]
    (rows, height, top), (columns, width, left) = map(_span, part, picture.shape[:2], size[::-1], strict=True)
    resized = cv2.resize(picture[rows, columns], (width, height))
    return resized[part[0].start - top : part[0].stop - top, part[1].start - left : part[1].stop - left]


def _span(wanted: slice, length: int, resized: int) -> tuple[slice, int, int]:
    """A span of the source that covers `wanted` and ends where both grids meet; its new length and start."""
    periods = math.gcd(length, resized)
    before, after, margin = length // periods, resized // periods, resized // length + 1
    first, last = max((wanted.start - margin) // after, 0), min(-(-(wanted.stop + margin) // after), periods)
    return slice(first * before, last * before), (last - first) * after, first * after


def _average(picture: Picture, size: Size) -> Picture:
    height, width = picture.shape
    # OpenCV halves a picture many times faster than it averages by any other factor.
    while width >= 2 * size[0] and height >= 2 * size[1] and width % 2 == height % 2 == 0:
        width, height = width // 2, height // 2
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return picture if (width, height) == size else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
