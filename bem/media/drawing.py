"""Draws events on their frames, and writes the result as a video."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from bem.core.arrays import Picture
from bem.errors import BemError, writing
from bem.media.pictures import decode
from bem_schemas import FrameEvent

KEPT, SUPPRESSED, TEXT = (90, 200, 60), (70, 70, 235), (255, 255, 255)
MILLISECOND = Fraction(1, 1000)


def annotate(image: bytes | Picture, event: FrameEvent) -> Picture:
    """A BGR copy of the frame with kept boxes in green, and suppressed ones in red with their reasons."""
    picture = decode(image, (event.width, event.height)).copy()
    for gone in event.suppressed:
        _draw_box(picture, gone.box, f"{gone.label}: {gone.reason}", SUPPRESSED)
    for kept in event.detections:
        track = "" if kept.track_id is None else f" #{kept.track_id}"
        _draw_box(picture, kept.box, f"{kept.label}{track} {kept.score:.2f}", KEPT)
    if event.state != "ready":
        _draw_tag(picture, 0, 0, event.state.replace("_", " "), (60, 60, 60))
    return picture


def _zoom(picture: Picture) -> float:
    return max(max(map(int, picture.shape)) / 800, 0.8)


def _draw_box(picture: Picture, box: tuple[float, ...], text: str, colour: tuple[int, int, int]) -> None:
    x1, y1, x2, y2 = map(round, box)
    cv2.rectangle(picture, (x1, y1), (x2, y2), colour, round(2 * _zoom(picture)))
    _draw_tag(picture, x1, y1, text, colour)


def _draw_tag(picture: Picture, x: int, y: int, text: str, colour: tuple[int, int, int]) -> None:
    """Above x, y where there is room."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * _zoom(picture)
    (width, height), descent = cv2.getTextSize(text, font, scale, 1)
    x, y = max(min(x, picture.shape[1] - width - 4), 0), max(y, height + descent + 2)
    cv2.rectangle(picture, (x, y - height - descent - 2), (x + width + 4, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y - descent), font, scale, TEXT, 1, cv2.LINE_AA)


class VideoWriter:
    """H.264, at the size of the first picture and with each picture at its own time."""

    def __init__(self, path: Path, fps: float) -> None:
        try:
            self._container = av.open(f"file:{path.absolute()}", "w")
            self._stream = self._container.add_stream(
                "h264", Fraction(fps).limit_denominator(1001), {"preset": "ultrafast", "crf": "21"}
            )
        except ValueError as error:
            raise BemError(f"cannot write H.264 video to {path}: end its name with .mp4 or .mkv") from error
        self._stream.time_base = self._stream.codec_context.time_base = MILLISECOND
        self._path, self._last_ms, self._failed = path, -1, False

    def write(self, picture: Picture, ts_ms: int) -> None:
        if self._last_ms < 0:
            # Players want 4:2:0 colour, which needs even sides.
            encoder = self._stream.codec_context
            encoder.height, encoder.width = (side + side % 2 for side in picture.shape[:2])
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), "bgr24")
        self._last_ms = max(ts_ms, self._last_ms + 1)
        frame.pts, frame.time_base = self._last_ms, MILLISECOND
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        self._failed = True
        with writing(self._path):
            self._container.mux(self._stream.encode(frame))
        self._failed = False

    def close(self) -> None:
        try:
            if (
                self._last_ms >= 0 and not self._failed
            ):  # FFmpeg crashes if it gets packets after a failed write
                self._encode(None)
        finally:
            with writing(self._path):
                self._container.close()
