"""How often a camera is looked at."""

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.clock import SHORTEST_STEP_S, Clock
from bem.gate.result import GateResult

FULL_PASS_EVERY_S = 10.0
FULL_PASS_EVERY_FRAMES = 100
SLIGHT_CHANGE_WAITS_S = 0.5
NEAR_MOTION = np.ones((5, 5), np.uint8)
"""A change within two cells of the last frame's change is the same thing, moving on."""
NEW_MOTION_SHARE = 0.05
ENTERING_S, CHEAP_SHARE = 0.3, 0.4
"""What comes in over the border is looked at in every frame for this long, while looks are this small."""


class Pace:
    def __init__(self, clock: Clock, look_every_s: float, stagger: float = 0.0) -> None:
        """`stagger`, under 1, is the share by which the first wait for a full pass is cut short."""
        self._clock, self._look_every_s, self._stagger = clock, look_every_s, stagger
        self._began_at = self._looked_at = self._full_due_at = self._entered_at = clock.now
        self._swept_at = 0.0
        self._since_full = 0
        self._share = 1.0
        self._moving: Array | None = None

    @property
    def waited_s(self) -> float:
        return self._clock.now - self._looked_at

    @property
    def slight_change_due(self) -> bool:
        """Whether specks and twitches are to be looked at too."""
        return self._clock.now - self._swept_at >= SLIGHT_CHANGE_WAITS_S

    def note_slight_change(self) -> None:
        self._swept_at = self._clock.now

    def full_pass_due(self) -> bool:
        """To be asked once for each frame."""
        self._since_full += 1
        clock = self._clock
        return clock.after_gap or clock.now >= self._full_due_at or self._since_full >= FULL_PASS_EVERY_FRAMES

    def can_wait(self, changed: Array) -> bool:
        """Whether all that has changed was already moving, and was looked at a moment ago."""
        clock = self._clock
        moving, self._moving = self._moving, changed
        # Timestamps that repeat say nothing of how far things have moved.
        if moving is None or not SHORTEST_STEP_S < clock.step < self._look_every_s:
            return False
        new = changed > cv2.dilate(moving.view(np.uint8), NEAR_MOTION)
        count = np.count_nonzero(new)
        if count - np.count_nonzero(new[1:-1, 1:-1]) > 1:
            self._entered_at = clock.now
        if clock.now - self._entered_at < ENTERING_S and self._share < CHEAP_SHARE:
            return False
        soon = self.waited_s + clock.step / 2 < self._look_every_s
        return bool(soon and count <= max(NEW_MOTION_SHARE * np.count_nonzero(changed), 3))

    def note(self, gated: GateResult) -> None:
        """The detector looks at this frame."""
        now = self._clock.now
        self._looked_at, self._share = now, gated.share
        if gated.kind == "full":
            # Often at first: a still thing whose score wavers round the threshold needs several chances.
            wait_s = min(max((now - self._began_at) / 4, 0.5), FULL_PASS_EVERY_S)
            if now == self._began_at or self._clock.after_gap:
                wait_s *= 1 - self._stagger
            self._full_due_at, self._since_full = now + wait_s, 0
