"""Pictures to the bytes of a frame."""

from contextlib import suppress

import cv2
import numpy as np
import simplejpeg

from bem.core.arrays import Picture
from bem.errors import UnreadableFrame
from bem.media.pictures import decode, measure


def within(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """The size, scaled down if its long side is over `max_side`."""
    scale = min(1.0, max_side / max(size)) if max_side else 1.0
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def encode_jpeg(picture: Picture, quality: int = 85, max_side: int | None = None) -> bytes:
    size = within((picture.shape[1], picture.shape[0]), max_side)
    if size != picture.shape[1::-1]:
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    data: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(picture), quality, "BGR", "420")
    return data


def frame_bytes(image: bytes | Picture, quality: int, max_side: int | None, max_pixels: int) -> bytes:
    """A JPEG or PNG file is sent as it is, unless it has to be scaled down."""
    if not isinstance(image, bytes):
        return encode_jpeg(image, quality, max_side)
    # The service gives an unreadable frame its dead letter, which names the cause.
    with suppress(UnreadableFrame):
        if max_side and max(size := measure(image, max_pixels)) > max_side:
            return encode_jpeg(decode(image, within(size, max_side)), quality)
    return image
