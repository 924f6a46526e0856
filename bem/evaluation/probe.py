"""Explains a momentary miss, after Hosoya, Suganuma and Okatani (arXiv 1910.09212).

The picture is shifted, scaled and stretched in small steps, and each object's score is followed.
"""

from collections.abc import Callable, Iterator
from itertools import groupby

import cv2
import numpy as np
from pydantic import BaseModel

from bem.core.arrays import Array, Picture
from bem.core.boxes import Boxes, Xyxy, overlaps
from bem.core.view import View, fit
from bem.detectors.interface import Detector, InferenceRequest
from bem.errors import UnreadableFrame
from bem.labels.matching import MATCH_IOU
from bem.settings import PipelineSettings

STEPS = range(-16, 17)
"""Shifts cover one cell of the coarsest feature map."""
FLOOR = 0.01
MIN_IN_VIEW = 0.9
CHANGES = {
    # The unit of a step, and what one step does: scale x, scale y, shift x, shift y.
    "shift right": ("px", (0, 0, 1, 0)),
    "shift down": ("px", (0, 0, 0, 1)),
    "scale": ("%", (0.01, 0.01, 0, 0)),
    "stretch across": ("%", (0.01, 0, 0, 0)),
    "stretch up": ("%", (0, 0.01, 0, 0)),
}


class Probed(BaseModel):
    """`scores` has a value for each of STEPS under each change: None where the object left the picture."""

    label: str
    box: Xyxy
    score: float
    scores: dict[str, list[float | None]]

    def seen(self) -> list[float]:
        return [score for scores in self.scores.values() for score in scores if score is not None]

    def dips(self, change: str, threshold: float) -> Iterator[tuple[int, int]]:
        """The first and last step of each run in which the object would not be reported."""
        under = [score is not None and score <= threshold for score in self.scores[change]]
        for is_under, run in groupby(zip(STEPS, under, strict=True), lambda pair: pair[1]):
            if is_under:
                steps = [step for step, _ in run]
                yield steps[0], steps[-1]


class Probe(BaseModel):
    threshold: float
    steps: list[int] = list(STEPS)
    objects: list[Probed]


def probe(
    picture: Picture, detector: Detector, settings: PipelineSettings, on_pass: Callable[[], None]
) -> Probe:
    """The objects that pass the threshold at any step. Those that also dip under it come first."""
    view = fit(picture.shape[1], picture.shape[0], settings.imgsz, detector.info.stride)

    def detect(changed: Picture) -> Boxes:
        [output] = detector.detect([InferenceRequest(changed, view, min(FLOOR, settings.conf))])
        if isinstance(output, UnreadableFrame):
            raise output
        return Boxes(view.to_frame(output.xyxy), output.scores, output.classes)

    subjects = _distinct(detect(picture))
    objects = [
        Probed(label=detector.info.names[kind], box=box, score=score, scores={name: [] for name in CHANGES})
        for box, score, kind in zip(subjects.xyxy.tolist(), subjects.scores, subjects.classes, strict=True)
    ]
    for change, (_, unit) in CHANGES.items():
        for step in STEPS:
            scale, shift = _transform(np.multiply(unit, step), view)
            matrix = np.c_[np.diag(scale), shift]
            found = detect(cv2.warpAffine(picture, matrix, view.frame, borderMode=cv2.BORDER_REPLICATE))
            moved = subjects.xyxy * np.tile(scale, 2) + np.tile(shift, 2)
            same = (overlaps(moved, found.xyxy)[0] >= MATCH_IOU) & (
                subjects.classes[:, None] == found.classes
            )
            in_view = overlaps(moved, np.array([(0, 0, *view.frame)]))[1][:, 0] >= MIN_IN_VIEW
            for each, score, shows in zip(
                objects, (same * found.scores).max(1, initial=0), in_view, strict=True
            ):
                each.scores[change].append(round(float(score), 4) if shows else None)
            on_pass()
    objects = [each for each in objects if max(each.seen(), default=0) > settings.conf]
    objects.sort(key=lambda each: (min(each.seen()) > settings.conf, -np.mean(each.seen())))
    return Probe(threshold=settings.conf, objects=objects)


def _transform(amounts: Array, view: View) -> tuple[Array, Array]:
    """Scales about the centre. Shifts are in the detector's pixels, so they mean the same at any size."""
    scale = 1 + amounts[:2]
    return scale, (1 - scale) * view.frame / 2 + amounts[2:] / view.scale


def _distinct(boxes: Boxes) -> Boxes:
    """Without the doubles and the parts of better boxes."""
    iou, inside = overlaps(boxes.xyxy, boxes.xyxy)
    repeats = ((iou >= MATCH_IOU) | (inside >= MIN_IN_VIEW)) & (boxes.classes[:, None] == boxes.classes)
    return boxes[~np.tril(repeats, -1).any(1)]
