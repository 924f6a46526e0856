"""Chooses between a full pass, a partial pass and none."""

import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.clock import Clock
from bem.core.frame import Frame
from bem.core.view import View, fit
from bem.detectors.interface import Canvas, InferenceRequest, ModelInfo
from bem.gate.change import Change, thumbnail
from bem.gate.given import GivenSource
from bem.gate.pace import Pace
from bem.gate.packing import changed_objects, pack, regions
from bem.gate.result import GateResult, Pass
from bem.media.pictures import measure
from bem.settings import PipelineSettings

SLIGHT_CHANGE_WAITS_S = 0.5


class Gate:
    """One camera's gate. It sees pictures only, never results, so it can run ahead of the detector."""

    def __init__(
        self, camera_id: str, settings: PipelineSettings, info: ModelInfo, stagger: float = 0
    ) -> None:
        """Cameras that start together and differ in `stagger`, from 0 to 1, get their full passes apart."""
        self._settings, self._stagger = settings, stagger
        self._info = info
        self._floor = settings.detector_floor(camera_id)
        self._given = GivenSource(settings)
        self._clock = Clock()
        self._watch: tuple[View, Change, Pace] | None = None
        self._looked_id: str | None = None
        self._swept_at = 0.0

    def reset(self) -> None:
        """Forget the picture, so that the next look is a full pass."""
        self._watch = None

    def look(self, frame: Frame) -> tuple[GateResult, InferenceRequest | None]:
        """Raises UnreadableFrame, and is then as it was."""
        view = fit(*measure(frame.image, self._settings.max_pixels), self._settings.imgsz, self._info.stride)
        self._given.check(frame.boxes, view)
        if self._given.in_use and frame.boxes is None:
            self.reset()  # our detector has no boxes for the parts that have not changed
        return self._given.attach(frame.boxes, *self._look(frame, view))

    def _look(self, frame: Frame, view: View) -> tuple[GateResult, InferenceRequest | None]:
        settings = self._settings
        about = frame.event_id, frame.seq, frame.ts_ms, view
        if settings.method == "paper":
            return GateResult(*about, "full", image=frame.image), InferenceRequest(
                frame.image, view, self._floor, embed=True
            )
        tracked = settings.method == "regional"
        if settings.full_frames:
            small = thumbnail(frame.image, view) if tracked else None
            return GateResult(*about, "full", thumbnail=small), InferenceRequest(
                frame.image, view, self._floor
            )

        small = thumbnail(frame.image, view)
        self._clock.tick(frame.ts_ms)
        if self._watch is None or self._watch[0] != view:
            # Only tracks can place a box between looks.
            look_every_s = 1 / settings.max_looks_per_second if tracked else 0.0
            self._watch = view, Change(small), Pace(self._clock, look_every_s, self._stagger)
        _, change, pace = self._watch
        changed = change.measure(small)
        kind, canvas = self._choose(small, changed, *self._watch)
        if kind in ("unchanged", "deferred"):
            return GateResult(*about, kind, self._looked_id, small if kind == "deferred" else None), None

        change.accept(small, canvas.tiles if canvas else None, pace.waited_s)
        if canvas:
            look = GateResult(*about, kind, self._looked_id, small, canvas, changed)
        else:
            look = GateResult(*about, kind, thumbnail=small)
        pace.note(look)
        self._looked_id = frame.event_id
        return look, InferenceRequest(frame.image, view, self._floor, canvas)

    def _choose(
        self, small: Picture, changed: Array, view: View, change: Change, pace: Pace
    ) -> tuple[Pass, Canvas | None]:
        if pace.full_pass_due():
            return "full", None
        if not np.count_nonzero(changed):
            return "unchanged", None
        if pace.can_wait(changed):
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
