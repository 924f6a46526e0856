"""One camera inside a memory actor. An error in its method costs its frame or its state, and no more."""

import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field

import ray
from pydantic import BaseModel

from bem.camera import Camera
from bem.classes import LabelWatch
from bem.detectors.interface import DetectorOutput, ModelInfo
from bem.errors import BrokenChain, UnreadableFrame
from bem.gate import GateResult
from bem.methods.paper import Detect
from bem_actors.kafka import chunks
from bem_actors.kafka.state import state_key
from bem_actors.lane.batch import CameraKey, OutputRecord
from bem_actors.lane.dead_letters import dead_letter, internal_error
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings
from bem_schemas import CameraEvent, Command, CommandAck
from bem_schemas.objects import Sighting

FAILURES_IN_A_ROW = 3
"""After so many, the camera's state is the likelier cause than its frames."""
STATE_BYTES_IN_A_BATCH = 2**19
"""Past this, scenes wait for their camera's next frame. Cameras that start together fall due together."""
NOT_THE_CAMERAS_FAULT = (ray.exceptions.RayError, MemoryError)


@dataclass(slots=True)
class MemoryOutput:
    """What a memory has made of a batch so far."""

    records: list[OutputRecord] = field(default_factory=list)
    metrics: MetricsDelta = field(default_factory=MetricsDelta)
    state_bytes: int = 0


class HostedCamera:
    def __init__(self, key: CameraKey, settings: Settings, info: ModelInfo, detect: Detect) -> None:
        self._key, self._topics = key, settings.topics
        self._arguments = key.camera_id, settings, info, detect
        self._camera = Camera(*self._arguments)
        self._labels = LabelWatch(settings, key.camera_id)
        self._stored: set[str] = set()
        """The names of its chunks in Kafka."""
        self._failures = 0
        self._logged = False
        self.scenes_stored_at = 0.0
        self._blank = False
        """It has forgotten everything and has had no frame since, so nothing is to be stored."""

    def restore(self, stored: dict[str, bytes], out: MemoryOutput) -> None:
        self._stored = set(stored)
        try:
            problems = self._camera.restore(chunks.join(stored))
        except NOT_THE_CAMERAS_FAULT:
            raise
        except Exception as error:
            self._set_state_aside(error, out)
            return
        for part, reason, detail in problems:
            out.metrics.count("state_set_aside", reason)
            self._note(f"its stored {part!r} was set aside: {detail}", out)

    def observe(self, gate_result: GateResult, output: DetectorOutput | None, out: MemoryOutput) -> None:
        if warning := self._labels.see(gate_result.given):
            self._note(warning, out)
        try:
            outcome = self._camera.update(gate_result, output)
        except NOT_THE_CAMERAS_FAULT:
            raise
        except BrokenChain:
            detail = "The frame builds on an earlier one that this camera's method failed on."
            self._lose_frame(gate_result, UnreadableFrame("internal_error", detail), out)
        except Exception as error:
            self._lose_frame(gate_result, internal_error("method", error), out)
            self._log(error, out)
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                self._vacate(gate_result.event_id, gate_result.ts_ms, out)
                self._set_state_aside(error, out)
        else:
            self._failures, self._blank = 0, False
            self._publish(self._topics.detections, outcome.event, out)
            self._publish_sightings(outcome.objects, out)
            out.metrics.add_frame(self._key.partition, outcome.event)

    def announce(self, event: CameraEvent, out: MemoryOutput) -> None:
        self._publish(self._topics.objects, event, out)
        out.metrics.health[event.camera_id] = self._key.partition, event.type
        if event.type == "offline" and (error := self._vacate(event.event_id, event.ts_ms, out)):
            self._set_state_aside(error, out)

    def refuse(self, gate_result: GateResult, error: UnreadableFrame, out: MemoryOutput) -> None:
        letter = dead_letter(self._topics, gate_result.event_id, self._key.camera_id, error, out.metrics)
        out.records.append(letter)

    def apply_command(self, command: Command, ts_ms: int, out: MemoryOutput) -> None:
        """`ts_ms` is the command's own time, for an answer that the method does not give."""
        about = {"camera_id": command.camera_id, "command_id": command.command_id, "ts_ms": ts_ms}
        ack = CommandAck.model_validate(
            about | {"event_id": f"command/{command.command_id}", "status": "done"}
        )
        try:
            if command.action == "forget":
                self._vacate(ack.event_id, ts_ms, out)
                self._forget(out)
                out.metrics.forget(command.camera_id)
            else:
                ack, self._blank = self._camera.apply_command(command), False
        except NOT_THE_CAMERAS_FAULT:
            raise
        except Exception as error:
            ack.status, ack.detail = "refused", internal_error("method", error).detail
            self._log(error, out)
        self._publish(self._topics.objects, ack, out)
        out.metrics.count("commands", ack.status)

    def save(self, everything: bool, out: MemoryOutput) -> None:
        if self._blank:
            return
        try:
            parts = self._camera.snapshot(everything, busy=out.state_bytes >= STATE_BYTES_IN_A_BATCH)
            out.metrics.occupancy[self._key.camera_id] = dict(self._camera.occupancy())
        except NOT_THE_CAMERAS_FAULT:
            raise
        except Exception as error:
            self._set_state_aside(error, out)
            return
        if "prototypes" in parts:
            self.scenes_stored_at = time.monotonic()
        self._store_parts(parts, out)

    def _store_parts(self, parts: dict[str, bytes], out: MemoryOutput) -> None:
        for part, value in parts.items():
            out.state_bytes += len(value)
            fresh = chunks.split(part, value)
            stale = {name for name in self._stored if chunks.part_of(name) == part} - fresh.keys()
            self._store(dict.fromkeys(stale) | fresh, out)

    def _vacate(self, event_id: str, ts_ms: int, out: MemoryOutput) -> Exception | None:
        """Returns the method's error, if it failed at it."""
        try:
            self._publish_sightings(self._camera.vacate(event_id, ts_ms), out)
        except NOT_THE_CAMERAS_FAULT:
            raise
        except Exception as error:
            return error
        return None

    def _publish_sightings(self, messages: Iterable[Sighting], out: MemoryOutput) -> None:
        for message in messages:
            self._publish(self._topics.objects, message, out)
            out.metrics.add_sighting(message)

    def _lose_frame(self, gate_result: GateResult, error: UnreadableFrame, out: MemoryOutput) -> None:
        self.refuse(gate_result, error, out)
        out.metrics.need_full_pass.add(self._key)

    def _set_state_aside(self, error: Exception, out: MemoryOutput) -> None:
        """What operators have drawn and marked is kept, since the camera cannot learn it again."""
        self._log(error, out)
        setup = self._camera.setup_state()
        if {chunks.part_of(name) for name in self._stored} - setup.keys():
            out.metrics.count("state_set_aside", "error")
            self._note(f"its state was set aside: {internal_error('method', error)}", out)
        self._forget(out)
        self._camera.restore(setup)
        self._store_parts(setup, out)

    def _forget(self, out: MemoryOutput) -> None:
        self._camera, self._failures, self._blank = Camera(*self._arguments), 0, True
        self._store(dict.fromkeys(self._stored), out)
        out.metrics.occupancy[self._key.camera_id] = {}
        out.metrics.need_full_pass.add(self._key)

    def _store(self, values: dict[str, bytes | None], out: MemoryOutput) -> None:
        """None deletes."""
        for name, value in values.items():
            key = state_key(name.encode(), self._key.camera_id)
            out.records.append(OutputRecord(self._topics.state, key, value, self._key.partition))
            (self._stored.discard if value is None else self._stored.add)(name)

    def _publish(self, topic: str, message: BaseModel, out: MemoryOutput) -> None:
        out.records.append(
            OutputRecord(topic, self._key.camera_id.encode(), message.model_dump_json().encode())
        )

    def _log(self, error: Exception, out: MemoryOutput) -> None:
        """Only the first, since a camera may fail on every frame."""
        if not self._logged:
            self._logged = True
            self._note(f"its method failed\n{''.join(traceback.format_exception(error))}", out)

    def _note(self, text: str, out: MemoryOutput) -> None:
        out.metrics.notes.append(f"Camera {self._key.camera_id!r}: {text}")
