"""Whether one camera is online, frozen or offline, and what is usual for it."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from bem.core.frame import Frame
from bem.errors import UnreadableFrame
from bem.media.pictures import decode
from bem_actors.settings import Settings
from bem_schemas import CameraEvent

Status = Literal["online", "frozen", "offline"]

INTERVALS = 3
"""A camera may miss two snapshots in a row."""
FIRST_FRAME_PATIENCE = 30
"""Times `offline_s`, while a camera has sent one frame only and may be of any kind."""
LONGEST_INTERVAL_S = 86_400
INTERVAL_DECAY = 0.8
BURST_SHARE = 0.05
"""Frames that come within this share of the pauses around them are one snapshot."""
STEADY_S = 300
"""After so long without a pause, any camera counts as a stream again."""
LEAST_REPEATS = 4
RECENT_PICTURES = 32
"""An encoder that is fed one picture goes round a few versions of it, from one key frame to the next."""
LEAST_CONTRAST = 2
"""In grey levels. A working camera in the dark gives the same flat picture all night."""
JPEG_SCAN = b"\xff\xda"


@dataclass(slots=True)
class CameraHealth:
    """It is stored as JSON."""

    status: Status = "online"
    frame_id: str = ""
    """Of its newest frame, as is `ts_ms`."""
    ts_ms: int = 0
    silent_s: float = 0
    """The silence at which it went offline."""
    interval_s: float | None = None
    """Its usual pause: 0 for a stream, and None until its second frame."""
    pause_s: float = 0
    """Its last pause."""
    steady_s: float = 0
    """How long it has sent since."""
    checksums: list[int] = field(default_factory=list)
    """Of its newest distinct pictures."""
    repeats: int = 0
    repeated_s: float = 0

    def patience_s(self, settings: Settings) -> float:
        """The longest silence that is normal for it."""
        if self.interval_s is None:
            return FIRST_FRAME_PATIENCE * settings.offline_s
        return max(settings.offline_s, INTERVALS * self.interval_s)

    def add_frame(self, frame: Frame, waited_s: float, settings: Settings) -> CameraEvent | None:
        """`waited_s` is the time since the last frame by our own clock, which stands while we are down."""
        stamped_s = (frame.ts_ms - self.ts_ms) / 1000
        gap_s, step_s = max(stamped_s, waited_s), stamped_s if stamped_s > 0 else waited_s
        before = self.status
        unwell_s = max(gap_s, self.silent_s) if before == "offline" else self.repeated_s + step_s
        if self.frame_id:
            self._learn_interval(gap_s, step_s, settings.offline_s / INTERVALS)
        self.frame_id, self.ts_ms = frame.event_id, frame.ts_ms
        step_s = 0 if before == "offline" else min(step_s, self.patience_s(settings))
        frozen = self._repeats_for_long(frame, step_s, settings.frozen_s)
        self.status = "frozen" if frozen else "online"
        if self.status == before:
            return None
        return self._event(frame.camera_id, self.ts_ms, self.repeated_s if frozen else unwell_s)

    def go_offline(self, camera_id: str, silent_s: float) -> CameraEvent:
        self.status, self.silent_s = "offline", silent_s
        return self._event(camera_id, self.ts_ms + round(silent_s * 1000), silent_s)

    def _learn_interval(self, gap_s: float, step_s: float, least_pause_s: float) -> None:
        """Pauses that follow one another are its habit. One between runs of frames is an outage."""
        gap_s = min(gap_s, LONGEST_INTERVAL_S)
        if gap_s <= least_pause_s:
            self.steady_s += step_s
            if self.steady_s >= min(self.interval_s or 0, STEADY_S):
                self.interval_s = 0
            return
        shorter_s = min(gap_s, self.pause_s)
        if self.interval_s is None:
            self.interval_s = gap_s
        elif self.steady_s <= min(BURST_SHARE * shorter_s, least_pause_s):
            self.interval_s = max(shorter_s, INTERVAL_DECAY * self.interval_s)
        self.pause_s, self.steady_s = gap_s, 0

    def _repeats_for_long(self, frame: Frame, step_s: float, frozen_s: float) -> bool:
        """Video repeats a still scene exactly, but only until a key frame brings the sensor's noise."""
        checksum = _checksum(frame)
        if checksum not in self.checksums:
            self.checksums = [*self.checksums, checksum][-RECENT_PICTURES:]
            self.repeats, self.repeated_s = 0, 0
            return False
        self.repeats, self.repeated_s = self.repeats + 1, self.repeated_s + step_s
        if not 0 < frozen_s <= self.repeated_s or self.repeats < LEAST_REPEATS:
            return False
        if self.status == "frozen" or _has_contrast(frame):
            return True
        self.repeated_s = 0
        return False

    def _event(self, camera_id: str, ts_ms: int, duration_s: float) -> CameraEvent:
        return CameraEvent(
            event_id=f"{self.frame_id}/{self.status}",
            camera_id=camera_id,
            ts_ms=ts_ms,
            type=self.status,
            frame_id=self.frame_id,
            duration_s=round(duration_s, 1),
        )


def _checksum(frame: Frame) -> int:
    """Leaves out a JPEG's header, in which some cameras write the time."""
    data = frame.image
    assert isinstance(data, bytes)  # as all that come from Kafka
    return zlib.crc32(memoryview(data)[max(data.find(JPEG_SCAN, 0, 2**16), 0) :])


def _has_contrast(frame: Frame) -> bool:
    with suppress(UnreadableFrame):
        return bool(decode(frame.image, (64, 48), grey=True).std() >= LEAST_CONTRAST)
    return False
