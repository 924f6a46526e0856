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
from bem_actors.lane.batch import DetectorRefused, Drop, Obey, Observe, Outgoing, Restore, Save, Seat, Step
from bem_actors.monitoring.delta import Tally
from bem_actors.settings import Settings

DetectorOutputs = Sequence[DetectorOutput | UnreadableFrame]


class Memory(Actor):
    def __init__(self, settings: Settings, info: ModelInfo) -> None:
        super().__init__()
        compute_in_turn()
        self._settings, self._topics, self._info = settings, settings.topics, info
        self._cameras: dict[Seat, Camera] = {}
        self._detector: Any = None

    def begin(self) -> None:
        """A new epoch: what was learned since the last commit must be learned again."""
        self._cameras.clear()

    @ray.method(num_returns=2)
    def apply(self, steps: list[Step], awaited: list[Any], detector: Any) -> tuple[list[Outgoing], Tally]:
        """Messages, then the state as of the batch's end. `detector` is only for the method `paper`.

        `awaited` holds the reference to the batch's sights, if it has any. As a bare argument Ray would wait
        for it before sending this call, and hold back the pings behind it: a slow detector would look like a
        hung memory.
        """
        outputs: DetectorOutputs = ray.get(awaited[0]) if awaited else ()
        self._detector = detector
        outgoing: list[Outgoing] = []
        tally = Tally()
        touched: dict[Seat, bool] = {}
        with self.working():
            for step, output in zip(steps, _sight_for_each(steps, outputs), strict=True):
                touched[step.seat] = isinstance(step, Save)
                match step:
                    case Observe(seat=seat, look=look):
                        outcome = self._cameras[seat].update(look, output)
                        outgoing.append(_message(self._topics.detections, seat, outcome.event))
                        outgoing += (_message(self._topics.objects, seat, each) for each in outcome.objects)
                        tally.add_frame(seat.partition, outcome.event, outcome.objects)
                    case Obey(seat=seat, command=command):
                        ack = self._cameras[seat].apply_command(command)
                        outgoing.append(_message(self._topics.objects, seat, ack))
                        tally.count("commands", ack.status)
                    case Restore():
                        self._restore(step, tally)
                    case Drop(seat=seat):
                        del self._cameras[seat], touched[seat]
            for seat, everything in touched.items():
                for part, value in self._cameras[seat].snapshot(everything).items():
                    key = state_key(part.encode(), seat.camera_id)
                    outgoing.append(Outgoing(self._topics.state, key, value, seat.partition))
            tally.observe(self.busy_s(), "stage_seconds", "memory")
        return outgoing, tally

    def _restore(self, step: Restore, tally: Tally) -> None:
        camera_id = step.seat.camera_id
        camera = self._cameras[step.seat] = Camera(camera_id, self._settings, self._info, self._detect)
        for part, reason, detail in camera.restore(step.parts):
            tally.count("state_set_aside", reason)
            tally.notes.append(f"Camera {camera_id!r}: its stored {part!r} was set aside: {detail}")

    def _detect(self, jobs: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        outputs, _ = self._detector.detect.remote(list(jobs))
        return list(ray.get(outputs))


def _sight_for_each(steps: list[Step], outputs: DetectorOutputs) -> list[DetectorOutput | None]:
    found: list[DetectorOutput | None] = []
    errors = {}
    for step in steps:
        if not isinstance(step, Observe) or step.job is None:
            found.append(None)
        elif isinstance(output := outputs[step.job], UnreadableFrame):
            errors[step.look.event_id] = output
        else:
            found.append(output)
    if errors:
        raise DetectorRefused(errors)
    return found


def _message(topic: str, seat: Seat, message: BaseModel) -> Outgoing:
    return Outgoing(topic, seat.camera_id.encode(), message.model_dump_json().encode())
