"""A camera's settings, applied to boxes."""

import cv2
import numpy as np

from bem.core.boxes import Boxes, Xyxy, area
from bem.core.results import Candidate
from bem.core.view import View
from bem.settings import LIVING, PEOPLE, WEAK_SHARE, PipelineSettings
from bem_schemas.layout import Polygon


class Rules:
    def __init__(self, settings: PipelineSettings, camera_id: str, names: tuple[str, ...]) -> None:
        camera = self._camera = settings.for_camera(camera_id)
        labels = [name.casefold() for name in names]
        own = {name.casefold(): conf for name, conf in camera.class_conf.items()}
        wanted = labels if camera.classes is None else {name.casefold() for name in camera.classes}
        living = LIVING if camera.suppress is None else {name.casefold() for name in camera.suppress}
        self.thresholds = [own.get(label, camera.conf or settings.conf) for label in labels]
        self.suppressible = [label in living for label in labels]
        self.is_person = [label in PEOPLE for label in labels]
        self.may_be_scenery = [camera.suppress is None and label not in living for label in labels]
        """The things whose weak boxes may be background. A camera that names its classes has none."""
        self.background_after_s = camera.background_after_s
        self._floors = np.where([label in wanted for label in labels], self.thresholds, np.inf) * WEAK_SHARE
        self._zones = {name: _outline(polygon) for name, polygon in camera.zones.items()}
        self._ignored = [_outline(polygon) for polygon in camera.ignore]

    def screen(self, boxes: Boxes, view: View) -> tuple[Boxes, list[Candidate]]:
        """The boxes that the method is to judge, and those that a mask or a size limit suppresses."""
        boxes = boxes[boxes.scores > self._floors[boxes.classes]]
        camera = self._camera
        if not self._ignored and (camera.min_size, camera.max_size) == (0, 1):
            return boxes, []
        sizes = np.minimum(area(boxes.xyxy) / (view.scaled[0] * view.scaled[1]), 1)
        passed = np.ones(len(boxes), bool)
        suppressed = []
        for row, candidate in enumerate(Candidate.of(boxes)):
            if any(_stands_in(candidate.box, outline, view) for outline in self._ignored):
                candidate.reason = "ignored"
            elif not camera.min_size <= sizes[row] <= camera.max_size:
                candidate.reason = "size"
            passed[row] = candidate.reason is None
            if candidate.reason and self.is_strong(candidate):
                candidate.score = 0.0
                suppressed.append(candidate)
        return boxes[passed], suppressed

    def is_strong(self, candidate: Candidate) -> bool:
        """Whether the detector alone would report it."""
        return not candidate.carried and candidate.raw_score > self.thresholds[candidate.label]

    def zones_of(self, box: Xyxy, view: View) -> list[str]:
        return [name for name, outline in self._zones.items() if _stands_in(box, outline, view)]


def _outline(polygon: Polygon) -> np.ndarray:
    return np.array(polygon, np.float32)


def _stands_in(box: Xyxy, outline: np.ndarray, view: View) -> bool:
    """A box stands at the middle of its bottom edge."""
    left, _, right, y = view.to_shares(box)
    x = (left + right) / 2
    return cv2.pointPolygonTest(outline, (min(max(x, 0), 1), min(max(y, 0), 1)), False) >= 0
