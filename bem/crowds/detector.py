"""A detector whose NMS is a learned one."""

from collections.abc import Sequence
from dataclasses import replace

from bem.boxes import Boxes
from bem.crowds.learned import LearnedNms
from bem.crowds.proposals import FLOOR, label_numbers, propose
from bem.detectors.boxes import best_first, greedy_nms
from bem.detectors.interface import Detector, Job, Sight
from bem.errors import UnreadableFrame


class LearnedDetector:
    """Classes that were not learned keep their scores, and greedy NMS at `nms_iou`."""

    def __init__(self, detector: Detector, nms: LearnedNms, nms_iou: float) -> None:
        self.info = detector.info
        self._detector, self._nms, self._nms_iou = detector, nms, nms_iou
        self._labels = label_numbers(self.info.names, nms.card.classes)

    def detect(self, jobs: Sequence[Job]) -> list[Sight | UnreadableFrame]:
        sights = self._detector.detect([replace(job, floor=min(job.floor, FLOOR), raw=True) for job in jobs])
        return [
            self._suppress(sight, job.floor) if isinstance(sight, Sight) else sight
            for job, sight in zip(jobs, sights, strict=True)
        ]

    def _suppress(self, sight: Sight, floor: float) -> Sight:
        descriptor = self._nms.card.recipe.descriptor
        learned = self._nms.choose(propose(sight, self._labels, [descriptor] if descriptor else []))
        rest = Boxes(sight.xyxy, sight.scores, sight.classes)
        rest = rest[(self._labels[rest.classes] < 0) & (rest.scores > floor)]
        rest = rest[greedy_nms(rest.xyxy, rest.scores, rest.classes, self._nms_iou)]
        boxes = learned[learned.scores > floor] + rest
        boxes = boxes[best_first(boxes.scores)]
        return replace(sight, xyxy=boxes.xyxy, scores=boxes.scores, classes=boxes.classes, raw=None)
