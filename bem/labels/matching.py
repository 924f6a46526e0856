"""Matches one frame's boxes against its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy.optimize import linear_sum_assignment

from bem.core.arrays import Array
from bem.core.boxes import Boxes, overlaps
from bem.labels.truth import ANY_CLASS, FrameLabels, Role
from bem_schemas import Detection, ObjectEvent

MATCH_IOU = 0.5
TOUCH_IOU, TOUCH_INSIDE = 0.1, 0.25
LINK_IOU = 0.3


def boxes_of(detections: Sequence[Detection] | Sequence[ObjectEvent]) -> Boxes:
    """Throughout evaluation, boxes are in the frame's pixels and their classes are names."""
    return Boxes(
        np.array([detection.box for detection in detections], float).reshape(-1, 4),
        np.array([detection.score for detection in detections], float),
        np.array([detection.label for detection in detections], str),
    )


class Verdict(IntEnum):
    FOUND = 0
    NEAR_MISS = 1
    """Unmatched, but it touches a label: a double, a part, a loose fit or the wrong class."""
    PHANTOM = 2
    IGNORED = 3


@dataclass(frozen=True, slots=True)
class MatchResult:
    """The boxes of the scored classes, best first and under the labels' names, with a verdict on each."""

    boxes: Boxes
    rows: Array
    """Where each box was among those given."""
    verdicts: Array
    found: Array
    """For each label, whether a box matched it."""


def match_boxes(given: Boxes, truth: FrameLabels, classes: Mapping[str, str]) -> MatchResult:
    """Each box, best first, takes the free label of its class that it fits best."""
    rows = np.flatnonzero(np.isin(given.classes, list(classes)))
    rows = rows[np.argsort(-given.scores[rows], kind="stable")]
    boxes = replace(given[rows], classes=np.array([classes[name] for name in given.classes[rows]], str))
    iou, inside = overlaps(boxes.xyxy, truth.xyxy)

    touches = ((iou > TOUCH_IOU) | (inside > TOUCH_INSIDE)).any(1)
    verdicts = np.where(touches, Verdict.NEAR_MISS, Verdict.PHANTOM)
    same_class = boxes.classes[:, None] == truth.names
    fit = np.where(truth.roles == Role.CROWD, inside, iou)
    excuses = ~truth.scored & (same_class | np.isin(truth.names, ANY_CLASS))
    verdicts[((fit >= MATCH_IOU) & excuses).any(1)] = Verdict.IGNORED

    found = np.zeros(len(truth.xyxy), bool)
    eligible = iou * (same_class & truth.scored)
    for row in np.flatnonzero((eligible >= MATCH_IOU).any(1)):
        free = eligible[row] * ~found
        if free.max() >= MATCH_IOU:
            found[free.argmax()] = True
            verdicts[row] = Verdict.FOUND
    return MatchResult(boxes, rows, verdicts, found)


def link(truth: FrameLabels, before: FrameLabels | None) -> Array:
    """For each label, its row in the frame before, or -1. Labels without ids are paired by overlap."""
    rows = np.full(len(truth.ids), -1)
    if before is not None:
        unnamed = (truth.ids[:, None] < 0) & (before.ids < 0) & (truth.names[:, None] == before.names)
        same_id = (truth.ids[:, None] == before.ids) & (before.ids >= 0)
        likeness = np.where(unnamed, overlaps(truth.xyxy, before.xyxy)[0], same_id)
        now, then = linear_sum_assignment(likeness, maximize=True)
        alike = likeness[now, then] >= LINK_IOU
        rows[now[alike]] = then[alike]
    return rows
