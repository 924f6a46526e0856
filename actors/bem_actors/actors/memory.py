"""Holds some cameras' memories and tracks, and applies their frames in order."""

from collections.abc import Sequence
from typing import Any

import ray
from pydantic import BaseModel

from bem.camera import Camera
from bem.detectors.interface import DetectorOutput, InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem_actors.actors.base import Actor, compute_in_turn
from bem_actors.kafka.state import state_key
from bem_actors.lane.batch import (
    ApplyCommand,
    CameraKey,
    DetectorRefused,
    Drop,
    Observe,
    OutputRecord,
    Restore,
    Save,
    Step,
)
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings

DetectorOutputs = Sequence[DetectorOutput | UnreadableFrame]


class MemoryActor(Actor):
    def __init__(self, settings: Settings, info: ModelInfo) -> None:
        super().__init__()
        compute_in_turn()
        self._settings, self._topics, self._info = settings, settings.topics, info
        self._cameras: dict[CameraKey, Camera] = {}
        self._detector: Any = None

    def begin(self) -> None:
        """A new epoch: what was learned since the last commit must be learned again."""
        self._cameras.clear()

    @ray.method(num_returns=2)
    def apply(
        self, steps: list[Step], awaited: list[Any], detector: Any
    ) -> tuple[list[OutputRecord], MetricsDelta]:
        """Messages, then the state as of the batch's end. `detector` is only for the method `paper`.

        `awaited` holds the reference to the detector's outputs, if there are any. As a bare argument Ray
        would wait for it before sending this call, and hold back the pings behind it: a slow detector would
        look like a hung memory.
        """
        outputs: DetectorOutputs = ray.get(awaited[0]) if awaited else ()
        self._detector = detector
        records: list[OutputRecord] = []
        metrics = MetricsDelta()
        touched: dict[CameraKey, bool] = {}
        with self.working():
            for step, output in zip(steps, _output_for_each(steps, outputs), strict=True):
                touched[step.camera_key] = isinstance(step, Save)
                match step:
                    case Observe(camera_key=camera_key, gate_result=gate_result):
                        outcome = self._cameras[camera_key].update(gate_result, output)
                        records.append(_message(self._topics.detections, camera_key, outcome.event))
                        records += (
                            _message(self._topics.objects, camera_key, each) for each in outcome.objects
                        )
                        metrics.add_frame(camera_key.partition, outcome.event, outcome.objects)
                    case ApplyCommand(camera_key=camera_key, command=command):
                        ack = self._cameras[camera_key].apply_command(command)
                        records.append(_message(self._topics.objects, camera_key, ack))
                        metrics.count("commands", ack.status)
                    case Restore():
                        self._restore(step, metrics)
                    case Drop(camera_key=camera_key):
                        del self._cameras[camera_key], touched[camera_key]
            for camera_key, everything in touched.items():
                for part, value in self._cameras[camera_key].snapshot(everything).items():
                    key = state_key(part.encode(), camera_key.camera_id)
                    records.append(OutputRecord(self._topics.state, key, value, camera_key.partition))
            metrics.observe(self.busy_s(), "stage_seconds", "memory")
        return records, metrics

    def _restore(self, step: Restore, metrics: MetricsDelta) -> None:
        camera_id = step.camera_key.camera_id
        camera = self._cameras[step.camera_key] = Camera(camera_id, self._settings, self._info, self._detect)
        for part, reason, detail in camera.restore(step.parts):
            metrics.count("state_set_aside", reason)
            metrics.notes.append(f"Camera {camera_id!r}: its stored {part!r} was set aside: {detail}")

    def _detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        outputs, _ = self._detector.detect.remote(list(requests))
        return list(ray.get(outputs))


def _output_for_each(steps: list[Step], outputs: DetectorOutputs) -> list[DetectorOutput | None]:
    found: list[DetectorOutput | None] = []
    errors = {}
    for step in steps:
        if not isinstance(step, Observe) or step.request is None:
            found.append(None)
        elif isinstance(output := outputs[step.request], UnreadableFrame):
            errors[step.gate_result.event_id] = output
        else:
            found.append(output)
    if errors:
        raise DetectorRefused(errors)
    return found


def _message(topic: str, camera_key: CameraKey, message: BaseModel) -> OutputRecord:
    return OutputRecord(topic, camera_key.camera_id.encode(), message.model_dump_json().encode())
