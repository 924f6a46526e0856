"""Turns waiting records into a batch: steps for the memories, requests for a detector, and dead letters."""

import time

from pydantic import ValidationError

from bem.detectors.interface import InferenceRequest
from bem.errors import UnreadableFrame
from bem_actors.kafka.frames import InputRecord, read_frame, sender_of
from bem_actors.lane.backlog import Backlog
from bem_actors.lane.batch import LaneBatch, OutputRecord
from bem_actors.lane.dead_letters import dead_letter
from bem_actors.lane.poison_pills import PoisonPills
from bem_actors.lane.registry import CameraRegistry
from bem_actors.settings import Settings
from bem_schemas import Command, CommandAck

BATCH_BYTES = 16 * 2**20
COMMAND_BYTES = 2**16
STATE_BYTES = 2**20
"""What a command counts for, since its camera may store all of its state at once."""
BATCH_RECORDS = 2000
"""Dead letters are cheap, and do not count towards `batch_size`."""
DETECTOR_S, LATE_DETECTOR_S = 0.25, 1.0
"""The most detector time in a batch, which is what it adds to the wait of the frames behind it."""
GROWTH = 1.1
"""From one full batch to the next. It is slow, so that a live camera's rare frames keep batches short."""
NOT_THE_CAMERAS_FAULT = ("expired", "skipped", "too_many_cameras")
"""Any other dead letter counts as silence, so that a camera that sends only junk goes offline."""


class Batcher:
    def __init__(self, settings: Settings, registry: CameraRegistry, poison_pills: PoisonPills) -> None:
        self._settings = settings
        self._topics = settings.topics
        self._registry = registry
        self._poison_pills = poison_pills
        self._pixels_per_s = float(settings.imgsz**2)
        self._limit_s = DETECTOR_S

    def learn_speed(self, batch_pixels: int, seconds: float) -> None:
        """Weighted by time, so that a tiny batch, which is mostly overhead, says little."""
        weight = min(seconds / DETECTOR_S, 1) / 4
        self._pixels_per_s += weight * (batch_pixels / max(seconds, 1e-6) - self._pixels_per_s)

    def fill(self, batch: LaneBatch, backlog: Backlog) -> bool:
        """True if the batch filled up before the backlog ran out."""
        pixels, room_bytes = 0, BATCH_BYTES
        for _ in range(BATCH_RECORDS):
            if (record := backlog.peek()) is None:
                return False
            alone = self._poison_pills.must_run_alone(record.event_id)
            if alone and batch.requests:
                break
            backlog.take()
            batch.offsets[record.topic, record.partition] = record.next_offset
            if request := self._add(batch, record):
                pixels, room_bytes = pixels + request.pixels, room_bytes - len(record.value)
            elif record.topic == self._topics.commands:
                room_bytes -= STATE_BYTES
            # Long batches catch up faster, but one frame that is on time is a reason to keep them short.
            self._limit_s = min(self._limit_s, max(_age_s(record), DETECTOR_S))
            room_frames = self._settings.batch_size - len(batch.timestamps_ms)
            if alone or min(self._pixels_per_s * self._limit_s - pixels, room_bytes, room_frames) <= 0:
                break
        self._limit_s = min(self._limit_s * GROWTH, LATE_DETECTOR_S)
        return True

    def _add(self, batch: LaneBatch, record: InputRecord) -> InferenceRequest | None:
        try:
            if record.expired:
                raise UnreadableFrame(
                    "expired", f"Kafka's retention deleted {record.expired} unread records."
                )
            if record.topic == self._topics.commands:
                self._add_command(batch, record)
                return None
            frame = read_frame(record, self._settings)
            self._poison_pills.check(record.event_id)
            self._check_age(record)
            request = self._registry.observe(batch, record, frame)
        except UnreadableFrame as error:
            self._dead_letter(batch, record, error)
            return None
        batch.timestamps_ms.append(record.timestamp_ms)
        return request

    def _check_age(self, record: InputRecord) -> None:
        limit = self._settings.max_lag_s
        if limit is not None and (age := _age_s(record)) > limit:
            raise UnreadableFrame("skipped", f"The frame waited {age:.1f} s; max_lag_s is {limit:g}.")

    def _add_command(self, batch: LaneBatch, record: InputRecord) -> None:
        if len(record.value) > COMMAND_BYTES:  # its answer repeats parts of it, and must fit in a record
            raise UnreadableFrame("bad_command", f"Not a command: it has over {COMMAND_BYTES:,} bytes.")
        try:
            command = Command.model_validate_json(record.value)
        except ValidationError as error:
            first = error.errors()[0]
            detail = f"Not a command: {'.'.join(map(str, first['loc']))} {first['msg']}"
            raise UnreadableFrame("bad_command", detail) from None
        if refusal := self._registry.apply_command(batch, record, command):
            ack = CommandAck(
                event_id=record.event_id,
                camera_id=command.camera_id,
                ts_ms=record.timestamp_ms,
                command_id=command.command_id,
                status="refused",
                detail=refusal,
            )
            key = command.camera_id.encode()
            batch.output.append(OutputRecord(self._topics.objects, key, ack.model_dump_json().encode()))
            batch.metrics.count("commands", ack.status)

    def _dead_letter(self, batch: LaneBatch, record: InputRecord, error: UnreadableFrame) -> None:
        """The gate has not taken this frame in, so it still holds the picture that the memory applied."""
        camera_id = sender_of(record, self._settings)
        if error.reason in NOT_THE_CAMERAS_FAULT and record.topic == self._topics.frames:
            self._registry.watchdog.excuse(record, camera_id)
        count = record.expired or 1
        batch.output.append(
            dead_letter(self._topics, record.event_id, camera_id, error, batch.metrics, count)
        )
        if record.expired:
            batch.metrics.notes.append(f"At {record.event_id}: {error.detail}")


def _age_s(record: InputRecord) -> float:
    return time.time() - record.timestamp_ms / 1000
