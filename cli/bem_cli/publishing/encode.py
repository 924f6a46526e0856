"""Pictures to the bytes of a frame."""

import sys
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg

from bem.core.arrays import FrameImage, Picture
from bem.errors import UnreadableFrame
from bem.media.pictures import decode, measure, within


def encode_jpeg(picture: Picture, quality: int = 85, max_side: int | None = None) -> bytes:
    size = within((picture.shape[1], picture.shape[0]), max_side)
    if size != picture.shape[1::-1]:
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    data: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(picture), quality, "BGR", "420")
    return data


def frame_bytes(image: FrameImage, quality: int, max_side: int | None, max_pixels: int) -> bytes:
    """A JPEG or PNG file is sent as it is, unless it has to be scaled down."""
    if not isinstance(image, bytes):
        return encode_jpeg(decode(image, measure(image, sys.maxsize)), quality, max_side)
    # The service gives an unreadable frame its dead letter, which names the cause.
    with suppress(UnreadableFrame):
        if max_side and max(size := measure(image, max_pixels)) > max_side:
            return encode_jpeg(decode(image, within(size, max_side)), quality)
    return image
