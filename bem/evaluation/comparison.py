"""Runs the methods side by side, a frame at a time, on one shared pass of the detector."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import islice

import numpy as np

from bem.core.boxes import Boxes
from bem.core.frame import Frame
from bem.core.view import fit
from bem.detectors.interface import Detector, InferenceRequest
from bem.errors import UnreadableFrame
from bem.evaluation.methods import ALONE, DEFAULT, METHODS, MethodContext, Step
from bem.evaluation.notes import FootageNotes
from bem.evaluation.records import Comparison, MethodRecord
from bem.evaluation.track_counts import TrackCounter
from bem.gate.given import GivenSource
from bem.labels.detections import DetectionsFile
from bem.labels.footage import Footage
from bem.labels.truth import FrameLabels
from bem.media.pictures import measure
from bem.media.read_ahead import read_ahead
from bem.media.sources import Source
from bem.nms.load import load_detector_with_nms
from bem.pipeline import BATCH, Refused
from bem.settings import PipelineSettings

FLOOR = 0.001


class Evaluator:
    """The first `warm_up` seconds of each camera are shown to the methods, but not scored."""

    def __init__(self, settings: PipelineSettings, methods: Sequence[str], warm_up: float) -> None:
        self._settings = settings
        self._methods = list(dict.fromkeys([ALONE, *methods]))
        self._warm_up = warm_up
        self._detector = self._load(method="none", full_frames=True)
        self._service_detector = cache(lambda: self._load(method="regional", full_frames=False))
        self.names = self._detector.info.names
        settings.check_classes(self.names)

    def _load(self, **changes: object) -> Detector:
        return load_detector_with_nms(self._settings.model_copy(update=changes))

    def compare(
        self,
        footage: Footage,
        classes: dict[str, str],
        on_frame: Callable[[], None] = lambda: None,
        detections: DetectionsFile | None = None,
    ) -> Comparison:
        context = footage.name, self._settings, self._detector, self._service_detector
        methods = {name: METHODS[name].start(MethodContext(name, *context)) for name in self._methods}
        recorder = SequenceRecorder(footage, self._methods, classes)
        with (
            footage.open() as source,
            closing(read_ahead(_frames(source, footage.name, detections))) as frames,
        ):
            for step in self._steps(frames):
                on_frame()
                if isinstance(step, Refused):
                    recorder.skip(f"{source.place(step.frame.seq)} is not scored: {step.error}")
                    continue
                for name, method in methods.items():
                    step.reported[name] = method(step)
                recorder.add(step, 1 / source.fps, step.frame.seq >= round(self._warm_up * source.fps))
        comparison = recorder.finish(self._warm_up)
        comparison.notes += detections.notes() if detections else ()
        return comparison

    def _steps(self, frames: Iterable[Frame]) -> Iterator[Step | Refused]:
        names, remaining = np.array(self.names), iter(frames)
        given = GivenSource(self._settings)
        while batch := [(frame, self._request(frame, given)) for frame in islice(remaining, BATCH)]:
            readable = [request for _, request in batch if isinstance(request, InferenceRequest)]
            outputs = iter(self._detector.detect(readable))
            for frame, request in batch:
                if isinstance(request, UnreadableFrame):
                    yield Refused(frame, request)
                elif isinstance(output := next(outputs), UnreadableFrame):
                    yield Refused(frame, output)
                elif frame.boxes is not None:
                    xyxy = frame.boxes.xyxy.clip(0, request.view.frame * 2)
                    boxes = Boxes(xyxy, frame.boxes.scores, np.array(frame.boxes.labels, str))
                    yield Step(frame, request.view, output, boxes)
                else:
                    boxes = Boxes(request.view.to_frame(output.xyxy), output.scores, names[output.classes])
                    yield Step(frame, request.view, output, boxes)

    def _request(self, frame: Frame, given: GivenSource) -> InferenceRequest | UnreadableFrame:
        try:
            size = measure(frame.image, self._settings.max_pixels)
            view = fit(*size, self._settings.imgsz, self._detector.info.stride)
            given.check(frame.boxes, view)
        except UnreadableFrame as error:
            return error
        floor = min(FLOOR, self._settings.conf)
        return InferenceRequest(frame.image, view, floor, embed="paper" in self._methods)


def _frames(source: Source, camera_id: str, detections: DetectionsFile | None) -> Iterator[Frame]:
    frames = source.frames(camera_id)
    return detections.onto(frames, source) if detections else frames


class SequenceRecorder:
    """Takes one camera's frames in order, once every method has reported on them."""

    def __init__(self, footage: Footage, methods: Sequence[str], classes: dict[str, str]) -> None:
        self._footage, self._notes = footage, FootageNotes(footage)
        self._result = Comparison(footage.name, {name: MethodRecord() for name in methods}, classes)
        self._tracks: dict[str, TrackCounter] = defaultdict(TrackCounter)
        self._before: FrameLabels | None = None

    def skip(self, why: str) -> None:
        self._notes.add_unreadable(why)
        self._before = None

    def add(self, step: Step, seconds: float, warmed_up: bool) -> None:
        result, truth = self._result, self._footage.truth(step.frame.seq)
        before, self._before = self._before, None
        self._notes.add_frame(truth, step.view.frame)
        if truth is None and self._footage.labelled:
            return
        truth = truth and truth.fitted(step.view.frame, result.classes)
        # Arrivals count from the first frame: one during the warm-up raises an alert like any other.
        result.seconds += seconds
        for name, tracks in step.tracks.items():
            result.methods[name].classes.add(arrivals=tracks.arrivals)
            counter = self._tracks[name]
            if truth:
                counter.add_arrivals(tracks, truth, result.classes)
        if not warmed_up:
            return
        result.add_changes(step)
        if DEFAULT in step.events and step.events[DEFAULT].state != "ready":
            self._notes.learning_frames += 1
        if truth:
            matches, self._before = result.add_scores(step, truth, before), truth
            for name, tracks in step.tracks.items():
                self._tracks[name].add_boxes(matches[name], tracks, truth)

    def finish(self, warm_up: float) -> Comparison:
        result = self._result
        for name, record in result.methods.items():
            if name in self._tracks:
                record.tracks = self._tracks[name].counts() if self._footage.labelled else Counter()
            for gallery in record.galleries.values():
                gallery.keep_most_frequent()
        result.notes = list(self._notes.sentences(result.classes, result.frames, warm_up))
        return result
