"""Reads the fields of a frame that comes as a JSON message. Each error names the setting at fault."""

import binascii
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json

from bem.errors import UnreadableFrame
from bem_actors.kafka.keys import camera_id_of
from bem_actors.settings.frames_json import FramesJson

OPENING = re.compile(rb"(?:\xef\xbb\xbf|\x00.{4})?\s{0,64}(?=[{\[])", re.DOTALL)
"""What may come before the JSON: a byte order mark, or the id that a schema registry's client puts there."""
URL_SAFE = bytes.maketrans(b"-_", b"+/")
MS_PER_TICK = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
DATES_MS = 1e12, 1e13
"""From 2001 to 2286. A number is such a date in one unit at most."""
LARGEST_MS = 1e18


def looks_like_json(value: bytes) -> bool:
    return OPENING.match(value) is not None


class JsonFrame:
    def __init__(self, value: bytes, fields: FramesJson) -> None:
        self._fields = fields
        if not (opening := OPENING.match(value)):
            detail = "The record is not JSON. If the topic holds picture files, unset frames_json.picture."
            raise UnreadableFrame("not_json", detail)
        try:
            self._message = from_json(value[opening.end() :], cache_strings="keys")
        except ValueError as error:
            raise UnreadableFrame("not_json", f"The record is not valid JSON: {error}.") from None

    def field(self, setting: str) -> Any:
        """The value of the field that this setting names."""
        value, rest = self._message, getattr(self._fields, setting)
        while rest:
            if isinstance(value, dict) and rest in value:  # also a name that has dots of its own
                return value[rest]
            name, _, rest = rest.partition(".")
            try:
                value = value[int(name) if isinstance(value, list) else name]
            except LookupError, TypeError, ValueError:
                there = f" Its level has: {', '.join(value)[:200]}." if isinstance(value, dict) else ""
                raise self._bad(setting, f"is missing.{there}") from None
        return value

    def picture(self) -> bytes:
        text = self.field("picture")
        if isinstance(text, str):
            if text[:5].lower() == "data:":
                text = text.partition(",")[2]
            with suppress(ValueError):
                return _from_base64(text)
        raise self._bad("picture", "is not text in base64.")

    def camera_id(self) -> str:
        value = self.field("camera")
        if type(value) not in (str, int) or value == "":
            raise self._bad("camera", "must be text that is not empty, or a whole number.")
        return camera_id_of(str(value).encode())

    def ts_ms(self) -> int:
        value = self.field("time")
        if type(value) in (str, int, float):
            with suppress(ValueError, OverflowError):
                if abs(ms := _milliseconds(value, self._fields.time_unit)) < LARGEST_MS:
                    return round(ms)
        raise self._bad("time", f"is {str(value)[:40]!r}, which is no time as a number or as ISO 8601 text.")

    def _bad(self, setting: str, fault: str) -> UnreadableFrame:
        name = getattr(self._fields, setting)
        return UnreadableFrame("bad_field", f"The field {name!r} (frames_json.{setting}) {fault}")


def _from_base64(text: str) -> bytes:
    """Strictly, since a lenient decoder drops the characters that it does not know, and garbles the rest."""
    with suppress(binascii.Error):
        return binascii.a2b_base64(text, strict_mode=True)
    plain = text.encode().translate(URL_SAFE, b" \t\r\n").rstrip(b"=")
    return binascii.a2b_base64(plain + b"=" * (-len(plain) % 4), strict_mode=True)


def _milliseconds(value: str | float, unit: str | None) -> float:
    try:
        number = float(value)
    except ValueError:
        moment = datetime.fromisoformat(str(value).strip().upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000
    if unit:
        return number * MS_PER_TICK[unit]
    readings = (number * ms for ms in MS_PER_TICK.values())
    return next((ms for ms in readings if DATES_MS[0] <= ms < DATES_MS[1]), number)
