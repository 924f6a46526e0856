"""A camera's settings, applied to boxes."""

import cv2
import numpy as np

from bem.boxes import Boxes, Xyxy, area
from bem.findings import Finding
from bem.settings import LIVING, PipelineSettings, Polygon
from bem.view import View

WEAK_SHARE = 0.4
"""A box down to this share of its threshold may continue a track."""


def detector_floor(settings: PipelineSettings, camera_id: str) -> float:
    """The lowest score of which a camera can make use."""
    camera = settings.for_camera(camera_id)
    lowest = min([camera.conf or settings.conf, *camera.class_conf.values()])
    return lowest * WEAK_SHARE if settings.method == "regional" else lowest


class Rules:
    def __init__(self, settings: PipelineSettings, camera_id: str, names: tuple[str, ...]) -> None:
        camera = self._camera = settings.for_camera(camera_id)
        labels = [name.casefold() for name in names]
        own = {name.casefold(): conf for name, conf in camera.class_conf.items()}
        wanted = labels if camera.classes is None else {name.casefold() for name in camera.classes}
        living = LIVING if camera.suppress is None else {name.casefold() for name in camera.suppress}
        self.thresholds = [own.get(label, camera.conf or settings.conf) for label in labels]
        self.suppressible = [label in living for label in labels]
        self._floors = np.where([label in wanted for label in labels], self.thresholds, np.inf) * WEAK_SHARE
        self._zones = {name: _outline(polygon) for name, polygon in camera.zones.items()}
        self._ignored = [_outline(polygon) for polygon in camera.ignore]

    def screen(self, boxes: Boxes, view: View) -> tuple[Boxes, list[Finding]]:
        """The boxes that the method is to judge, and those that a mask or a size limit suppresses."""
        boxes = boxes[boxes.scores > self._floors[boxes.classes]]
        camera = self._camera
        if not self._ignored and (camera.min_size, camera.max_size) == (0, 1):
            return boxes, []
        sizes = np.minimum(area(boxes.xyxy) / (view.scaled[0] * view.scaled[1]), 1)
        passed = np.ones(len(boxes), bool)
        suppressed = []
        for row, finding in enumerate(Finding.of(boxes)):
            if any(_stands_in(finding.box, outline, view) for outline in self._ignored):
                finding.reason = "ignored"
            elif not camera.min_size <= sizes[row] <= camera.max_size:
                finding.reason = "size"
            passed[row] = finding.reason is None
            if finding.reason and self.is_strong(finding):
                finding.score = 0.0
                suppressed.append(finding)
        return boxes[passed], suppressed

    def is_strong(self, finding: Finding) -> bool:
        """Whether the detector alone would report it."""
        return not finding.carried and finding.raw_score > self.thresholds[finding.label]

    def zones_of(self, box: Xyxy, view: View) -> list[str]:
        return [name for name, outline in self._zones.items() if _stands_in(box, outline, view)]


def _outline(polygon: Polygon) -> np.ndarray:
    return np.array(polygon, np.float32)


def _stands_in(box: Xyxy, outline: np.ndarray, view: View) -> bool:
    """A box stands at the middle of its bottom edge."""
    left, _, right, y = view.to_shares(box)
    x = (left + right) / 2
    return cv2.pointPolygonTest(outline, (min(max(x, 0), 1), min(max(y, 0), 1)), False) >= 0
