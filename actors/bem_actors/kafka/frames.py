"""Reads a Kafka record as a frame."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from bem.core.frame import Frame
from bem.core.given import GivenBoxes, read_boxes
from bem.errors import UnreadableFrame, quoted
from bem_actors.kafka.json_frames import JsonFrame, looks_like_json
from bem_actors.kafka.keys import camera_id_of
from bem_actors.settings import Settings

DECIMAL = re.compile(rb"\s*(-?\d{1,30})(\.\d*)?\s*")


class InputRecord(NamedTuple):
    """A record of the frames or the commands topic, or a run of them that retention deleted."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int = 0
    key: bytes | None = None
    value: bytes = b""
    headers: tuple[tuple[str, bytes | None], ...] = ()
    expired: int = 0
    """How many offsets from this one on were deleted unread."""
    generation: int = 0
    """How often the topic has been deleted and made again."""

    @classmethod
    def of(cls, record: Any, generation: int = 0) -> InputRecord:
        """From a record as the Kafka client gives it."""
        where = record.topic, record.partition, record.offset
        content = record.key, record.value or b"", tuple(record.headers)
        return cls(*where, record.timestamp, *content, generation=generation)

    @property
    def event_id(self) -> str:
        """Offsets begin anew with each generation. Leading zeros keep the ids apart, and parse alike."""
        return f"{self.topic}/{self.partition}/{'0' * self.generation}{self.offset}"

    @property
    def next_offset(self) -> int:
        return self.offset + (self.expired or 1)


def read_frame(record: InputRecord, settings: Settings) -> Frame:
    """Checks all but the picture itself. `image` is a file's bytes, also if the record is JSON."""
    message, fields = _json_of(record, settings), settings.frames_json
    camera_id = _camera_id(record, message, settings)
    headers = dict(record.headers)
    seq = _number(headers, "seq", record.offset)
    ts_ms = message.ts_ms() if message and fields.time else _number(headers, "ts_ms", record.timestamp_ms)
    for name, value in (("seq", seq), ("ts_ms", ts_ms)):
        if abs(value) >= 10**18:
            hint = " It looks like nanoseconds: send milliseconds." if name == "ts_ms" else ""
            raise UnreadableFrame("bad_header", f"The header {name} is {value}, which is too large.{hint}")
    image = message.picture() if message else record.value
    return Frame(camera_id, record.event_id, seq, ts_ms, image, _boxes(headers, message, settings))


def time_of(record: InputRecord, settings: Settings) -> int:
    with suppress(UnreadableFrame):
        return read_frame(record, settings).ts_ms
    return 0


def sender_of(record: InputRecord, settings: Settings) -> str | None:
    """The camera of a record that is no good frame, if that much can be told."""
    with suppress(UnreadableFrame):
        in_json = settings.frames_json.camera and record.topic != settings.topics.commands
        return _camera_id(record, _json_of(record, settings) if in_json else None, settings)
    return None


def _json_of(record: InputRecord, settings: Settings) -> JsonFrame | None:
    if len(record.value) > (limit := settings.max_frame_bytes):
        detail = f"The frame has {len(record.value):,} bytes; the limit (max_frame_bytes) is {limit:,}."
        raise UnreadableFrame("too_large", detail)
    if settings.frames_json.picture:
        return JsonFrame(record.value, settings.frames_json)
    if looks_like_json(record.value):
        detail = "The record is JSON, not a picture file. Name its picture's field in frames_json.picture."
        raise UnreadableFrame("not_an_image", detail)
    return None


def _camera_id(record: InputRecord, message: JsonFrame | None, settings: Settings) -> str:
    if message and settings.frames_json.camera:
        return message.camera_id()
    if message and not record.key:
        detail = "The record has no key. Name the field that holds the camera's id in frames_json.camera."
        raise UnreadableFrame("no_key", detail)
    return camera_id_of(record.key)


def _boxes(
    headers: dict[str, bytes | None], message: JsonFrame | None, settings: Settings
) -> GivenBoxes | None:
    if message and settings.frames_json.boxes:
        boxes = message.field("boxes")
        return read_boxes([] if boxes is None else boxes)  # as some languages write an empty list
    return None if (header := headers.get("boxes")) is None else read_boxes(header)


def _number(headers: dict[str, bytes | None], name: str, default: int) -> int:
    if not (text := headers.get(name)):
        return default
    if not (match := DECIMAL.fullmatch(text)):
        raise UnreadableFrame(
            "bad_header", f"The header {name} is {quoted(text[:40])}, not a decimal number."
        )
    return int(match[1])
