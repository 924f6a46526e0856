"""Runs the methods side by side, a frame at a time, on one shared pass of the detector."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

import numpy as np

from bem.core.boxes import Boxes
from bem.core.frame import Frame
from bem.core.view import fit
from bem.detectors.interface import InferenceRequest
from bem.errors import UnreadableFrame
from bem.evaluation.crops import Albums
from bem.evaluation.curves import Curve
from bem.evaluation.methods import ALONE, METHODS, MethodContext, Step
from bem.evaluation.paper_study import PaperStudy
from bem.evaluation.tally import Tally
from bem.labels.footage import Footage
from bem.labels.matching import judge, link
from bem.labels.truth import FrameLabels
from bem.media.pictures import measure
from bem.media.read_ahead import read_ahead
from bem.nms.load import load_detector_with_nms
from bem.pipeline import BATCH, Refused
from bem.settings import PipelineSettings

FLOOR = 0.001


@dataclass
class Comparison:
    """The counts for one camera, or for several together."""

    name: str
    tallies: dict[str, Tally]
    classes: dict[str, str] = field(default_factory=dict)
    frames: int = 0
    """Those that were scored."""
    candidates: Curve = field(default_factory=Curve)
    """The detector at every threshold."""
    study: PaperStudy = field(default_factory=PaperStudy)
    albums: dict[str, Albums] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, step: Step, truth: FrameLabels, before: FrameLabels | None) -> None:
        self.frames += 1
        links = link(truth, before)
        judged = {name: judge(boxes, truth, self.classes) for name, boxes in step.reported.items()}
        for name, tally in self.tallies.items():
            tally.add(judged[name], judged[ALONE], truth, links)
            self.albums[name].add(judged[name], judged[ALONE], truth, step)
        everything = judge(step.candidates, truth, self.classes)
        self.candidates.add(everything, truth)
        if "paper" in step.events:
            self.study.add(step.candidates.scores, everything, truth, step.events["paper"].similarity)


def total(parts: Sequence[Comparison]) -> Comparison:
    whole = Comparison("total", {name: Tally() for name in parts[0].tallies})
    for part in parts:
        whole.frames += part.frames
        whole.classes |= part.classes
        whole.candidates.merge(part.candidates)
        whole.study.merge(part.study)
        for name, tally in part.tallies.items():
            whole.tallies[name].merge(tally)
    return whole


class Evaluator:
    """The first `warm_up` seconds of each camera are shown to the methods but not scored."""

    def __init__(self, settings: PipelineSettings, methods: Sequence[str], warm_up: float) -> None:
        self._settings = settings
        self._methods = list(dict.fromkeys([ALONE, *methods]))
        self._warm_up = warm_up
        self._detector = load_detector_with_nms(
            settings.model_copy(update={"method": "none", "full_frames": True})
        )
        self._service_detector = cache(
            lambda: load_detector_with_nms(
                settings.model_copy(update={"method": "regional", "full_frames": False})
            )
        )
        self.names = self._detector.info.names
        settings.check_classes(self.names)

    def compare(
        self, footage: Footage, classes: dict[str, str], on_frame: Callable[[], None] = lambda: None
    ) -> Comparison:
        result = Comparison(footage.name, {name: Tally() for name in self._methods}, classes)
        result.albums = {name: Albums() for name in self._methods}
        context = footage.name, self._settings, self._detector, self._service_detector
        methods = {name: METHODS[name][0](MethodContext(name, *context)) for name in self._methods}
        before: FrameLabels | None = None
        seq, unreadable = -1, 0
        with footage.open() as source, closing(read_ahead(source.frames(footage.name))) as frames:
            for seq, step in enumerate(self._steps(frames)):
                on_frame()
                truth = footage.truth(seq) if seq >= round(self._warm_up * source.fps) else None
                if isinstance(step, Refused):
                    unreadable, before = unreadable + 1, None
                    if unreadable == 1:
                        result.notes.append(f"{source.place(seq)} is not scored: {step.error}")
                    continue
                for name, method in methods.items():
                    step.reported[name] = method(step)
                if truth is not None:
                    truth = truth.fitted(step.view.frame, classes)
                    result.add(step, truth, before)
                before = truth
        if unreadable > 1:
            result.notes.append(f"{unreadable - 1} more frames are unreadable and not scored")
        if beyond := sum(not 0 <= index <= seq for index in footage.truths):
            result.notes.append(f"the labels name {beyond} frames beyond the {seq + 1} that there are")
        if unscored := footage.labelled_classes() - set(classes.values()):
            result.notes.append(f"labels of these classes are not scored: {', '.join(sorted(unscored))}")
        if not any(len(truth.xyxy) for truth in footage.truths.values()):
            result.notes.append("the labels hold no box, so every detection counts as a phantom")
        if not result.frames:
            result.notes.append(f"no labelled frame comes after the warm-up of {self._warm_up:g} s")
        return result

    def _steps(self, frames: Iterable[Frame]) -> Iterator[Step | Refused]:
        names, remaining = np.array(self.names), iter(frames)
        while batch := [(frame, self._request(frame)) for frame in islice(remaining, BATCH)]:
            outputs = iter(
                self._detector.detect(
                    [request for _, request in batch if isinstance(request, InferenceRequest)]
                )
            )
            for frame, request in batch:
                if isinstance(request, UnreadableFrame):
                    yield Refused(frame, request)
                elif isinstance(output := next(outputs), UnreadableFrame):
                    yield Refused(frame, output)
                else:
                    boxes = Boxes(request.view.to_frame(output.xyxy), output.scores, names[output.classes])
                    yield Step(frame, request.view, output, boxes)

    def _request(self, frame: Frame) -> InferenceRequest | UnreadableFrame:
        try:
            size = measure(frame.image, self._settings.max_pixels)
        except UnreadableFrame as error:
            return error
        view = fit(*size, self._settings.imgsz, self._detector.info.stride)
        return InferenceRequest(
            frame.image, view, min(FLOOR, self._settings.conf), embed="paper" in self._methods
        )
