"""Chooses between a full pass, a partial pass and none."""

from bem.core.clock import Clock
from bem.core.frame import Frame
from bem.core.view import THUMB, View, fit
from bem.detectors.interface import InferenceRequest, ModelInfo
from bem.gate.change import pitch_for, thumbnail, thumbnails
from bem.gate.given import GivenSource
from bem.gate.pace import Pace
from bem.gate.planner import Planner
from bem.gate.result import GateResult
from bem.media.pictures import measure
from bem.settings import PipelineSettings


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
        self._planner: Planner | None = None
        self._looked_id: str | None = None

    def reset(self) -> None:
        """Forget the picture, so that the next look is a full pass."""
        self._planner = None

    def look(self, frame: Frame) -> tuple[GateResult, InferenceRequest | None]:
        """Raises UnreadableFrame, and is then as it was."""
        view = fit(*measure(frame.image, self._settings.max_pixels), self._settings.imgsz, self._info.stride)
        self._given.check(frame.boxes, view)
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

        own_boxes = frame.boxes is None
        pitch = pitch_for(view) if own_boxes and self._info.magnifies else THUMB
        small, fine = thumbnails(frame.image, view, pitch)
        self._clock.tick(frame.ts_ms)
        # After given boxes, our detector has none for the parts that have not changed, and so starts anew.
        if self._planner is None or (self._planner.view, self._planner.own_boxes) != (view, own_boxes):
            # Only tracks can place a box between looks.
            pace = Pace(self._clock, 1 / settings.max_looks_per_second if tracked else 0.0, self._stagger)
            self._planner = Planner(view, self._info, own_boxes, pace, small, fine)
        kind, canvas, changed, rescaled = self._planner.plan(small, fine)
        if kind in ("unchanged", "deferred"):
            return GateResult(*about, kind, self._looked_id, small if kind == "deferred" else None), None

        look = GateResult(*about, kind, self._looked_id if canvas else None, small, canvas, changed, rescaled)
        self._planner.note(look, fine)
        self._looked_id = frame.event_id
        return look, InferenceRequest(frame.image, view, self._floor, canvas, rescaled=rescaled)
