"""Chooses between a full pass, a partial pass and none."""

import cv2
import numpy as np

from bem.arrays import Array, Picture
from bem.clock import SHORTEST_STEP_S, Clock
from bem.detectors.interface import Canvas, Job, ModelInfo
from bem.frame import Frame
from bem.gate.change import Change, thumbnail
from bem.gate.look import Look, Pass
from bem.gate.packing import changed_objects, pack, regions
from bem.pictures import measure
from bem.rules import detector_floor
from bem.settings import PipelineSettings
from bem.view import View, fit

FULL_PASS_EVERY_S = 10.0
FULL_PASS_EVERY_FRAMES = 100
SLIGHT_CHANGE_WAITS_S = 0.5
NEAR_MOTION = np.ones((5, 5), np.uint8)
"""A change within two cells of the last frame's change is the same thing, moving on."""
NEW_MOTION_SHARE = 0.05


class Gate:
    """One camera's gate. It sees pictures only, never results, so it can run ahead of the detector."""

    def __init__(self, camera_id: str, settings: PipelineSettings, info: ModelInfo) -> None:
        self._settings = settings
        self._info = info
        self._floor = detector_floor(settings, camera_id)
        # Only tracks can place a box between looks.
        self._look_every_s = 1 / settings.max_looks_per_second if settings.method == "regional" else 0.0
        self._clock = Clock()
        self._change: Change | None = None
        self._view: View | None = None
        self._moving: Array | None = None
        self._looked_id: str | None = None
        self._looked_at = self._full_at = self._swept_at = 0.0
        self._since_full = 0

    def reset(self) -> None:
        """Forget the picture, so that the next look is a full pass."""
        self._change = None

    def look(self, frame: Frame) -> tuple[Look, Job | None]:
        """Raises UnreadableFrame, and is then as it was."""
        settings = self._settings
        view = fit(*measure(frame.image, settings.max_pixels), settings.imgsz, self._info.stride)
        about = frame.event_id, frame.seq, frame.ts_ms, view
        if settings.method == "paper":
            return Look(*about, "full", image=frame.image), Job(frame.image, view, self._floor, embed=True)
        if settings.full_frames:
            small = thumbnail(frame.image, view) if settings.method == "regional" else None
            return Look(*about, "full", thumbnail=small), Job(frame.image, view, self._floor)

        small = thumbnail(frame.image, view)
        self._clock.tick(frame.ts_ms)
        self._since_full += 1
        if self._change is None or view != self._view:
            self._change, self._view, self._moving = Change(small), view, None
            self._since_full = FULL_PASS_EVERY_FRAMES
        changed = self._change.measure(small)
        kind, canvas = self._choose(self._change, small, changed, view)
        if kind in ("unchanged", "deferred"):
            return Look(*about, kind, self._looked_id), None

        now = self._clock.now
        self._change.accept(small, canvas.tiles if canvas else None, now - self._looked_at)
        if canvas:
            look = Look(*about, kind, self._looked_id, small, canvas, changed)
        else:
            look = Look(*about, kind, thumbnail=small)
            self._full_at, self._since_full = now, 0
        self._looked_id, self._looked_at = frame.event_id, now
        return look, Job(frame.image, view, self._floor, canvas)

    def _choose(
        self, change: Change, small: Picture, changed: Array, view: View
    ) -> tuple[Pass, Canvas | None]:
        moving, self._moving = self._moving, changed
        overdue = self._clock.now - self._full_at >= FULL_PASS_EVERY_S
        if overdue or self._since_full >= FULL_PASS_EVERY_FRAMES:
            return "full", None
        if not changed.any():
            self._moving = moving
            return "unchanged", None
        if moving is not None and self._can_wait(changed, moving):
            return "deferred", None
        slight_too = self._clock.now - self._swept_at >= SLIGHT_CHANGE_WAITS_S
        objects = changed_objects(changed, change.foreground(small), slight_too)
        if not objects.any():
            return "unchanged", None
        if slight_too:
            self._swept_at = self._clock.now
        parts = regions(objects) if self._info.takes_canvases else None
        canvas = pack(parts, view.size) if parts else None
        return "partial" if canvas else "full", canvas

    def _can_wait(self, changed: Array, moving: Array) -> bool:
        clock = self._clock
        # Timestamps that repeat say nothing of how far things have moved.
        if (
            clock.step <= SHORTEST_STEP_S
            or clock.now - self._looked_at + clock.step / 2 >= self._look_every_s
        ):
            return False
        new = changed > cv2.dilate(moving.view(np.uint8), NEAR_MOTION)
        return bool(np.count_nonzero(new) <= max(NEW_MOTION_SHARE * np.count_nonzero(changed), 3))
