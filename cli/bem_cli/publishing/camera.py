"""One source on its way to Kafka, on a thread of its own, so that no camera waits for another."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bem.errors import BemError, SourceError
from bem.media.addresses import is_live, redact
from bem.media.sources import Capture, Source
from bem_actors.settings import Settings
from bem_actors.settings.publish import PublishSettings, SourceSettings
from bem_cli.publishing.captures import CaptureEncoder
from bem_cli.publishing.sender import FrameSender, NotSent
from bem_cli.publishing.thinning import Thinning

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 1, 30
STEADY_S = 10
"""A connection that lasted so long starts the back-off afresh."""
MAX_DRIFT_MS = 1000
LONGEST_WAIT_MS = 10_000
"""A longer step in a stream's times is a jump, not a pause."""

HasRoom = Callable[[str, int], bool]
"""Whether a camera that has sent so many frames may send another now."""


class CameraPublisher(threading.Thread):
    """`failure` is why it ended early, and `lost` counts the frames that it read but could not deliver."""

    def __init__(
        self,
        camera_id: str,
        source: SourceSettings,
        settings: Settings,
        sender: FrameSender,
        has_room: HasRoom,
    ) -> None:
        super().__init__(daemon=True)  # a read from a dead camera cannot be interrupted
        self.camera_id, self.sender = camera_id, sender
        self._location = source.source.get_secret_value()
        self._live = is_live(self._location)
        self._caps = settings.publish.caps_for(source, self._live)
        self._settings, self._has_room = settings, has_room
        self.stopping = threading.Event()
        self.failure: str | None = None
        self.lost = 0
        self._seq = self._ts_ms = 0

    def is_set_as(self, source: SourceSettings, publish: PublishSettings) -> bool:
        """Whether it would be started just as it was."""
        same_place = source.source.get_secret_value() == self._location
        return same_place and publish.caps_for(source, self._live).model_dump() == self._caps.model_dump()

    def run(self) -> None:
        try:
            self._follow_camera() if self._live else self._play_file()
        except Exception as error:
            self.failure = str(error)
            log.error(
                "%r stopped: %s", self.camera_id, error, exc_info=not isinstance(error, BemError | OSError)
            )
        self._settle()

    def _settle(self) -> None:
        """Waits for the frames in flight."""
        while True:
            try:
                return self.sender.flush()
            except NotSent as error:
                self._lose(error)

    def _play_file(self) -> None:
        folder_rate = self._caps.fps if Path(self._location).is_dir() else None
        while not self.stopping.is_set():
            with Source(self._location, folder_rate or None, options=self._caps) as source:
                begins_ms = max(_now_ms(), self._ts_ms + round(1000 / source.fps))
                began = time.monotonic() + (begins_ms - _now_ms()) / 1000
                encoder = CaptureEncoder(source, self._caps, self._settings.max_pixels)
                for own_ms, capture in self._captures(source):
                    if self._settings.publish.realtime:
                        self.stopping.wait(began + own_ms / 1000 - time.monotonic())
                    self._ts_ms = begins_ms + own_ms
                    self._send(encoder.encode(capture))
            if not self._settings.publish.loop:
                return

    def _follow_camera(self) -> None:
        delay = FIRST_RETRY_S
        while not self.stopping.is_set():
            connected = None
            try:
                with Source(self._location, options=self._caps) as source:
                    log.info("%r: connected to %s", self.camera_id, source.label)
                    connected = time.monotonic()
                    self._relay(source)
                cause = f"{redact(self._location)} ended its stream"
            except SourceError as error:
                cause = str(error)
            if connected and time.monotonic() - connected > STEADY_S:
                delay = FIRST_RETRY_S
            if not self.stopping.is_set():
                log.warning("%r: %s; trying again in %d s", self.camera_id, cause, delay)
            # Cameras behind one switch fail together; they should not all come back at the same instant.
            self.stopping.wait(delay * random.uniform(0.8, 1.2))
            delay = min(2 * delay, LAST_RETRY_S)

    def _relay(self, source: Source) -> None:
        """Times keep the camera's own steps, free of the network's jitter, but stay close to our clock."""
        settings, previous_ms = self._settings, None
        encoder = CaptureEncoder(source, self._caps, settings.max_pixels)
        thinning = Thinning() if self._caps.skip_unchanged else None
        for own_ms, capture in self._captures(source):
            now = _now_ms()
            if previous_ms is None:
                stepped = max(self._ts_ms, now - MAX_DRIFT_MS // 2)
            else:
                stepped = self._ts_ms + max(own_ms - previous_ms, 1)
            previous_ms = own_ms
            if source.comes_in_bursts and 0 < stepped - now < LONGEST_WAIT_MS:
                self.stopping.wait((stepped - now) / 1000)
                now = stepped
            self._ts_ms = min(max(stepped, now - MAX_DRIFT_MS), now)
            if thinning is None or thinning.wants(encoder.thumbnail(capture, settings.imgsz), self._ts_ms):
                self._send(encoder.encode(capture))

    def _captures(self, source: Source) -> Iterator[tuple[int, Capture]]:
        for timed in source.captures(self._caps.fps):
            # A file can wait for room. A camera cannot.
            while not (room := self._has_room(self.camera_id, self.sender.sent)) and not self._live:
                if self.stopping.wait(0.02):
                    break
            if self.stopping.is_set():
                return
            if room:
                yield timed

    def _send(self, image: bytes) -> None:
        try:
            self.sender.send(self.camera_id, image, self._seq, self._ts_ms)
        except NotSent as error:
            self._lose(error)
        self._seq += 1

    def _lose(self, error: NotSent) -> None:
        self.lost += 1
        if self.lost.bit_count() == 1:  # the 1st, 2nd, 4th, 8th..., so that the log stays readable
            log.error("%r: %s (frames lost so far: %d)", self.camera_id, error, self.lost)


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
