"""Labelled frames as the detector sees them before NMS. It runs once; training and scoring use these."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from bem.core.boxes import Boxes
from bem.core.frame import Frame
from bem.core.view import View, fit
from bem.detectors.interface import Detector, DetectorOutput, InferenceRequest
from bem.errors import BemError, UnreadableFrame
from bem.labels.footage import Footage
from bem.labels.matching import MatchResult, match_boxes
from bem.labels.truth import FrameLabels
from bem.media.pictures import Size, decode, measure
from bem.nms.descriptors import Descriptor
from bem.nms.proposals import FLOOR, Proposals, label_numbers, propose
from bem.settings import PipelineSettings

ZOOMS = (0.6, 1.25, 0.8, 1.5)
"""Each frame is also seen mirrored, at one of these, so that little footage teaches more sizes."""


@dataclass(frozen=True, slots=True)
class Sample:
    seq: int
    view: View
    truth: FrameLabels
    candidates: Boxes
    """All boxes of the learned classes, before NMS."""
    proposals: Proposals
    mirrored: bool


class Sampler:
    """`classes` pairs the model's classes that are to be learned with the labels' names for them."""

    def __init__(
        self,
        detector: Detector,
        settings: PipelineSettings,
        classes: dict[str, str],
        descriptors: Sequence[Descriptor],
    ) -> None:
        self.detector, self.settings, self.classes = detector, settings, classes
        self.labels = label_numbers(detector.info.names, classes)
        self._descriptors, self._names = descriptors, np.array(detector.info.names)

    def match_boxes(self, boxes: Boxes, sample: Sample) -> MatchResult:
        named = Boxes(sample.view.to_frame(boxes.xyxy), boxes.scores, self._names[boxes.classes])
        return match_boxes(named, sample.truth, self.classes)

    def collect(self, footage: Footage, most: int, on_frame: Callable[[], None]) -> list[Sample]:
        """Two samples from each of at most `most` labelled frames, spread evenly."""
        samples = []
        for number, (frame, size, truth) in enumerate(self.labelled(footage, most, on_frame)):
            try:
                picture = decode(frame.image, size)
            except UnreadableFrame:
                continue
            stride, imgsz = self.detector.info.stride, self.settings.imgsz
            zoomed = round(imgsz * ZOOMS[number % len(ZOOMS)] / stride) * stride
            requests = (
                InferenceRequest(picture, fit(*size, imgsz, stride), FLOOR, raw=True),
                InferenceRequest(cv2.flip(picture, 1), fit(*size, zoomed, stride), FLOOR, raw=True),
            )
            flipped = replace(truth, xyxy=truth.xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (size[0], 0) * 2)
            for request, output, seen in zip(
                requests, self.detector.detect(requests), (truth, flipped), strict=True
            ):
                assert isinstance(output, DetectorOutput)  # the picture is decoded already
                if output.raw is None:
                    raise BemError(f"{Path(self.settings.model).name} has no NMS to replace: it needs none")
                candidates = Boxes(output.xyxy, output.scores, output.classes)[
                    self.labels[output.classes] >= 0
                ]
                proposals = propose(output, self.labels, self._descriptors)
                samples.append(Sample(frame.seq, request.view, seen, candidates, proposals, seen is flipped))
        return samples

    def labelled(
        self, footage: Footage, most: int, on_frame: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[Frame, Size, FrameLabels]]:
        count = len(footage.truths) if footage.unlisted is None else footage.count or len(footage.truths)
        every, seen = max(math.ceil(count / most), 1), -1
        with footage.open() as source:
            for frame in source.frames(footage.name):
                on_frame()
                if (truth := footage.truth(frame.seq)) is None or (seen := seen + 1) % every:
                    continue
                try:
                    size = measure(frame.image, self.settings.max_pixels)
                except UnreadableFrame:
                    continue
                yield frame, size, truth.fitted(size, self.classes)
