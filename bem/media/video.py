"""A video file or stream, decoded by FFmpeg, with a time for each frame."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import av

from bem.errors import SourceError

DEFAULT_FPS = 10.0
STATE_THEIR_LENGTH = ("mov", "matroska", "avi")
ONLY_DECODING_TIMES = ("avi", "asf")
"""These store no time of display. FFmpeg makes one up, which is out of order where H.264 has B-frames."""
SEGMENTED = ("hls", "dash")
WRONG_LOGIN = "the camera refused the login (401): check the user and the password"


class Video:
    """`label` names it in errors. With a `timeout` it is live. `fps` replaces its own times.

    `options` are FFmpeg's, and further keywords are PyAV's.
    """

    def __init__(
        self,
        target: str,
        label: str,
        fps: float | None,
        timeout: float | None = None,
        options: Mapping[str, str] | None = None,
        **opening: Any,
    ) -> None:
        self._label, self._live, self._fixed_rate = label, timeout is not None, fps is not None
        deadline = time.monotonic() + (timeout or math.inf)
        try:
            self._container = container = av.open(
                target, "r", options=dict(options or {}), timeout=timeout, **opening
            )
        except (av.FFmpegError, ValueError) as error:
            # FFmpeg's own error quotes the address, password and all, so it is not chained.
            cause = "timed out" if time.monotonic() >= deadline else _cause(error)
            raise SourceError(f"cannot open {label}: {cause}") from None
        # FFmpeg would draw a text file as a film of a terminal.
        if not container.streams.video or container.format.name == "tty":
            container.close()
            raise SourceError(f"{label} holds no video")
        self._stream = stream = container.streams.video[0]
        stream.codec_context.thread_type = "SLICE" if self._live else "AUTO"  # frame threads hold frames back
        # For a bare stream, such as raw H.264, the average is FFmpeg's default and not the stream's rate.
        is_bare = container.format.flags & av.format.Flags.no_timestamps.value
        own_rate = (is_bare and stream.codec_context.framerate) or stream.average_rate or stream.guessed_rate
        self.fps = fps or float(own_rate or DEFAULT_FPS)
        self._seconds = (container.duration or 0) / av.time_base
        self.count = None if self._live else stream.frames or round(self._seconds * self.fps) or None
        self.comes_in_bursts = self._live and (container.format.name in SEGMENTED or self._seconds > 0)
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)

    def timed(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame, with its seconds since the first."""
        origin: float | None = None
        seconds = -1 / self.fps
        try:
            for stated, frame in self._decoded():
                if self._fixed_rate or stated is None:
                    seconds += 1 / self.fps
                else:
                    origin = stated if origin is None else origin
                    seconds = stated - origin
                yield seconds, frame
        except av.FFmpegError as error:
            raise SourceError(f"{self._label} broke off: {_cause(error)}") from None
        if seconds < 0 and origin is None:
            raise SourceError(f"{self._label} holds no frame that can be decoded")

    def _decoded(self) -> Iterator[tuple[float | None, av.VideoFrame]]:
        kind = self._container.format.name
        decoding_times: deque[float] = deque()
        reached = 0.0
        for packet in self._container.demux():
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            if kind in ONLY_DECODING_TIMES and packet.dts is not None:
                decoding_times.append(float(packet.dts * packet.time_base))
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if self._live:
                    continue  # a lost packet: the next key frame mends the picture
                raise
            for frame in frames:
                assert isinstance(frame, av.VideoFrame)
                yield decoding_times.popleft() if decoding_times else frame.time, frame
        # FFmpeg takes the end of a file that was cut short for the end of the film.
        if kind.startswith(STATE_THEIR_LENGTH) and 0 < reached < self._seconds - 0.5:
            raise SourceError(
                f"{self._label} broke off after {reached:.1f} of its {self._seconds:.1f} seconds"
            )

    def close(self) -> None:
        self._container.close()


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "timed out"
    if isinstance(error, av.HTTPUnauthorizedError):
        return WRONG_LOGIN
    return str(error.strerror) if isinstance(error, av.FFmpegError) else "this system has no such input"
