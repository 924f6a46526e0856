"""Works on a decoded video frame's own planes, which saves the way through BGR at its full size."""

from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from bem.core.arrays import Array, Picture
from bem.media.pictures import Size, decode

FORMATS = ("yuv420p", "yuvj420p")
BT601, BT709 = (0.299, 0.114), (0.2126, 0.0722)
"""The weights of red and blue in luma. JPEG has the first."""
MATRICES = {1: BT709, 2: BT601, 5: BT601, 6: BT601}
"""By FFmpeg's number for a colour space, in which 2 is unstated."""


def has_planes(frame: av.VideoFrame, size: Size) -> bool:
    """Whether the frame is of the kind that nearly every camera sends."""
    is_even = not any(side % 2 for side in (frame.width, frame.height, *size))
    return is_even and frame.format.name in FORMATS and frame.colorspace in MATRICES and not frame.rotation


def luma(frame: av.VideoFrame, size: Size) -> Picture:
    """At that size, and in full range."""
    plane = decode(_plane(frame, 0), size, grey=True)
    gain, black, _ = _levels(frame)
    return _mixed(plane, gain, plane, 0, -gain * black)


def halved_frame(frame: av.VideoFrame) -> av.VideoFrame:
    """OpenCV halves several times as fast as FFmpeg scales. The sides must be multiples of 4."""
    half = av.VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    half.colorspace, half.color_range = frame.colorspace, frame.color_range
    for number in range(3):
        _plane(half, number)[:] = _halved(_plane(frame, number))
    return half


def jpeg_planes(
    frame: av.VideoFrame, size: Size, scaler: VideoReformatter
) -> tuple[Picture, Picture, Picture]:
    """Y, Cb and Cr at that size."""
    gain, black, chroma_gain = _levels(frame)
    matrix = MATRICES[frame.colorspace]
    halves = (frame.width, frame.height) == (2 * size[0], 2 * size[1])
    frame = frame if halves else scaler.reformat(frame, *size, threads=1)
    y, u, v = (_halved(_plane(frame, n)) if halves else _plane(frame, n) for n in range(3))
    weights = (_from_rgb(*BT601) @ np.linalg.inv(_from_rgb(*matrix)))[:, 1:] * chroma_gain
    tint, cb, cr = (_mixed(u, of_u, v, of_v, 128 * (1 - of_u - of_v)) for of_u, of_v in weights.tolist())
    if matrix == BT601:
        return _mixed(y, gain, y, 0, -gain * black), cb, cr
    tint = np.asarray(cv2.resize(tint, size), np.uint8)
    return _mixed(y, gain, tint, 1, -gain * black - 128), cb, cr


def _levels(frame: av.VideoFrame) -> tuple[float, int, float]:
    """The gain and the black of luma, and the gain of chroma."""
    is_full = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    return (1, 0, 1) if is_full else (255 / 219, 16, 255 / 224)


def _from_rgb(red: float, blue: float) -> Array:
    y = np.array([red, 1 - red - blue, blue])
    return np.array([y, ((0, 0, 1) - y) / (2 - 2 * blue), ((1, 0, 0) - y) / (2 - 2 * red)])


def _plane(frame: av.VideoFrame, number: int) -> Picture:
    plane = frame.planes[number]
    values: Picture = np.frombuffer(cast(bytes, plane), np.uint8)
    return values.reshape(-1, plane.line_size)[: plane.height, : plane.width]


def _halved(plane: Picture) -> Picture:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _mixed(first: Picture, share: float, second: Picture, other_share: float, offset: float) -> Picture:
    return cv2.addWeighted(first, share, second, other_share, offset)
