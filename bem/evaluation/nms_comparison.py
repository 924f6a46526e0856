"""Greedy NMS, the default and the learned ones side by side, each tested on frames that it never saw."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from bem.core.boxes import Boxes
from bem.core.view import fit
from bem.detectors.interface import Detector, InferenceRequest
from bem.evaluation.nms_scoring import Score, score, score_greedy, score_learned, split
from bem.labels.footage import Footage
from bem.labels.matching import boxes_of
from bem.nms.detector import LearnedDetector
from bem.nms.learned import Recipe
from bem.nms.samples import Sample, Sampler
from bem.nms.training import train
from bem.pipeline import Pipeline, Refused

RECIPES = {
    "gossipnet": Recipe(kind="gossipnet"),
    "gossipnet-fast": Recipe(kind="gossipnet", descriptor="fast"),
    "gossipnet-scharr": Recipe(kind="gossipnet", descriptor="scharr"),
    "pairs-smooth": Recipe(kind="pairs"),
    "pairs-hard": Recipe(kind="pairs", smooth=False),
}
METHODS = ("greedy", "default", *RECIPES)
TIMED_FRAMES, TIMED_RUNS = 8, 5


class Row(BaseModel):
    runs: list[Score]
    """One for each seed of a learned method."""
    ms_a_frame: float

    def mean(self) -> Score:
        values = {name: [getattr(run, name) for run in self.runs] for name in Score.model_fields}
        return Score.model_validate({name: None if None in v else fmean(v) for name, v in values.items()})


class Trial(BaseModel):
    camera: str
    trained_on: str
    frames: int
    labelled: int
    methods: dict[str, Row]


class NmsComparison:
    """The sampler's detector must run on the calling thread, whose CPU time is what is measured."""

    def __init__(
        self, sampler: Sampler, methods: Sequence[str], steps: int, seeds: int, warm_up: float
    ) -> None:
        self._sampler, self._settings = sampler, sampler.settings
        self._methods, self._steps, self._seeds, self._warm_up = methods, steps, seeds, warm_up

    def trials(
        self, footage: Footage, own: list[Sample], others: list[Sample], on_method: Callable[[], None]
    ) -> Iterator[Trial]:
        """Trained on the other cameras, if there are any, and on this one's first half."""
        with footage.open() as source:
            first_scored = round(self._warm_up * source.fps)
        requests = self._timed_requests(footage)
        reported, default_ms = self._run_default(footage) if "default" in self._methods else ({}, 0.0)
        splits = {"other cameras": (others, split(own, 0)[1]), "its first half": split(own, 0.5)}
        for trained_on, (training, tests) in splits.items():
            tests = [sample for sample in tests if sample.seq >= first_scored]
            if not (training and tests):
                continue
            runs: dict[str, list[Score]] = {}
            detectors: dict[str, Detector] = {}
            for name in self._methods:
                if name == "greedy":
                    for row, scored in score_greedy(tests, self._sampler).items():
                        runs[row], detectors[row] = [scored], self._sampler.detector
                elif name == "default":
                    runs[name] = [self._score_reported(reported, tests)]
                else:
                    runs[name], detectors[name] = self._learn(RECIPES[name], training, tests)
                on_method()
            ms = _ms_a_frame(detectors, requests) | {"default": default_ms}
            rows = {name: Row(runs=scores, ms_a_frame=ms[name]) for name, scores in runs.items()}
            labelled = sum(int(sample.truth.scored.sum()) for sample in tests)
            yield Trial(
                camera=footage.name, trained_on=trained_on, frames=len(tests), labelled=labelled, methods=rows
            )

    def _learn(
        self, recipe: Recipe, training: list[Sample], tests: list[Sample]
    ) -> tuple[list[Score], Detector]:
        trained = [train(training, self._sampler, recipe, self._steps, seed) for seed in range(self._seeds)]
        detector = LearnedDetector(self._sampler.detector, trained[0], self._settings.nms_iou)
        return [score_learned(nms, tests, self._sampler) for nms in trained], detector

    def _run_default(self, footage: Footage) -> tuple[dict[int, Boxes], float]:
        """What the service reports for each frame, with its gate, memory and tracks, and in what time."""
        settings = self._settings.model_copy(update={"method": "regional", "full_frames": False})
        pipeline, reported, spent = Pipeline(settings, self._sampler.detector), {}, 0.0
        with footage.open() as source:
            for frame in source.frames(footage.name):
                started = time.thread_time()
                [result] = pipeline.run([frame])
                spent += time.thread_time() - started
                reported[frame.seq] = boxes_of([] if isinstance(result, Refused) else result.event.detections)
        return reported, 1000 * spent / len(reported)

    def _score_reported(self, reported: dict[int, Boxes], tests: list[Sample]) -> Score:
        """The default reports no unlikely boxes, and so has no AP50 down to a low score."""
        names = self._sampler.detector.info.names

        def choose(sample: Sample) -> Boxes:
            boxes = reported[sample.seq]
            classes = np.array([names.index(name) for name in boxes.classes], int)
            return Boxes(sample.view.from_frame(boxes.xyxy), boxes.scores, classes)

        return score(choose, tests, self._sampler, conf=0).model_copy(update={"ap50": None})

    def _timed_requests(self, footage: Footage) -> list[InferenceRequest]:
        imgsz, stride = self._settings.imgsz, self._sampler.detector.info.stride
        frames = self._sampler.labelled(footage, TIMED_FRAMES)
        return [
            InferenceRequest(frame.image, fit(*size, imgsz, stride), self._settings.conf)
            for frame, size, _ in frames
        ]


def _ms_a_frame(detectors: dict[str, Detector], requests: list[InferenceRequest]) -> dict[str, float]:
    """They take turns, and each frame's quickest run counts, so that other programs disturb little."""
    quickest = {detector: [math.inf] * len(requests) for detector in detectors.values()}
    for _, (index, request), detector in product(range(TIMED_RUNS), enumerate(requests), quickest):
        started = time.thread_time()
        detector.detect([request])
        quickest[detector][index] = min(quickest[detector][index], time.thread_time() - started)
    return {name: 1000 * fmean(quickest[detector]) for name, detector in detectors.items()}
