"""What is counted for each method, for one camera or for several together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bem.core.boxes import Boxes
from bem.evaluation.changes import ClassCounts, unmatched
from bem.evaluation.crops import Gallery
from bem.evaluation.curves import Curve
from bem.evaluation.detection_counts import DetectionCounts
from bem.evaluation.methods import ALONE, Step
from bem.evaluation.paper_study import PaperStudy
from bem.labels.matching import MatchResult, Verdict, link, match_boxes
from bem.labels.truth import FrameLabels


@dataclass
class MethodRecord:
    classes: ClassCounts = field(default_factory=ClassCounts)
    detections: DetectionCounts = field(default_factory=DetectionCounts)
    tracks: Counter[str] | None = None
    """None for a method that has no tracks."""
    galleries: dict[str, Gallery] = field(default_factory=lambda: defaultdict(Gallery))


@dataclass
class Comparison:
    name: str
    methods: dict[str, MethodRecord]
    classes: dict[str, str] = field(default_factory=dict)
    """The model's classes that are scored, with the labels' name for each. Empty without labels."""
    frames: int = 0
    """Those that were compared: after the warm-up, and labelled if the footage is."""
    seconds: float = 0
    """The time in which arrivals were counted. It includes the warm-up."""
    candidates: Curve = field(default_factory=Curve)
    """The detector at every threshold."""
    study: PaperStudy = field(default_factory=PaperStudy)
    notes: list[str] = field(default_factory=list)

    def add_changes(self, step: Step) -> None:
        self.frames += 1
        alone = step.reported[ALONE]
        for name, record in self.methods.items():
            reported = step.reported[name]
            changed = {"hidden": unmatched(alone, reported), "added": unmatched(reported, alone)}
            record.classes.add(detector=alone, reported=reported, **changed)
            for kind, boxes in changed.items():  # the classes that are scored have galleries of their own
                record.galleries[kind].add(boxes[~np.isin(boxes.classes, list(self.classes))], step)

    def add_scores(
        self, step: Step, truth: FrameLabels, before: FrameLabels | None
    ) -> dict[str, MatchResult]:
        """`before` are the labels of the frame before, if it was scored."""
        links, labels = link(truth, before), Boxes(truth.xyxy, np.ones(len(truth.xyxy)), truth.names)
        matches = {name: match_boxes(boxes, truth, self.classes) for name, boxes in step.reported.items()}
        alone = matches[ALONE]
        for name, record in self.methods.items():
            matched = matches[name]
            record.detections.add(matched, alone, truth, links)
            own = step.reported[name][matched.rows]  # under the model's names for their classes
            record.classes.add(
                found=own[matched.verdicts == Verdict.FOUND],
                phantoms=own[matched.verdicts == Verdict.PHANTOM],
            )
            record.galleries["lost"].add(labels[alone.found & ~matched.found], step)
            record.galleries["gained"].add(labels[matched.found & ~alone.found], step)
            record.galleries["removed"].add(unmatched(_phantoms(alone), matched.boxes), step)
            record.galleries["left"].add(_phantoms(matched), step)
        everything = match_boxes(step.candidates, truth, self.classes)
        self.candidates.add(everything, truth)
        if "paper" in step.events:
            self.study.add(step.candidates.scores, everything, truth, step.events["paper"].similarity)
        return matches


def _phantoms(matched: MatchResult) -> Boxes:
    return matched.boxes[matched.verdicts == Verdict.PHANTOM]


def total(parts: Sequence[Comparison]) -> Comparison:
    whole = Comparison("total", {name: MethodRecord() for name in parts[0].methods})
    for part in parts:
        whole.frames += part.frames
        whole.seconds += part.seconds
        whole.classes |= part.classes
        whole.candidates.merge(part.candidates)
        whole.study.merge(part.study)
        for name, record in part.methods.items():
            summed = whole.methods[name]
            summed.classes.merge(record.classes)
            summed.detections.merge(record.detections)
            if record.tracks is not None:
                summed.tracks = (summed.tracks or Counter()) + record.tracks
    return whole
