"""Holds some cameras' backgrounds and tracks, and applies their frames in order."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import ray

from bem.detectors.interface import DetectorOutput, InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem_actors.actors.base import Actor, compute_in_turn
from bem_actors.lane.batch import (
    Announce,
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
from bem_actors.lane.hosted_camera import HostedCamera, MemoryOutput
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings

DetectorOutputs = Sequence[DetectorOutput | UnreadableFrame]


class MemoryActor(Actor):
    def __init__(self, settings: Settings, info: ModelInfo) -> None:
        super().__init__()
        compute_in_turn()
        import_module("scipy.optimize")  # or the first frame would wait for it
        self._settings, self._info = settings, info
        self._cameras: dict[CameraKey, HostedCamera] = {}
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
        self._replay_without_refused(steps, outputs)
        self._detector = detector
        out = MemoryOutput()
        with self.working():
            for step in steps:
                self._apply(step, outputs, out)
            self._save(steps, out)
            out.metrics.observe(self.busy_s(), "stage_seconds", "memory")
        return out.records, out.metrics

    def _apply(self, step: Step, outputs: DetectorOutputs, out: MemoryOutput) -> None:
        match step:
            case Observe(key, gate_result, request):
                output = None if request is None else outputs[request]
                if isinstance(output, UnreadableFrame):
                    self._cameras[key].refuse(gate_result, output, out)
                else:
                    self._cameras[key].observe(gate_result, output, out)
            case ApplyCommand(key, command, ts_ms):
                self._cameras[key].apply_command(command, ts_ms, out)
            case Announce(key, event):
                self._cameras[key].announce(event, out)
            case Restore(key, chunks):
                self._cameras[key] = HostedCamera(key, self._settings, self._info, self._detect)
                self._cameras[key].restore(chunks, out)
            case Drop(key):
                del self._cameras[key]

    def _save(self, steps: list[Step], out: MemoryOutput) -> None:
        """A batch has room for few scenes, so those that have waited longest go first."""
        last = {step.camera_key: step for step in steps}
        held = (key for key, step in last.items() if not isinstance(step, Drop))
        for key in sorted(held, key=lambda key: self._cameras[key].scenes_stored_at):
            self._cameras[key].save(isinstance(last[key], Save), out)

    def _replay_without_refused(self, steps: list[Step], outputs: DetectorOutputs) -> None:
        """Later frames build on one that the gate has passed, unless every frame gets a full pass."""
        if self._settings.full_frames or self._settings.method == "paper":
            return
        errors = {
            step.gate_result.event_id: output
            for step in steps
            if isinstance(step, Observe) and step.request is not None
            if isinstance(output := outputs[step.request], UnreadableFrame)
        }
        if errors:
            raise DetectorRefused(errors)

    def _detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        outputs, _ = self._detector.detect.remote(list(requests))
        return list(ray.get(outputs))
