"""A lane's active cameras: their gates, their memory actors, and their coming and going."""

import time
from collections import Counter
from dataclasses import dataclass

from bem.core.frame import Frame
from bem.detectors.interface import InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem.gate import Gate
from bem_actors.kafka.frames import InputRecord
from bem_actors.kafka.state import HOME, HOME_PARTITION, Home, StateReader, state_key
from bem_actors.lane.batch import (
    ApplyCommand,
    CameraKey,
    Drop,
    LaneBatch,
    Observe,
    OutputRecord,
    Restore,
    Save,
    Step,
)
from bem_actors.settings import Settings
from bem_schemas import Command


@dataclass(slots=True)
class ActiveCamera:
    gate: Gate
    memory: int
    seen_at: float = 0
    saved_in: int | None = None
    """The batch that stores all of its state, if nothing has happened to it since."""


class CameraRegistry:
    def __init__(self, settings: Settings, info: ModelInfo, state: StateReader, memories: int) -> None:
        self._settings = settings
        self._info = info
        self._state = state
        self._active: dict[CameraKey, ActiveCamera] = {}
        self._load = Counter(dict.fromkeys(range(memories), 0))

    def __len__(self) -> int:
        return len(self._active)

    def observe(self, batch: LaneBatch, record: InputRecord, frame: Frame) -> InferenceRequest | None:
        camera_key = CameraKey(record.partition, frame.camera_id)
        if active := self._active.get(camera_key):
            gate = active.gate
        else:
            self._check_room()
            gate = Gate(frame.camera_id, self._settings, self._info)
        gate_result, request = gate.look(frame)
        if not active:
            self._admit(batch, camera_key, gate, self._fetch(batch, camera_key, record.timestamp_ms))
        self._touch(batch, Observe(camera_key, gate_result, None if request is None else len(batch.requests)))
        if request is not None:
            batch.requests[frame.event_id] = request
        return request

    def apply_command(self, batch: LaneBatch, partition: int, command: Command) -> bool:
        """False if there is no such camera."""
        camera_key = CameraKey(partition, command.camera_id)
        if camera_key not in self._active:
            if not (parts := self._state.parts(*camera_key)):
                return False
            gate = Gate(camera_key.camera_id, self._settings, self._info)
            self._admit(batch, camera_key, gate, Restore(camera_key, parts))
        self._touch(batch, ApplyCommand(camera_key, command))
        self._active[camera_key].gate.reset()
        return True

    def retire(self, batch: LaneBatch, idle_s: float, committed: int) -> None:
        """Save idle cameras, and drop them only once that is committed: they come back from Kafka."""
        idle_since = time.monotonic() - idle_s
        room = self._settings.batch_size
        for camera_key, active in list(self._active.items()):
            if active.saved_in is None and active.seen_at <= idle_since and room:
                self._add(batch, Save(camera_key))
                active.saved_in, room = batch.number, room - 1
            elif active.saved_in is not None and active.saved_in <= committed:
                self._add(batch, Drop(camera_key))
                self._load[self._active.pop(camera_key).memory] -= 1

    def _check_room(self) -> None:
        if len(self._active) >= self._settings.max_cameras:
            detail = f"This lane already has {self._settings.max_cameras} cameras, the limit (max_cameras)."
            raise UnreadableFrame("too_many_cameras", detail)

    def _fetch(self, batch: LaneBatch, camera_key: CameraKey, timestamp_ms: int) -> Restore:
        """The camera's newest state, which is on another partition if it has moved."""
        home = self._state.home(camera_key.camera_id)
        here = Home(camera_key.partition, timestamp_ms)
        if home is not None and home.partition == here.partition:
            return Restore(camera_key, self._state.parts(*camera_key))
        if home is None or here.since_ms >= home.since_ms:
            key = state_key(HOME, camera_key.camera_id)
            batch.output.append(OutputRecord(self._settings.topics.state, key, here.encode(), HOME_PARTITION))
        elif parts := self._state.parts(
            *camera_key
        ):  # this frame was still waiting here when the camera moved on
            return Restore(camera_key, parts)
        if home is None:
            return Restore(camera_key, self._state.parts(*camera_key))
        batch.metrics.count("camera_moves")
        parts = self._state.parts(home.partition, camera_key.camera_id)
        for part, value in parts.items():
            key = state_key(part.encode(), camera_key.camera_id)
            batch.output.append(OutputRecord(self._settings.topics.state, key, value, camera_key.partition))
        return Restore(camera_key, parts)

    def _admit(self, batch: LaneBatch, camera_key: CameraKey, gate: Gate, restore: Restore) -> None:
        memory = min(self._load, key=self._load.__getitem__)
        self._load[memory] += 1
        self._active[camera_key] = ActiveCamera(gate, memory)
        self._add(batch, restore)

    def _touch(self, batch: LaneBatch, step: Step) -> None:
        active = self._active[step.camera_key]
        active.seen_at, active.saved_in = time.monotonic(), None
        self._add(batch, step)

    def _add(self, batch: LaneBatch, step: Step) -> None:
        batch.steps.setdefault(self._active[step.camera_key].memory, []).append(step)
