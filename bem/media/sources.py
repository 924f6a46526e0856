"""Frames from a video file, an image, a folder of images, a network camera or a webcam."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from bem.core.arrays import FrameImage, Picture
from bem.core.frame import Frame
from bem.errors import SourceError, UnreadableFrame
from bem.media.addresses import SCHEME, is_live, name_of, redact
from bem.media.http_camera import HttpCamera
from bem.media.image_files import IMAGE_SUFFIXES, list_images, read_image
from bem.media.large_frames import LARGE_SIDE, LargeFrame
from bem.media.network import explained, open_camera
from bem.media.options import SourceOptions, aspect_ratio
from bem.media.pictures import Size, decode, measure, within
from bem.media.planes import has_planes
from bem.media.video import DEFAULT_FPS, Video

WEBCAM_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}
MOST_PIXELS_TO_STRETCH = 50_000_000
Capture = bytes | av.VideoFrame
"""A JPEG or PNG file, or a frame as the video's decoder gives it."""


class Source:
    """`fps` is the rate of a folder of images or of snapshots, or replaces a video's own times."""

    def __init__(
        self,
        location: str | Path,
        fps: float | None = None,
        timeout: float = 10.0,
        options: SourceOptions | None = None,
    ) -> None:
        location, options = str(location), options or SourceOptions()
        if fps is not None and not fps > 0:
            raise SourceError(f"the frame rate must be above 0, not {fps}")
        self.label, self.name, self.live = redact(location), name_of(location), is_live(location)
        self.files: list[Path] = []
        """The images, if the source is not a video."""
        self.stretch = 1.0, 1.0
        """By how much the last frame was stretched, across and down, to make its pixels square."""
        self._path = None if self.live else Path(location)
        self._aspect = options.aspect and aspect_ratio(options.aspect)
        self._reformatter = VideoReformatter()
        self._reader = self._open(location, fps, timeout, options)
        video = self._reader if isinstance(self._reader, Video) else None
        self.fps = video.fps if video else fps or DEFAULT_FPS
        self.count = video.count if video else len(self.files) or None
        self.comes_in_bursts = bool(video and video.comes_in_bursts)
        """It is live, but its frames are downloaded many at a time."""
        self._pixel_aspect = video.pixel_aspect if video else 1.0

    def _open(
        self, location: str, fps: float | None, timeout: float, options: SourceOptions
    ) -> Video | HttpCamera | None:
        if SCHEME.match(location):
            return open_camera(location, fps, options, timeout)
        if self.live:
            driver = WEBCAM_FORMATS.get(sys.platform, "video4linux2")
            by_number = driver == "video4linux2" and location.isdecimal()
            return Video(
                f"/dev/video{location}" if by_number else location, self.label, fps, timeout, format=driver
            )
        if not os.path.exists(location):
            hint = "" if self.label == location else "; an address starts with rtsp:// or http://"
            raise SourceError(f"{self.label}: no such file or folder{hint}")
        path = Path(location).absolute()
        if not (path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES):
            return Video(f"file:{path}", self.label, fps)
        self.files = list_images(path) if path.is_dir() else [path]
        if not self.files:
            raise SourceError(f"{self.label} holds no images ({' '.join(sorted(IMAGE_SUFFIXES))})")
        return None

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read."""
        return self.files or ([self._path] if self._path else [])

    def place(self, index: int) -> str:
        """Where a frame is, for a message."""
        return str(self.files[index]) if self.files else f"frame {index} of {self.label}"

    def frames(
        self, camera_id: str | None = None, max_fps: float | None = None, max_side: int | None = None
    ) -> Iterator[Frame]:
        """Frames numbered and timed from 0. `max_side` shrinks video, but not JPEG or PNG bytes."""
        return self._numbered(camera_id, self.captures(max_fps), lambda each: self.image_of(each, max_side))

    def lazy_frames(self, camera_id: str | None = None) -> Iterator[Frame]:
        """As `frames`, but the image of a large video frame is a `LazyPicture`."""
        return self._numbered(camera_id, self.captures(), self._lazy_image_of)

    def _numbered(
        self,
        camera_id: str | None,
        captures: Iterator[tuple[int, Capture]],
        image_of: Callable[[Capture], FrameImage],
    ) -> Iterator[Frame]:
        camera_id = camera_id or self.name
        for seq, (ts_ms, capture) in enumerate(captures):
            yield Frame(camera_id, f"{camera_id}/{seq}", seq, ts_ms, image_of(capture))

    def _lazy_image_of(self, capture: Capture) -> FrameImage:
        if isinstance(capture, av.VideoFrame):
            size = capture.width, capture.height
            if max(size) >= LARGE_SIDE and self.size_for(capture, None) == size and has_planes(capture, size):
                return LargeFrame(capture)
        return self.image_of(capture, None)

    def captures(self, max_fps: float | None = None) -> Iterator[tuple[int, Capture]]:
        """Frames with their milliseconds, before any work is spent on their pixels."""
        due = 0.0
        for seconds, item in self._timed(max_fps or self.fps):
            if max_fps:
                step = 1 / max_fps
                if due - 2 * step < seconds < due - 1e-3:
                    continue
                due = due + step if abs(seconds - due) < step else seconds + step
            yield round(seconds * 1000), read_image(item) if isinstance(item, Path) else item

    def image_of(self, capture: Capture, max_side: int | None) -> bytes | Picture:
        """Upright, and with square pixels."""
        if isinstance(capture, bytes):
            return self._from_bytes(capture)
        picture = self._reformatter.reformat(capture, *self.size_for(capture, max_side), "bgr24", threads=1)
        return np.ascontiguousarray(np.rot90(picture.to_ndarray(), round(capture.rotation / 90)))

    def _timed(self, snapshot_fps: float) -> Iterator[tuple[float, Path | bytes | av.VideoFrame]]:
        if isinstance(self._reader, Video):
            yield from self._reader.timed()
        elif isinstance(self._reader, HttpCamera):
            with explained(f"{self.label} broke off"):
                yield from self._reader.timed(snapshot_fps)
        else:
            yield from ((index / self.fps, file) for index, file in enumerate(self.files))

    def size_for(self, frame: av.VideoFrame, max_side: int | None) -> Size:
        """The size at which its pixels are square, before it is turned upright."""
        turns = round(frame.rotation / 90)

        def turned(width: int, height: int) -> Size:
            return (height, width) if turns % 2 else (width, height)

        stated = turned(round(frame.width * self._pixel_aspect), frame.height)
        return turned(*within(self._true_size(turned(frame.width, frame.height), stated), max_side))

    def _from_bytes(self, image: bytes) -> bytes | Picture:
        """Untouched, unless it has to be stretched."""
        if self._aspect:
            with suppress(UnreadableFrame):  # the pipeline refuses it, with the cause
                stored = measure(image, MOST_PIXELS_TO_STRETCH)
                if (size := self._true_size(stored, stored)) != stored:
                    return decode(image, size)
        return image

    def _true_size(self, stored: Size, stated: Size) -> Size:
        size = (max(round(stored[1] * self._aspect), 1), stored[1]) if self._aspect else stated
        self.stretch = size[0] / stored[0], size[1] / stored[1]
        return size

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
