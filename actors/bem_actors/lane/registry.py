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
from bem_actors.lane.batch import (
    Announce,
    ApplyCommand,
    CameraKey,
    Drop,
    LaneBatch,
    Observe,
    Restore,
    Save,
    Step,
)
from bem_actors.lane.dead_letters import internal_error
from bem_actors.lane.homes import Homes
from bem_actors.lane.watchdog import Watchdog
from bem_actors.lane.watermarks import Watermarks
from bem_actors.settings import Settings
from bem_schemas import Command

STATES_IN_A_BATCH = 32
"""A camera's state can be a megabyte, and a transaction has only seconds."""
CAMERAS_IN_STEP = 16
"""So many full passes at once delay nobody for long."""
GOLDEN_RATIO = 1.618034
"""The fractions of its multiples are spread evenly, however many there are."""


@dataclass(slots=True)
class ActiveCamera:
    key: CameraKey
    gate: Gate
    memory: int
    seen_at: float = -float("inf")
    saved_in: int | None = None
    """The batch that stores all of its state, if nothing has happened to it since."""
    forgotten: bool = False
    """Kafka no longer says where its state is."""
    needs_full_pass: bool = False


class CameraRegistry:
    """A camera is one camera on all of the lane's partitions, so its producer may use any of them."""

    def __init__(
        self, settings: Settings, info: ModelInfo, state: StateReader, memories: int, watermarks: Watermarks
    ) -> None:
        self._settings, self._info, self._state = settings, info, state
        self._homes = Homes(settings.topics.state, state, owned=watermarks.read_until.keys())
        self.watchdog = Watchdog(settings, state, watermarks)
        self._active: dict[str, ActiveCamera] = {}
        self._to_resume: list[CameraKey] = []
        self._load = Counter(dict.fromkeys(range(memories), 0))
        self._logged_gate_error = False

    def __len__(self) -> int:
        return len(self._active)

    def resume(self, batch: LaneBatch) -> None:
        self._to_resume = self.watchdog.resume(batch)

    def observe(self, batch: LaneBatch, record: InputRecord, frame: Frame) -> InferenceRequest | None:
        if (active := self._active.get(frame.camera_id)) is None:
            self._check_room()
        elif active.needs_full_pass:
            active.needs_full_pass = False
            active.gate.reset()
        gate = active.gate if active else self._new_gate(frame.camera_id)
        gate_result, request = self._pass_gate(batch, gate, frame)
        if not active:
            key = self._homes.key_of(frame.camera_id, record.partition)
            active = self._admit(
                batch, Restore(key, self._homes.fetch(batch, key, record.timestamp_ms)), gate
            )
            if warning := clock_warning(frame.ts_ms):
                batch.metrics.notes.append(f"Camera {key.camera_id!r}: {warning}")
        elif active.forgotten:
            self._homes.record(batch, active.key, record.timestamp_ms)
        if event := self.watchdog.add_frame(batch, active.key, record, frame, active.forgotten):
            self._touch(batch, Announce(active.key, event))
        active.seen_at, active.forgotten = time.monotonic(), False
        self._touch(batch, Observe(active.key, gate_result, None if request is None else len(batch.requests)))
        if request is not None:
            batch.requests[frame.event_id] = request
        return request

    def apply_command(self, batch: LaneBatch, record: InputRecord, command: Command) -> str | None:
        """Returns why not, if the camera is not known here. A command is no sign of its life."""
        unknown = f"No such camera is known on partition {record.partition}."
        if (active := self._active.get(command.camera_id)) is None:
            key = self._homes.key_of(command.camera_id, record.partition)
            if (home := self._homes.partition_of(key)) not in (None, key.partition):
                return f"{unknown} Send its commands to partition {home}."
            if not ((chunks := self._state.chunks(*key)) or home is not None):
                return unknown
            active = self._admit(batch, Restore(key, chunks))
        elif active.forgotten and command.action != "forget":
            return unknown
        self._touch(batch, ApplyCommand(active.key, command, record.timestamp_ms))
        active.needs_full_pass |= command.action != "describe"
        if command.action == "forget":
            # It stays until this is committed, so that a frame in between does not bring its state back.
            active.forgotten, active.saved_in = True, batch.number
            self._homes.erase(batch, active.key)
            self.watchdog.forget(active.key)
        return None

    def request_full_passes(self, keys: Iterable[tuple[int, str]]) -> None:
        """May be called from any thread."""
        for _, camera_id in keys:
            if active := self._active.get(camera_id):
                active.needs_full_pass = True

    def check_silence(self, batch: LaneBatch) -> None:
        """Silent cameras go offline. Those that are not in memory are fetched, for their objects to leave."""
        room = STATES_IN_A_BATCH
        for key in self.watchdog.overdue(batch):
            active = self._active.get(key.camera_id)
            if not (active or room):
                continue
            if event := self.watchdog.go_offline(batch, key):
                if not active:
                    active, room = self._admit(batch, Restore(key, self._state.chunks(*key))), room - 1
                active.needs_full_pass = True
                self._touch(batch, Announce(active.key, event))
            elif active:  # another lane has newer state, which it must fetch if it comes back
                active.seen_at = -float("inf")
        # Occupancy is known only of cameras in memory, and after a restart the next frame may be far off.
        while self._to_resume and room and len(self._active) < self._settings.max_cameras:
            key = self._to_resume.pop()
            if key.camera_id not in self._active and self.watchdog.watches(key):
                self._admit(batch, Restore(key, self._state.chunks(*key))).seen_at = time.monotonic()
                room -= 1

    def retire(self, batch: LaneBatch, idle_s: float, committed: int) -> None:
        """Save idle cameras, and drop them only once that is committed: they come back from Kafka."""
        idle_since = time.monotonic() - idle_s
        room = STATES_IN_A_BATCH
        for active in list(self._active.values()):
            if active.saved_in is None and active.seen_at <= idle_since and room:
                self._add(batch, Save(active.key))
                self.watchdog.store(batch, active.key)
                active.saved_in, room = batch.number, room - 1
            elif active.saved_in is not None and active.saved_in <= committed:
                self._add(batch, Drop(active.key))
                self.watchdog.release(active.key)
                self._load[self._active.pop(active.key.camera_id).memory] -= 1

    def _new_gate(self, camera_id: str) -> Gate:
        """After a restart all gates begin at once, and their full passes would stay in step for good."""
        stagger = max(len(self._active) - CAMERAS_IN_STEP, 0) * GOLDEN_RATIO % 1
        return Gate(camera_id, self._settings, self._info, stagger)

    def _pass_gate(
        self, batch: LaneBatch, gate: Gate, frame: Frame
    ) -> tuple[GateResult, InferenceRequest | None]:
        try:
            return gate.look(frame)
        except UnreadableFrame, MemoryError:
            raise
        except Exception as error:
            if active := self._active.get(frame.camera_id):
                active.gate = self._new_gate(frame.camera_id)
            if not self._logged_gate_error:
                self._logged_gate_error = True
                batch.metrics.notes.append(
                    f"Camera {frame.camera_id!r}: its gate failed\n{traceback.format_exc()}"
                )
            raise internal_error("gate", error) from None

    def _check_room(self) -> None:
        if len(self._active) >= self._settings.max_cameras:
            detail = f"This lane already has {self._settings.max_cameras} cameras, the limit (max_cameras)."
            raise UnreadableFrame("too_many_cameras", detail)

    def _admit(self, batch: LaneBatch, restore: Restore, gate: Gate | None = None) -> ActiveCamera:
        key, memory = restore.camera_key, min(self._load, key=self._load.__getitem__)
        self._load[memory] += 1
        active = self._active[key.camera_id] = ActiveCamera(
            key, gate or self._new_gate(key.camera_id), memory
        )
        self._add(batch, restore)
        return active

    def _touch(self, batch: LaneBatch, step: Step) -> None:
        self._active[step.camera_key.camera_id].saved_in = None
        self._add(batch, step)

    def _add(self, batch: LaneBatch, step: Step) -> None:
        batch.steps.setdefault(self._active[step.camera_key.camera_id].memory, []).append(step)
