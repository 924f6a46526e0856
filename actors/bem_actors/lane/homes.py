"""Finds a camera's stored state, and takes it along when the camera turns up in another lane."""

from collections.abc import Collection, Mapping

from bem.camera import STATE_PARTS
from bem_actors.kafka.state import HEALTH, HOME, HOME_PARTITION, Home, StateReader, state_key
from bem_actors.lane.batch import CameraKey, LaneBatch, OutputRecord


class Homes:
    def __init__(self, state_topic: str, state: StateReader, owned: Collection[int]) -> None:
        self._topic, self._state, self._owned = state_topic, state, owned

    def partition_of(self, key: CameraKey) -> int | None:
        home = self._state.home(key.camera_id, key.partition)
        return None if home is None else home.partition

    def key_of(self, camera_id: str, seen_on: int) -> CameraKey:
        """Its state stays where it is, as long as this lane owns that partition."""
        home = self.partition_of(CameraKey(seen_on, camera_id))
        return CameraKey(home if home is not None and home in self._owned else seen_on, camera_id)

    def fetch(self, batch: LaneBatch, key: CameraKey, timestamp_ms: int) -> dict[str, bytes]:
        """The camera's newest state, for a frame of this record timestamp."""
        home, here = self._state.home(key.camera_id, key.partition), self._state.chunks(*key)
        if home is not None and home.partition == key.partition:
            return here
        if home is None or timestamp_ms >= home.since_ms:
            self.record(batch, key, timestamp_ms)
        elif here:  # this frame was still waiting here when the camera moved on
            return here
        if home is None or home.partition not in self._state.partitions():
            return here
        batch.metrics.count("camera_moves")
        moved = self._state.chunks(home.partition, key.camera_id)
        self._write(batch, key, dict.fromkeys(here) | moved)
        return moved

    def record(self, batch: LaneBatch, key: CameraKey, timestamp_ms: int) -> None:
        home = {HOME.decode(): Home(key.partition, timestamp_ms).encode()}
        for partition in {HOME_PARTITION, key.partition}:
            self._write(batch, key._replace(partition=partition), home)

    def erase(self, batch: LaneBatch, key: CameraKey) -> None:
        """All but the state on the camera's own partition, which its memory deletes after its last frame."""
        for partition in self._state.partitions():
            names = [HOME.decode(), HEALTH.decode(), *(() if partition == key.partition else STATE_PARTS)]
            self._write(batch, key._replace(partition=partition), dict.fromkeys(names))

    def _write(self, batch: LaneBatch, key: CameraKey, values: Mapping[str, bytes | None]) -> None:
        """None deletes."""
        for name, value in values.items():
            record_key = state_key(name.encode(), key.camera_id)
            batch.output.append(OutputRecord(self._topic, record_key, value, key.partition))
