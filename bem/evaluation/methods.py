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
from bem_schemas import FrameEvent, ObjectEvent

ALONE, DEFAULT = "none", "default"
RAISED_THRESHOLD = 0.75
MIN_FOREGROUND = 0.1


class Tracks(NamedTuple):
    """What a method with a tracker gives for a frame, besides its boxes."""

    ids: Array
    """For each box that is reported, its track's id, or -1."""
    arrivals: Boxes


@dataclass
class Step:
    """One frame, and the one detector pass over it that the methods share."""

    frame: Frame
    view: View
    output: DetectorOutput
    candidates: Boxes
    """The detector's boxes, down to a very low score."""
    reported: dict[str, Boxes] = field(default_factory=dict)
    """By method. The detector alone comes first, so the others can build on it."""
    tracks: dict[str, Tracks] = field(default_factory=dict)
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


def service_method(context: MethodContext, method: str, full_frames: bool = True) -> Method:
    """The service's own gate and camera. With the gate on, they need detector passes of their own."""
    settings = context.settings.model_copy(update={"method": method, "full_frames": full_frames})
    detector = context.detector if full_frames else context.service_detector()
    gate = Gate(context.camera_id, settings, detector.info)
    camera = Camera(context.camera_id, settings, detector.info, detector.detect)

    def report(step: Step) -> Boxes:
        gate_result, request = gate.look(step.frame)
        output: DetectorOutput | UnreadableFrame | None = None
        if request is not None:
            output = _above(step.output, request.floor) if full_frames else detector.detect([request])[0]
        if isinstance(output, UnreadableFrame):
            raise output
        outcome = camera.update(gate_result, output)
        step.events[context.name], detections = outcome.event, outcome.event.detections
        if method == "regional":
            ids = np.array([-1 if each.track_id is None else each.track_id for each in detections], int)
            arrivals = [e for e in outcome.objects if isinstance(e, ObjectEvent) and e.type == "arrived"]
            step.tracks[context.name] = Tracks(ids, boxes_of(arrivals))
        return boxes_of(detections)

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
    seen: set[int] = set()  # a track arrives when it is first reported

    def report(step: Step) -> Boxes:
        # It takes no notice of classes, and says which row each track came from.
        rows = np.c_[step.candidates.xyxy, step.candidates.scores, np.zeros(len(step.candidates))]
        tracks = tracker.update(TrackerInput(rows, step.view.frame[::-1])).reshape(-1, 8)
        xyxy = tracks[:, :4].clip(0, step.view.frame * 2)
        boxes, ids = replace(step.candidates[tracks[:, 7].astype(int)], xyxy=xyxy), tracks[:, 4].astype(int)
        step.tracks[context.name] = Tracks(ids, boxes[np.array([each not in seen for each in ids], bool)])
        seen.update(ids)
        return boxes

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


class MethodEntry(NamedTuple):
    start: Callable[[MethodContext], Method]
    description: str
    flags: tuple[str, ...] | None = None
    """The options that make `bem run` use it. None if the service cannot."""


_PLAIN = "--method", "none", "--full-frames"
METHODS = {
    ALONE: MethodEntry(partial(service_method, method="none"), "the detector alone", _PLAIN),
    "threshold": MethodEntry(
        raised_threshold,
        f"the threshold raised to {RAISED_THRESHOLD}",
        (*_PLAIN, "--conf", str(RAISED_THRESHOLD)),
    ),
    "shift": MethodEntry(constant_shift, "1 taken from every logit: the control for P-AUC"),
    "bytetrack": MethodEntry(bytetrack, "ByteTrack with Ultralytics' defaults"),
    "mog2": MethodEntry(mog2, f"boxes with over {MIN_FOREGROUND:.0%} of MOG2 foreground"),
    "paper": MethodEntry(
        partial(service_method, method="paper"),
        "Background Embedding Memory as published",
        ("--method", "paper"),
    ),
    "regional": MethodEntry(
        partial(service_method, method="regional"), "our method, on full frames", ("--full-frames",)
    ),
    DEFAULT: MethodEntry(
        partial(service_method, method="regional", full_frames=False),
        "our method, with the change gate on",
        (),
    ),
}
