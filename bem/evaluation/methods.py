"""The methods that are compared. To add one, write a function that starts it and list it in METHODS."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from bem.camera import Camera
from bem.core.arrays import Array, Picture
from bem.core.boxes import Boxes
from bem.core.frame import Frame
from bem.core.view import View
from bem.detectors.interface import Detector, DetectorOutput
from bem.detectors.offline import go_offline
from bem.errors import UnreadableFrame
from bem.gate import Gate
from bem.labels.matching import boxes_of
from bem.media.pictures import decode
from bem.settings import PipelineSettings
from bem_schemas import FrameEvent

ALONE = "none"
RAISED_THRESHOLD = 0.75
MIN_FOREGROUND = 0.1


@dataclass
class Step:
    """One frame, and the one detector pass over it that the methods share."""

    frame: Frame
    view: View
    output: DetectorOutput
    candidates: Boxes
    """The output's boxes, down to a very low score."""
    reported: dict[str, Boxes] = field(default_factory=dict)
    """By method. The detector alone comes first, so the others can build on it."""
    events: dict[str, FrameEvent] = field(default_factory=dict)

    @cached_property
    def picture(self) -> Picture:
        return decode(self.frame.image, self.view.frame)


class MethodContext(NamedTuple):
    """What a method is started with, once for each camera."""

    name: str
    camera_id: str
    settings: PipelineSettings
    detector: Detector
    """The one that made the shared pass."""
    service_detector: Callable[[], Detector]
    """Loads it as the service would, which may be at a lower precision."""


Method = Callable[[Step], Boxes]


def product(context: MethodContext, method: str, full_frames: bool = True) -> Method:
    """The service's own gate and camera. With the gate on, they need detector passes of their own."""
    settings = context.settings.model_copy(update={"method": method, "full_frames": full_frames})
    detector = context.detector if full_frames else context.service_detector()
    gate = Gate(context.camera_id, settings, detector.info)
    camera = Camera(context.camera_id, settings, detector.info, detector.detect)

    def report(step: Step) -> Boxes:
        look, request = gate.look(step.frame)
        output: DetectorOutput | UnreadableFrame | None = None
        if request is not None:
            output = _above(step.output, request.floor) if full_frames else detector.detect([request])[0]
        if isinstance(output, UnreadableFrame):
            raise output
        step.events[context.name] = camera.update(look, output).event
        return boxes_of(step.events[context.name].detections)

    return report


def _above(output: DetectorOutput, floor: float) -> DetectorOutput:
    rows = output.scores > floor
    return replace(output, xyxy=output.xyxy[rows], scores=output.scores[rows], classes=output.classes[rows])


def raised_threshold(context: MethodContext) -> Method:
    return lambda step: step.reported[ALONE][step.reported[ALONE].scores > RAISED_THRESHOLD]


def shifted(scores: Array) -> Array:
    """The control for P-AUC: it knows nothing, and changes no ranking."""
    return np.asarray(expit(logit(scores) - 1))


def constant_shift(context: MethodContext) -> Method:
    def report(step: Step) -> Boxes:
        boxes = replace(step.reported[ALONE], scores=shifted(step.reported[ALONE].scores))
        return boxes[boxes.scores > context.settings.conf]

    return report


def bytetrack(context: MethodContext) -> Method:
    go_offline()
    from ultralytics.engine.results import Boxes as TrackerInput
    from ultralytics.trackers.byte_tracker import BYTETracker
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    options = YAML.load(ROOT / "cfg" / "trackers" / "bytetrack.yaml")
    options |= {"track_high_thresh": context.settings.conf, "new_track_thresh": context.settings.conf}
    tracker = BYTETracker(IterableSimpleNamespace(**options))

    def report(step: Step) -> Boxes:
        rows = np.c_[step.candidates.xyxy, step.candidates.scores, step.output.classes]
        tracks = tracker.update(TrackerInput(rows, step.view.frame[::-1])).reshape(-1, 8)
        xyxy = tracks[:, :4].clip(0, step.view.frame * 2)
        return replace(step.candidates[tracks[:, 7].astype(int)], xyxy=xyxy)

    return report


def mog2(context: MethodContext) -> Method:
    subtractor = cv2.createBackgroundSubtractorMOG2()

    def report(step: Step) -> Boxes:
        foreground = subtractor.apply(decode(step.frame.image, step.view.scaled)) == 255  # shadows are 127
        boxes = step.reported[ALONE]
        corners = (boxes.xyxy * step.view.scale).round().astype(int)
        patches = [foreground[y1:y2, x1:x2] for x1, y1, x2, y2 in corners]
        return boxes[np.array([patch.sum() > MIN_FOREGROUND * patch.size for patch in patches], bool)]

    return report


METHODS: dict[str, tuple[Callable[[MethodContext], Method], str]] = {
    ALONE: (partial(product, method="none"), "the detector alone"),
    "threshold": (raised_threshold, f"the threshold raised to {RAISED_THRESHOLD}"),
    "shift": (constant_shift, "1 taken from every logit: the control for P-AUC"),
    "bytetrack": (bytetrack, "ByteTrack with Ultralytics' defaults"),
    "mog2": (mog2, f"boxes with over {MIN_FOREGROUND:.0%} of MOG2 foreground"),
    "paper": (partial(product, method="paper"), "Background Embedding Memory as published"),
    "regional": (partial(product, method="regional"), "the regional memory and tracks, on full frames"),
    "default": (partial(product, method="regional", full_frames=False), "regional, with the change gate on"),
}
