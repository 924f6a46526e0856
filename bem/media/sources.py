"""Frames from a video file, an image, a folder of images, a network camera or a webcam."""

import math
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from natsort import natsorted, ns

from bem.core.arrays import Picture
from bem.core.frame import Frame
from bem.errors import BemError

UNTOUCHED_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png"}
IMAGE_SUFFIXES = UNTOUCHED_SUFFIXES | {".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
DEFAULT_FPS = 10.0
STATE_THEIR_LENGTH = ("mov", "matroska", "avi")
WEBCAM_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 must be told to accept a title that is not UTF-8. Later versions always do, and lack the option."""
NAMELESS = {"video", "img", "img1", "images", "frames", "input", "jpegimages"}
"""Names that say nothing of the camera, so the folder above gives it its name."""


class SourceError(BemError):
    """A source cannot be opened, or broke off. The message holds no password."""


def redact(location: str) -> str:
    """A URL without its user, password and query. Some cameras take the password in the path."""
    scheme, is_url, rest = location.partition("://")
    if not is_url:
        return location
    # Passwords hold unescaped @ / and ?, so only what can be no part of one is shown.
    end = re.search(r"(?i)\?|(pass(word|wd)?|pwd|token)=|$", rest)
    shown = rest[rest.rfind("@") + 1 : end.start() if end else None]
    return f"{scheme}://{shown or '***'}"


def is_live(location: str) -> bool:
    """Whether it is a network camera or a webcam."""
    is_device = re.fullmatch(r"/dev/video\d+|video=.+", location) is not None
    return "://" in location or is_device or (location.isdecimal() and not Path(location).exists())


def name_of(location: str) -> str:
    """A camera id for a source that was given none. It holds no password."""
    path = Path(location)
    if "://" in location:
        return redact(location).partition("://")[2].strip("/")
    if is_live(location):
        return f"webcam-{path.name.removeprefix('video').removeprefix('=')}"
    name = path.resolve().name if path.is_dir() else path.stem
    return (name.lower() in NAMELESS and path.resolve().parent.name) or name


def list_images(folder: Path) -> list[Path]:
    """In natural order, without the hidden files that file managers leave."""
    files = (f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and not f.name.startswith("."))
    return natsorted(files, key=lambda file: file.stem, alg=ns.IGNORECASE)


def read_image(file: Path) -> bytes | Picture:
    """A JPEG or PNG file's bytes; any other image decoded."""
    if file.suffix.lower() in UNTOUCHED_SUFFIXES:
        return file.read_bytes()
    try:
        with file.open("rb") as data, av.open(data, "r") as container:
            return _upright(next(container.decode(video=0)), VideoReformatter(), None)
    except (av.FFmpegError, StopIteration, IndexError):
        return file.read_bytes()  # the pipeline refuses this one frame, with the cause, and goes on


class Source:
    """`fps` is the rate of a folder of images, or replaces a video's own times. `options` are FFmpeg's."""

    def __init__(
        self,
        location: str | Path,
        fps: float | None = None,
        timeout: float = 10.0,
        options: Mapping[str, str] | None = None,
    ) -> None:
        location, path = str(location), Path(location)
        if fps is not None and not fps > 0:
            raise SourceError(f"the frame rate must be above 0, not {fps}")
        self.label = redact(location)
        self.name = name_of(location)
        self.live = is_live(location)
        self.fps = fps or DEFAULT_FPS
        self.count: int | None = None
        self.files: list[Path] = []
        """The images, if the source is not a video."""
        self._path = None if self.live else path
        self._fixed_rate = fps is not None
        self._container: InputContainer | None = None

        if "://" in location:
            defaults = {"rtsp_transport": "tcp"} if location.lower().startswith("rtsp") else {}
            self._open(location, None, defaults | dict(options or {}), timeout)
        elif self.live:
            driver = WEBCAM_FORMATS.get(sys.platform, "video4linux2")
            device = (
                f"/dev/video{location}" if driver == "video4linux2" and location.isdecimal() else location
            )
            self._open(device, driver, dict(options or {}), timeout)
        else:
            self._open_path(path.absolute(), dict(options or {}))

    def _open_path(self, path: Path, options: dict[str, str]) -> None:
        if not path.exists():
            raise SourceError(f"{self.label}: no such file or folder")
        if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
            self.files = list_images(path) if path.is_dir() else [path]
            self.count = len(self.files)
            if not self.files:
                raise SourceError(f"{self.label} holds no images ({' '.join(sorted(IMAGE_SUFFIXES))})")
        else:
            self._open(f"file:{path}", None, options, None)

    def _open(self, target: str, driver: str | None, options: dict[str, str], timeout: float | None) -> None:
        deadline = time.monotonic() + (timeout or math.inf)
        try:
            container = av.open(target, "r", format=driver, options=options, timeout=timeout, **ANY_METADATA)
        except (av.FFmpegError, ValueError) as error:
            # FFmpeg's own error quotes the address, password and all, so it is not chained.
            cause = "timed out" if time.monotonic() >= deadline else _cause(error)
            raise SourceError(f"cannot open {self.label}: {cause}") from None
        # FFmpeg would draw a text file as a film of a terminal.
        if not container.streams.video or container.format.name == "tty":
            container.close()
            raise SourceError(f"{self.label} holds no video")
        self._container = container
        stream = container.streams.video[0]
        # Frame threads hold frames back.
        stream.codec_context.thread_type = "SLICE" if self.live else "AUTO"
        if not self._fixed_rate:
            self.fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
        if not self.live:
            self.count = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None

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
        camera_id = camera_id or self.name
        reformatter = VideoReformatter()
        seq, due = 0, 0.0
        for seconds, item in self._timed():
            if max_fps:
                step = 1 / max_fps
                if due - 2 * step < seconds < due - 1e-3:
                    continue
                due = due + step if abs(seconds - due) < step else seconds + step
            if isinstance(item, av.VideoFrame):
                image: bytes | Picture = _upright(item, reformatter, max_side)
            else:
                image = read_image(item) if isinstance(item, Path) else item
            yield Frame(camera_id, f"{camera_id}/{seq}", seq, round(seconds * 1000), image)
            seq += 1

    def _timed(self) -> Iterator[tuple[float, Path | bytes | av.VideoFrame]]:
        if self._container is None:
            yield from ((index / self.fps, file) for index, file in enumerate(self.files))
            return
        try:
            if self.live and self._container.format.name == "mpjpeg":
                yield from _arriving_jpegs(self._container)
            else:
                yield from self._decoded(self._container)
        except av.FFmpegError as error:
            raise SourceError(f"{self.label} broke off: {_cause(error)}") from None

    def _decoded(self, container: InputContainer) -> Iterator[tuple[float, av.VideoFrame]]:
        origin: float | None = None
        seconds = -1 / self.fps
        reached = 0.0
        for packet in container.demux():
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not container.streams.video[0]:
                continue
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if self.live:
                    continue  # a lost packet: the next key frame mends the picture
                raise
            for frame in frames:
                assert isinstance(frame, av.VideoFrame)
                if self._fixed_rate or frame.pts is None:
                    seconds += 1 / self.fps
                else:
                    origin = frame.time if origin is None else origin
                    seconds = frame.time - origin
                yield seconds, frame
        if seconds < 0 and origin is None:
            raise SourceError(f"{self.label} holds no frame that can be decoded")
        # FFmpeg takes the end of a file that was cut short for the end of the film.
        stated = (container.duration or 0) / av.time_base
        if container.format.name.startswith(STATE_THEIR_LENGTH) and 0 < reached < stated - 0.5:
            raise SourceError(f"{self.label} broke off after {reached:.1f} of its {stated:.1f} seconds")

    def close(self) -> None:
        if self._container is not None:
            self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _arriving_jpegs(container: InputContainer) -> Iterator[tuple[float, bytes]]:
    """HTTP MJPEG carries no times, so each picture is timed as it arrives."""
    origin: float | None = None
    for packet in container.demux(video=0):
        if packet.size:
            now = time.monotonic()
            origin = origin or now
            yield now - origin, bytes(packet)


def _upright(frame: av.VideoFrame, reformatter: VideoReformatter, max_side: int | None) -> Picture:
    scale = min(1.0, max_side / max(frame.width, frame.height)) if max_side else 1.0
    width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
    picture = reformatter.reformat(frame, width, height, "bgr24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "timed out"
    return str(error.strerror) if isinstance(error, av.FFmpegError) else "this system has no such input"
