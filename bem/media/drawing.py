"""Draws events on their frames, and writes the result as a video."""

from collections.abc import Sequence
from fractions import Fraction
from math import dist
from pathlib import Path

import av
import cv2
import numpy as np

from bem.core.arrays import Array, FrameImage, Picture
from bem.errors import BemError, writing
from bem.media.pictures import decode
from bem_schemas import FrameEvent, Layout
from bem_schemas.layout import Point

KEPT, SUPPRESSED, TEXT = (90, 200, 60), (70, 70, 235), (255, 255, 255)
ZONE, LINE, MASK = (215, 90, 140), (190, 150, 0), (120, 110, 100)
MILLISECOND = Fraction(1, 1000)


def annotate(image: FrameImage, event: FrameEvent, layout: Layout | None = None) -> Picture:
    """A BGR copy of the frame with kept boxes in green, and suppressed ones in red with their reasons.

    A `layout` adds its zones in violet, its lines in blue with an arrow for `forward`, and its masks in grey.
    """
    picture = decode(image, (event.width, event.height)).copy()
    if layout:
        _draw_layout(picture, layout)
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


def _draw_layout(picture: Picture, layout: Layout) -> None:
    zoom, last_pixel = _zoom(picture), np.subtract(picture.shape[1::-1], 1)

    def outline(points: Sequence[Point], name: str, colour: tuple[int, int, int]) -> Array:
        corners: Array = (np.array(points) * last_pixel).round().astype(np.int32)
        cv2.polylines(picture, [corners], True, colour, round(2 * zoom), cv2.LINE_AA)
        x, y = corners[corners[:, 1].argmin()].tolist()
        _draw_tag(picture, x, y, name, colour)
        return corners

    for mask in layout.ignore:
        corners = outline(mask, "ignored", MASK)
        cv2.addWeighted(picture, 0.5, cv2.fillPoly(picture.copy(), [corners], MASK), 0.5, 0, dst=picture)
    for name, zone in layout.zones.items():
        outline(zone.points, name, ZONE)
    for name, line in layout.lines.items():
        start, end = outline(line, name, LINE)
        middle, (x, y) = (start + end) / 2, (end - start) * 24 * zoom / max(dist(start, end), 1)
        tail, tip = np.array([middle, middle + np.array([-y, x])], int).tolist()
        cv2.arrowedLine(picture, tail, tip, LINE, round(2 * zoom), cv2.LINE_AA, tipLength=0.4)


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
