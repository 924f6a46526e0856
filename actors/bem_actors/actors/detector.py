"""Runs batches of jobs for any lane. It keeps nothing between them."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import ray

from bem.core.view import fit
from bem.detectors import interface
from bem.detectors.interface import DetectorOutput, InferenceRequest, ModelInfo
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError, UnreadableFrame
from bem_actors.actors.base import Actor, Vitals, compute_in_turn
from bem_actors.monitoring.delta import Tally
from bem_actors.settings import Settings
from bem_actors.supervision.weights_bundle import Parcel

Loader = Callable[[DetectorSettings, int], interface.Detector]
DetectorOutputs = list[DetectorOutput | UnreadableFrame]


class Detector(Actor):
    def __init__(self) -> None:
        super().__init__()
        compute_in_turn()
        self._loading = True
        self._failure: Exception | None = None

    def start(
        self, settings: Settings, threads: int, weights: dict[str, Parcel] | None, load: Loader
    ) -> None:
        """Not in the constructor, during which no ping is answered: a first export can take minutes."""
        self._most_jobs = settings.batch_size
        try:
            if weights:
                paths = {setting: parcel.unpack() for setting, parcel in weights.items()}
                settings = settings.model_copy(update=paths | {"model": str(paths["model"])})
            self._detector = load(settings, threads)
            self._test_job = _test_job(settings.imgsz, self._detector.info.stride)
            self._must_pass(self._test_job)
            self._loading = False
        except Exception as error:  # the next ping raises it
            self._failure = error

    @ray.method(concurrency_group="ping")
    def ping(self) -> Vitals:
        self._check()
        return Vitals(self.busy_s(), self._worked_s, self._loading)

    def info(self) -> ModelInfo:
        self._check()
        return self._detector.info

    @ray.method(num_returns=2)
    def detect(self, jobs: list[InferenceRequest]) -> tuple[DetectorOutputs, Tally]:
        return self._timed(jobs)

    @ray.method(num_returns=2)
    def try_alone(
        self, known_good: InferenceRequest | None, job: InferenceRequest, event_id: str, source: Any
    ) -> tuple[DetectorOutputs, Tally]:
        """The source hears when the suspect's turn begins, so it knows what a crash after that means."""
        self._must_pass(known_good or self._test_job)
        ray.get(source.begin_trial.remote(event_id))
        return self._timed([job])

    def _timed(self, jobs: list[InferenceRequest]) -> tuple[DetectorOutputs, Tally]:
        tally = Tally()
        outputs: DetectorOutputs = []
        self._check()
        with self.working():
            while len(outputs) < len(jobs):
                outputs += self._run(jobs[len(outputs) : len(outputs) + self._most_jobs], tally)
            tally.observe(self.busy_s(), "stage_seconds", "detector")
        return outputs, tally

    def _run(self, jobs: list[InferenceRequest], tally: Tally) -> DetectorOutputs:
        """Nothing, if the jobs should be tried again in smaller batches."""
        try:
            outputs = self._detector.detect(jobs)
        except Exception as error:
            # By name, as importing torch for its exception would cost every CPU detector 500 MB.
            if type(error).__name__ in ("OutOfMemoryError", "MemoryError") and len(jobs) > 1:
                self._most_jobs = len(jobs) // 2
                tally.notes.append(f"A detector ran out of memory: its batches are now {self._most_jobs}")
                return []
            self._failure = error  # a device may stay broken for the life of its process
            raise
        tally.observe(len(jobs), "batch_size_frames")
        return outputs

    def _must_pass(self, job: InferenceRequest) -> None:
        (output,), _ = self._timed([job])
        if isinstance(output, UnreadableFrame):
            self._failure = BemError(f"The detector cannot read a good frame: {output}")
            self._check()

    def _check(self) -> None:
        if self._failure:
            raise self._failure


def _test_job(imgsz: int, stride: int) -> InferenceRequest:
    width, height = imgsz, imgsz * 3 // 4
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    return InferenceRequest(
        cv2.imencode(".jpg", picture)[1].tobytes(), fit(width, height, imgsz, stride), floor=0.25
    )
