"""A lane's active cameras: their gates, their memory actors, and their coming and going."""

import time
from collections import Counter
from dataclasses import dataclass

from bem.core.frame import Frame
from bem.detectors.interface import InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem.gate import Gate
from bem_actors.kafka.frames import Incoming
from bem_actors.kafka.state import HOME, HOME_PARTITION, Home, StateReader, state_key
from bem_actors.lane.batch import Batch, Drop, Obey, Observe, Outgoing, Restore, Save, Seat, Step
from bem_actors.settings import Settings
from bem_schemas import Command


@dataclass(slots=True)
class Active:
    gate: Gate
    memory: int
    heard_at: float = 0
    saved_in: int | None = None
    """The batch that stores all of its state, if nothing has happened to it since."""


class Roster:
    def __init__(self, settings: Settings, info: ModelInfo, state: StateReader, memories: int) -> None:
        self._settings = settings
        self._info = info
        self._state = state
        self._active: dict[Seat, Active] = {}
        self._load = Counter(dict.fromkeys(range(memories), 0))

    def __len__(self) -> int:
        return len(self._active)

    def observe(self, batch: Batch, record: Incoming, frame: Frame) -> InferenceRequest | None:
        seat = Seat(record.partition, frame.camera_id)
        if active := self._active.get(seat):
            gate = active.gate
        else:
            self._check_room()
            gate = Gate(frame.camera_id, self._settings, self._info)
        look, job = gate.look(frame)
        if not active:
            self._admit(batch, seat, gate, self._fetch(batch, seat, record.timestamp_ms))
        self._hear(batch, Observe(seat, look, None if job is None else len(batch.jobs)))
        if job is not None:
            batch.jobs[frame.event_id] = job
        return job

    def apply_command(self, batch: Batch, partition: int, command: Command) -> bool:
        """False if there is no such camera."""
        seat = Seat(partition, command.camera_id)
        if seat not in self._active:
            if not (parts := self._state.parts(*seat)):
                return False
            gate = Gate(seat.camera_id, self._settings, self._info)
            self._admit(batch, seat, gate, Restore(seat, parts))
        self._hear(batch, Obey(seat, command))
        self._active[seat].gate.reset()
        return True

    def retire(self, batch: Batch, idle_s: float, committed: int) -> None:
        """Save idle cameras, and drop them only once that is committed: they come back from Kafka."""
        idle_since = time.monotonic() - idle_s
        room = self._settings.batch_size
        for seat, active in list(self._active.items()):
            if active.saved_in is None and active.heard_at <= idle_since and room:
                self._add(batch, Save(seat))
                active.saved_in, room = batch.number, room - 1
            elif active.saved_in is not None and active.saved_in <= committed:
                self._add(batch, Drop(seat))
                self._load[self._active.pop(seat).memory] -= 1

    def _check_room(self) -> None:
        if len(self._active) >= self._settings.max_cameras:
            detail = f"This lane already has {self._settings.max_cameras} cameras, the limit (max_cameras)."
            raise UnreadableFrame("too_many_cameras", detail)

    def _fetch(self, batch: Batch, seat: Seat, timestamp_ms: int) -> Restore:
        """The camera's newest state, which is on another partition if it has moved."""
        home = self._state.home(seat.camera_id)
        here = Home(seat.partition, timestamp_ms)
        if home is not None and home.partition == here.partition:
            return Restore(seat, self._state.parts(*seat))
        if home is None or here.since_ms >= home.since_ms:
            key = state_key(HOME, seat.camera_id)
            batch.outgoing.append(Outgoing(self._settings.topics.state, key, here.encode(), HOME_PARTITION))
        elif parts := self._state.parts(*seat):  # this frame was still waiting here when the camera moved on
            return Restore(seat, parts)
        if home is None:
            return Restore(seat, self._state.parts(*seat))
        batch.tally.count("camera_moves")
        parts = self._state.parts(home.partition, seat.camera_id)
        for part, value in parts.items():
            key = state_key(part.encode(), seat.camera_id)
            batch.outgoing.append(Outgoing(self._settings.topics.state, key, value, seat.partition))
        return Restore(seat, parts)

    def _admit(self, batch: Batch, seat: Seat, gate: Gate, restore: Restore) -> None:
        memory = min(self._load, key=self._load.__getitem__)
        self._load[memory] += 1
        self._active[seat] = Active(gate, memory)
        self._add(batch, restore)

    def _hear(self, batch: Batch, step: Step) -> None:
        active = self._active[step.seat]
        active.heard_at, active.saved_in = time.monotonic(), None
        self._add(batch, step)

    def _add(self, batch: Batch, step: Step) -> None:
        batch.steps.setdefault(self._active[step.seat].memory, []).append(step)
