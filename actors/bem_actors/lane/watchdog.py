"""Follows the health of a lane's cameras, in memory or not, and stores it with the lane's batches."""

import time
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from bem.core.frame import Frame
from bem_actors.kafka.frames import InputRecord
from bem_actors.kafka.state import HEALTH, StateReader, state_key
from bem_actors.lane.batch import CameraKey, LaneBatch, OutputRecord
from bem_actors.lane.camera_health import CameraHealth
from bem_actors.lane.watermarks import Watermarks
from bem_actors.settings import Settings
from bem_schemas import CameraEvent

STORE_INTERVAL_S = 10
"""A change of status is stored at once. The rest may be this old after a crash."""


@dataclass(slots=True)
class StoredHealth:
    health: CameraHealth
    partition: int
    """Of its newest frame."""
    stored_at: float = 0
    """In seconds since 1970."""


_STORED = TypeAdapter(StoredHealth)


@dataclass(slots=True)
class WatchedCamera:
    key: CameraKey
    stored: StoredHealth
    heard_s: float = 0
    """By the watermarks, which begin anew with each epoch: the time before it is nobody's silence."""
    changed: bool = False


class Watchdog:
    def __init__(self, settings: Settings, state: StateReader, watermarks: Watermarks) -> None:
        self._settings, self._state, self._watermarks = settings, state, watermarks
        self._state_topic = settings.topics.state
        self._watched: dict[str, WatchedCamera] = {}

    def resume(self, batch: LaneBatch) -> list[CameraKey]:
        """Takes up the stored cameras, which may never send again. Returns those that are not offline."""
        for partition in self._watermarks.read_until:
            for camera_id, value in self._state.healths(partition).items():
                key, stored = CameraKey(partition, camera_id.decode(errors="replace")), _parse(value)
                if stored is None or not self._lives_at(key):
                    continue
                if stored.health.status != "offline":
                    self._watched[key.camera_id] = WatchedCamera(key, stored)
                if time.time() - stored.stored_at < self._settings.forget_s:
                    batch.metrics.health[key.camera_id] = partition, stored.health.status
        return [camera.key for camera in self._watched.values()]

    def watches(self, key: CameraKey) -> bool:
        return key.camera_id in self._watched

    def add_frame(
        self, batch: LaneBatch, key: CameraKey, record: InputRecord, frame: Frame, forgotten: bool
    ) -> CameraEvent | None:
        now_s = self._watermarks.reach(record.partition, record.offset)
        if (camera := self._watched.get(key.camera_id)) is None:
            stored = None if forgotten else self._find(key)
            stored = StoredHealth(stored.health if stored else CameraHealth(), record.partition)
            camera = self._watched[key.camera_id] = WatchedCamera(key, stored, now_s)
        elif record.partition != camera.stored.partition:
            batch.metrics.count("camera_moves")
        health = camera.stored.health
        was_new = health.interval_s is None
        event = health.add_frame(frame, max(now_s - camera.heard_s, 0), self._settings)
        camera.key, camera.stored.partition, camera.changed = key, record.partition, True
        camera.heard_s = max(camera.heard_s, now_s)
        if event or was_new or time.time() - camera.stored.stored_at > STORE_INTERVAL_S:
            self.store(batch, key)
        return event

    def excuse(self, record: InputRecord, camera_id: str | None) -> None:
        """The service passed over this record, so its camera was not silent. An expired one may be of any."""
        now_s = self._watermarks.reach(record.partition, record.next_offset - 1)
        for name in self._watched if record.expired else self._watched.keys() & {camera_id}:
            self._watched[name].heard_s = max(self._watched[name].heard_s, now_s)

    def overdue(self, batch: LaneBatch) -> list[CameraKey]:
        """The cameras that have been silent for too long. Also stores the last frame of those that pause."""
        silent = []
        for camera in self._watched.values():
            health, silence_s = camera.stored.health, self._silence_s(camera)
            if health.status != "offline" and silence_s > health.patience_s(self._settings):
                silent.append(camera.key)
            elif silence_s > STORE_INTERVAL_S:
                self.store(batch, camera.key)
        return silent

    def go_offline(self, batch: LaneBatch, key: CameraKey) -> CameraEvent | None:
        """None if the camera has only moved on to another lane."""
        if not self._lives_at(key):
            self.forget(key)
            return None
        camera = self._watched[key.camera_id]
        event, camera.changed = camera.stored.health.go_offline(key.camera_id, self._silence_s(camera)), True
        self.store(batch, key)
        return event

    def store(self, batch: LaneBatch, key: CameraKey) -> None:
        if (camera := self._watched.get(key.camera_id)) and camera.changed:
            camera.changed, camera.stored.stored_at = False, time.time()
            name, value = state_key(HEALTH, key.camera_id), _STORED.dump_json(camera.stored)
            batch.output.append(OutputRecord(self._state_topic, name, value, camera.key.partition))

    def release(self, key: CameraKey) -> None:
        """All of this camera is committed. If it is offline, Kafka alone need remember it."""
        if (camera := self._watched.get(key.camera_id)) and camera.stored.health.status == "offline":
            self.forget(key)

    def forget(self, key: CameraKey) -> None:
        self._watched.pop(key.camera_id, None)

    def _silence_s(self, camera: WatchedCamera) -> float:
        read_until = self._watermarks.read_until
        if self._settings.frames_json.camera:  # its next frame may wait on any partition
            return min(read_until.values()) - camera.heard_s
        return read_until.get(camera.stored.partition, read_until[camera.key.partition]) - camera.heard_s

    def _lives_at(self, key: CameraKey) -> bool:
        home = self._state.home(key.camera_id, key.partition)
        return home is None or home.partition == key.partition

    def _find(self, key: CameraKey) -> StoredHealth | None:
        home = self._state.home(key.camera_id, key.partition)
        if home is None or (
            home.partition != key.partition and home.partition not in self._state.partitions()
        ):
            return None
        return _parse(self._state.healths(home.partition).get(key.camera_id.encode()))


def _parse(value: bytes | None) -> StoredHealth | None:
    with suppress(ValidationError):
        return _STORED.validate_json(value or b"")
    return None
