"""The events that a receiver may be told of: which it wants, and how each is put in words."""

from contextlib import suppress
from datetime import datetime

from bem_actors.settings.notify import ReceiverSettings
from bem_cli.common.choosing import is_among
from bem_schemas import CameraEvent, ObjectEvent, SceneEvent, SuppressionEvent

Event = ObjectEvent | SuppressionEvent | CameraEvent | SceneEvent

SCENE_CHANGES = {
    "lighting": "the lighting changed",
    "moved": "the camera was moved",
    "new_view": "the camera shows a new view",
}


def is_wanted(event: Event, wishes: ReceiverSettings) -> bool:
    """A wish for a class or a place does not rule out events that have none, such as `offline`."""
    if event.type not in wishes.chosen_types:
        return False
    if wishes.cameras and not is_among(event.camera_id, wishes.cameras):
        return False
    label = event.label if isinstance(event, ObjectEvent | SuppressionEvent) else None
    if label and wishes.classes and not _any_among([label], wishes.classes):
        return False
    if isinstance(event, ObjectEvent) and (wishes.zones or wishes.lines):
        if event.line is not None and wishes.lines:
            return _any_among([event.line], wishes.lines)
        return _any_among(event.zones, wishes.zones)
    return True


def _any_among(names: list[str], patterns: list[str]) -> bool:
    return any(is_among(name.casefold(), [each.casefold() for each in patterns]) for name in names)


def headline(event: Event) -> str:
    """One line, whatever the names in it hold, since it becomes the subject of a mail."""
    return "".join(c if c.isprintable() else " " for c in f"{event.camera_id}: {_what(event)}")


def sentence(event: Event) -> str:
    """With the time, since a message may come late."""
    with suppress(OverflowError, OSError, ValueError):  # a camera's clock may say anything
        moment = datetime.fromtimestamp(event.ts_ms / 1000).astimezone()
        return f"{headline(event)} at {moment:%Y-%m-%d %H:%M:%S %Z}"
    return headline(event)


def _what(event: Event) -> str:
    if isinstance(event, SceneEvent):
        return SCENE_CHANGES[event.change]
    if isinstance(event, CameraEvent):
        if event.type == "online":
            return f"the camera works again after {_span(event.duration_s)}"
        return f"the camera has been {event.type} for {_span(event.duration_s)}"
    if isinstance(event, SuppressionEvent):
        if event.type == "hidden":
            return f"{event.label} taken for background and hidden"
        return f"{event.label} revealed as real after being hidden for {_span(event.hidden_s)}"
    zones = ", ".join(event.zones)
    deeds = {
        "entered": f"entered {zones}",
        "exited": f"exited {zones} after {_span(event.dwell_s)}",
        "loitering": f"loitering in {zones} for {_span(event.dwell_s)}",
        "crossed": f"crossed {event.line} ({event.direction})",
    }
    return f"{event.label} {deeds.get(event.type) or event.type + (f' in {zones}' if zones else '')}"


def _span(seconds: float | None) -> str:
    seconds = seconds or 0
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
