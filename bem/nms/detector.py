"""A detector whose NMS is a learned one."""

from collections.abc import Sequence
from dataclasses import replace

from bem.core.boxes import Boxes
from bem.detectors.boxes import best_first, greedy_nms
from bem.detectors.interface import Detector, DetectorOutput, InferenceRequest
from bem.errors import UnreadableFrame
from bem.nms.learned import LearnedNms
from bem.nms.proposals import FLOOR, label_numbers, propose


class LearnedDetector:
    """Classes that were not learned keep their scores, and greedy NMS at `nms_iou`."""

    def __init__(self, detector: Detector, nms: LearnedNms, nms_iou: float) -> None:
        self.info = detector.info
        self._detector, self._nms, self._nms_iou = detector, nms, nms_iou
        self._labels = label_numbers(self.info.names, nms.card.classes)

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        outputs = self._detector.detect(
            [replace(request, floor=min(request.floor, FLOOR), raw=True) for request in requests]
        )
        return [
            self._suppress(output, request.floor) if isinstance(output, DetectorOutput) else output
            for request, output in zip(requests, outputs, strict=True)
        ]

    def _suppress(self, output: DetectorOutput, floor: float) -> DetectorOutput:
        descriptor = self._nms.card.recipe.descriptor
        learned = self._nms.choose(propose(output, self._labels, [descriptor] if descriptor else []))
        rest = Boxes(output.xyxy, output.scores, output.classes)
        rest = rest[(self._labels[rest.classes] < 0) & (rest.scores > floor)]
        rest = rest[greedy_nms(rest.xyxy, rest.scores, rest.classes, self._nms_iou)]
        boxes = learned[learned.scores > floor] + rest
        boxes = boxes[best_first(boxes.scores)]
        return replace(output, xyxy=boxes.xyxy, scores=boxes.scores, classes=boxes.classes, raw=None)
