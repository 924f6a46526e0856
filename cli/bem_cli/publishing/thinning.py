"""Leaves out the frames of a live camera that show nothing new."""

from math import inf

from bem.core.arrays import Picture
from bem.gate.motion import MotionSensor

IDLE_MS = 2000
"""The longest step while nothing changes. It is well under what the method's clock takes for a gap."""
START_MS = 3000
"""All is sent at first, so that whoever is already in view is confirmed as early as ever."""
PAUSE_MS = 250
"""Changes that are closer are one movement. Key frames and a clock in the picture are further apart."""
AFTERMATH_MS = 2500
"""All is sent for up to so long after a movement: that is when its tracks settle or leave."""
APPEARANCE_SHARE, APPEARANCE_MS = 0.01, 1000
"""So large a change may be someone who is there all at once, and needs frames for so long to be confirmed."""


class Thinning:
    def __init__(self) -> None:
        self._sensor = MotionSensor()
        self._all_until = self._sent_at = self._changed_at = self._moving_since = -inf
        self._previous: int | None = None

    def wants(self, thumbnail: Picture | None, ts_ms: int) -> bool:
        """To be asked once for each frame, in order."""
        if self._previous is None or ts_ms < self._previous:  # our clock may be set back
            self._changed_at = -inf
            self._previous, self._all_until = ts_ms, ts_ms + START_MS
        step, self._previous = ts_ms - self._previous, ts_ms
        if thumbnail is None:
            return True  # the service answers with a dead letter, which names the cause
        if share := self._sensor.largest_change(thumbnail):
            if ts_ms - self._changed_at > max(PAUSE_MS, step):
                self._moving_since = ts_ms
            self._changed_at = ts_ms
            # In proportion, so that a flicker of noise costs few frames.
            aftermath = min(2 * (ts_ms - self._moving_since - PAUSE_MS), AFTERMATH_MS)
            aftermath = max(aftermath, APPEARANCE_MS if share >= APPEARANCE_SHARE else 0)
            self._all_until = max(self._all_until, ts_ms + aftermath)
        if wanted := ts_ms <= self._all_until or ts_ms + step - self._sent_at > IDLE_MS:
            self._sent_at = ts_ms
        return wanted
