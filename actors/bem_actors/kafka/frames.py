"""Reads a Kafka record as a frame."""

import re
from typing import NamedTuple

from bem.core.frame import Frame
from bem.errors import UnreadableFrame
from bem_actors.kafka.keys import camera_id_of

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

    @property
    def event_id(self) -> str:
        """Offsets begin anew with each generation. Leading zeros keep the ids apart, and parse alike."""
        return f"{self.topic}/{self.partition}/{'0' * self.generation}{self.offset}"

    @property
    def next_offset(self) -> int:
        return self.offset + (self.expired or 1)


def read_frame(record: InputRecord, max_bytes: int) -> Frame:
    """Checks all but the picture itself."""
    camera_id = camera_id_of(record.key)
    if len(record.value) > max_bytes:
        detail = f"The frame has {len(record.value):,} bytes; the limit (max_frame_bytes) is {max_bytes:,}."
        raise UnreadableFrame("too_large", detail)
    headers = dict(record.headers)
    seq = _number(headers, "seq", record.offset)
    ts_ms = _number(headers, "ts_ms", record.timestamp_ms)
    for name, value in (("seq", seq), ("ts_ms", ts_ms)):
        if abs(value) >= 10**18:
            hint = " It looks like nanoseconds: send milliseconds." if name == "ts_ms" else ""
            raise UnreadableFrame("bad_header", f"The header {name} is {value}, which is too large.{hint}")
    return Frame(camera_id, record.event_id, seq, ts_ms, record.value)


def _number(headers: dict[str, bytes | None], name: str, default: int) -> int:
    if not (text := headers.get(name)):
        return default
    if not (match := DECIMAL.fullmatch(text)):
        raise UnreadableFrame("bad_header", f"The header {name} is {text[:40]!r}, not a decimal number.")
    return int(match[1])
