"""A camera's settings and what operators have added to them, applied to boxes."""

import numpy as np

from bem.core.boxes import Boxes, area
from bem.core.geometry import Geometry
from bem.core.results import Candidate
from bem.core.view import View
from bem.methods.marks import Marks
from bem.settings import PEOPLE, WEAK_SHARE, PipelineSettings
from bem_schemas import Layout


class Rules:
    def __init__(self, settings: PipelineSettings, camera_id: str, names: tuple[str, ...]) -> None:
        camera = self._camera = settings.for_camera(camera_id)
        self._conf, self._takes_any_label = camera.conf or settings.conf, settings.boxes == "given"
        self.names: list[str] = []
        """The classes by number, as are the lists below. Given boxes add to all of them."""
        self.thresholds: list[float] = []
        self.suppressible: list[bool] = []
        self.is_person: list[bool] = []
        self.may_be_scenery: list[bool] = []
        """The things whose weak boxes may be background. A camera that names its classes has none."""
        self._floors = np.zeros(0)
        for name in names:
            self._add_class(name)
        self.background_after_s = camera.background_after_s
        self._own_layout = camera.layout
        self.sent_layout: Layout | None = None
        self.marks = Marks()
        self._geometry: Geometry | None = None

    @property
    def layout(self) -> Layout:
        return self.sent_layout or self._own_layout

    def number_of(self, name: str) -> int:
        """The class of a given box, which is added if it is new."""
        if name not in self.names:
            self._add_class(name)
        return self.names.index(name)

    def knows(self, name: str) -> bool:
        """Whether boxes of this class can come."""
        return self._takes_any_label or name in self.names

    def _add_class(self, name: str) -> None:
        camera, label = self._camera, name.casefold()
        threshold = {own.casefold(): conf for own, conf in camera.class_conf.items()}.get(label, self._conf)
        wanted = camera.classes is None or label in map(str.casefold, camera.classes)
        living = label in camera.living
        self.names.append(name)
        self.thresholds.append(threshold)
        self.suppressible.append(living)
        self.is_person.append(label in PEOPLE)
        self.may_be_scenery.append(camera.suppress is None and not living)
        self._floors = np.append(self._floors, threshold * WEAK_SHARE if wanted else np.inf)

    def screen(self, boxes: Boxes, view: View) -> tuple[Boxes, list[Candidate]]:
        """The boxes that the method is to judge, and those that a mask or a size limit suppresses."""
        boxes = boxes[boxes.scores > self._floors[boxes.classes]]
        camera = self._camera
        if not self.layout.ignore and (camera.min_size, camera.max_size) == (0, 1):
            return boxes, []
        sizes = np.minimum(area(boxes.xyxy) / (view.scaled[0] * view.scaled[1]), 1)
        passed = np.ones(len(boxes), bool)
        suppressed = []
        for row, candidate in enumerate(Candidate.of(boxes)):
            if self.geometry(view).is_ignored(candidate.box):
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

    def geometry(self, view: View) -> Geometry:
        if not (self._geometry and self._geometry.layout is self.layout and self._geometry.view == view):
            self._geometry = Geometry(self.layout, view)
        return self._geometry
