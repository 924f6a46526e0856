"""A lane's active cameras: their gates, their memory actors, and their coming and going."""

import time
import traceback
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bem.core.frame import Frame
from bem.detectors.interface import InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem.gate import Gate, GateResult
from bem.media.timestamps import clock_warning
from bem_actors.kafka.frames import InputRecord
from bem_actors.kafka.state import StateReader
from bem_actors.lane.batch import ApplyCommand, CameraKey, Drop, LaneBatch, Observe, Restore, Save, Step
from bem_actors.lane.dead_letters import internal_error
from bem_actors.lane.homes import Homes
from bem_actors.settings import Settings
from bem_schemas import Command

SAVES_IN_A_BATCH = 32
"""A camera's state can be a megabyte, and a transaction has only seconds."""


@dataclass(slots=True)
class ActiveCamera:
    gate: Gate
    memory: int
    seen_at: float = 0
    saved_in: int | None = None
    """The batch that stores all of its state, if nothing has happened to it since."""
    forgotten: bool = False
    """Kafka no longer says where its state is."""
    needs_full_pass: bool = False


class CameraRegistry:
    def __init__(self, settings: Settings, info: ModelInfo, state: StateReader, memories: int) -> None:
        self._settings, self._info, self._state = settings, info, state
        self._homes = Homes(settings.topics.state, state)
        self._active: dict[CameraKey, ActiveCamera] = {}
        self._load = Counter(dict.fromkeys(range(memories), 0))
        self._logged_gate_error = False

    def __len__(self) -> int:
        return len(self._active)

    def observe(self, batch: LaneBatch, record: InputRecord, frame: Frame) -> InferenceRequest | None:
        key = CameraKey(record.partition, frame.camera_id)
        if (active := self._active.get(key)) is None:
            self._check_room()
        elif active.needs_full_pass:
            active.needs_full_pass = False
            active.gate.reset()
        gate = active.gate if active else self._new_gate(key)
        gate_result, request = self._pass_gate(batch, key, gate, frame)
        if not active:
            self._admit(batch, gate, Restore(key, self._homes.fetch(batch, key, record.timestamp_ms)))
            if warning := clock_warning(frame.ts_ms):
                batch.metrics.notes.append(f"Camera {key.camera_id!r}: {warning}")
        elif active.forgotten:
            active.forgotten = False
            self._homes.record(batch, key, record.timestamp_ms)
        self._touch(batch, Observe(key, gate_result, None if request is None else len(batch.requests)))
        if request is not None:
            batch.requests[frame.event_id] = request
        return request

    def apply_command(self, batch: LaneBatch, record: InputRecord, command: Command) -> bool:
        """False if there is no such camera."""
        key = CameraKey(record.partition, command.camera_id)
        if key not in self._active:
            chunks = self._state.chunks(*key)
            if not (chunks or self._homes.lives_at(key)):
                return False
            self._admit(batch, self._new_gate(key), Restore(key, chunks))
        self._touch(batch, ApplyCommand(key, command, record.timestamp_ms))
        active = self._active[key]
        active.needs_full_pass = True
        if command.action == "forget":
            # It stays until this is committed, so that a frame in between does not bring its state back.
            active.forgotten, active.saved_in = True, batch.number
            self._homes.erase(batch, key)
        return True

    def request_full_passes(self, keys: Iterable[tuple[int, str]]) -> None:
        """May be called from any thread."""
        for key in keys:
            if active := self._active.get(CameraKey(*key)):
                active.needs_full_pass = True

    def retire(self, batch: LaneBatch, idle_s: float, committed: int) -> None:
        """Save idle cameras, and drop them only once that is committed: they come back from Kafka."""
        idle_since = time.monotonic() - idle_s
        room = SAVES_IN_A_BATCH
        for key, active in list(self._active.items()):
            if active.saved_in is None and active.seen_at <= idle_since and room:
                self._add(batch, Save(key))
                active.saved_in, room = batch.number, room - 1
            elif active.saved_in is not None and active.saved_in <= committed:
                self._add(batch, Drop(key))
                self._load[self._active.pop(key).memory] -= 1

    def _new_gate(self, key: CameraKey) -> Gate:
        return Gate(key.camera_id, self._settings, self._info)

    def _pass_gate(
        self, batch: LaneBatch, key: CameraKey, gate: Gate, frame: Frame
    ) -> tuple[GateResult, InferenceRequest | None]:
        try:
            return gate.look(frame)
        except (UnreadableFrame, MemoryError):
            raise
        except Exception as error:
            if key in self._active:
                self._active[key].gate = self._new_gate(key)
            if not self._logged_gate_error:
                self._logged_gate_error = True
                batch.metrics.notes.append(
                    f"Camera {key.camera_id!r}: its gate failed\n{traceback.format_exc()}"
                )
            raise internal_error("gate", error) from None

    def _check_room(self) -> None:
        if len(self._active) >= self._settings.max_cameras:
            detail = f"This lane already has {self._settings.max_cameras} cameras, the limit (max_cameras)."
            raise UnreadableFrame("too_many_cameras", detail)

    def _admit(self, batch: LaneBatch, gate: Gate, restore: Restore) -> None:
        memory = min(self._load, key=self._load.__getitem__)
        self._load[memory] += 1
        self._active[restore.camera_key] = ActiveCamera(gate, memory)
        self._add(batch, restore)

    def _touch(self, batch: LaneBatch, step: Step) -> None:
        active = self._active[step.camera_key]
        active.seen_at, active.saved_in = time.monotonic(), None
        self._add(batch, step)

    def _add(self, batch: LaneBatch, step: Step) -> None:
        batch.steps.setdefault(self._active[step.camera_key].memory, []).append(step)
