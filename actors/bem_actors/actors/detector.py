"""Runs batches of inference requests for any lane. It keeps nothing between them."""

import logging
from collections.abc import Callable
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np
import ray

from bem.core.view import fit
from bem.detectors.interface import Detector, DetectorOutput, InferenceRequest, ModelInfo
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError, UnreadableFrame
from bem_actors.actors.base import Actor, compute_in_turn
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings
from bem_actors.supervision.weights_bundle import WeightsBundle

Loader = Callable[[DetectorSettings, int], Detector]
DetectorOutputs = list[DetectorOutput | UnreadableFrame]


class DetectorActor(Actor):
    def __init__(self) -> None:
        super().__init__()
        compute_in_turn()
        self._loading = True
        # Nobody reads an actor's own log, so the model's warnings travel to the service's with a batch.
        self._warnings: SimpleQueue[logging.LogRecord] = SimpleQueue()
        logging.getLogger("bem").addHandler(QueueHandler(self._warnings))

    def start(
        self, settings: Settings, threads: int, weights: dict[str, WeightsBundle] | None, load: Loader
    ) -> None:
        """Not in the constructor, during which no ping is answered: a first export can take minutes."""
        try:
            if weights:
                paths = {setting: bundle.unpack() for setting, bundle in weights.items()}
                settings = settings.model_copy(update=paths | {"model": str(paths["model"])})
            self._detector = load(settings, threads)
            self._test_request = _test_request(settings.imgsz, self._detector.info.stride)
            self._must_pass(self._test_request)
            self._loading = False
        except Exception as error:
            self._failure = error

    def info(self) -> ModelInfo:
        self._raise_failure()
        return self._detector.info

    @ray.method(num_returns=2)
    def detect(self, requests: list[InferenceRequest]) -> tuple[DetectorOutputs, MetricsDelta]:
        return self._measure(requests)

    @ray.method(num_returns=2)
    def retry_alone(
        self, known_good: InferenceRequest | None, request: InferenceRequest, event_id: str, source: Any
    ) -> tuple[DetectorOutputs, MetricsDelta]:
        """The source hears when the suspect frame's turn begins, so it knows what a crash then means."""
        if not (known_good and self._passes(known_good)):  # it crashed nothing, but may have been unreadable
            self._must_pass(self._test_request)
        ray.get(source.begin_isolated_retry.remote(event_id))
        return self._measure([request])

    def _measure(self, requests: list[InferenceRequest]) -> tuple[DetectorOutputs, MetricsDelta]:
        outputs, seconds = self._run(requests)
        metrics = MetricsDelta()
        metrics.observe(seconds, "stage_seconds", "detector")
        metrics.observe(len(requests), "batch_size_frames")
        while not self._warnings.empty():
            metrics.notes.append(self._warnings.get().getMessage())
        return outputs, metrics

    def _run(self, requests: list[InferenceRequest]) -> tuple[DetectorOutputs, float]:
        self._raise_failure()
        with self.working():
            try:
                return self._detector.detect(requests), self.busy_s()
            except Exception as error:
                self._failure = error  # a device may stay broken for the life of its process
                raise

    def _passes(self, request: InferenceRequest) -> bool:
        (output,), _ = self._run([request])
        return not isinstance(output, UnreadableFrame)

    def _must_pass(self, request: InferenceRequest) -> None:
        if not self._passes(request):
            self._failure = BemError("The detector cannot read a good frame")
            raise self._failure


def _test_request(imgsz: int, stride: int) -> InferenceRequest:
    width, height = imgsz, imgsz * 3 // 4
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    return InferenceRequest(
        cv2.imencode(".jpg", picture)[1].tobytes(), fit(width, height, imgsz, stride), floor=0.25
    )
