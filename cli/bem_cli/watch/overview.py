"""What the page and the demo's table show: a bounded digest of each camera's messages."""

import threading
from collections import Counter, OrderedDict, deque
from dataclasses import asdict, dataclass, field
from typing import Any

from bem_schemas import DeadLetter, FrameEvent, ObjectEvent, SceneEvent, Suppressed
from bem_schemas.base import Box

WINDOW_S = 60
SILENT_AFTER_S = 15
PICTURE_AGE_S = 30
"""How often a gallery entry takes a new picture: seldom enough to be looked at."""
MAX_LISTED = 24
MAX_CAMERAS = 20_000


@dataclass(slots=True)
class Second:
    at: int
    frames: int = 0
    kept: int = 0
    suppressed: int = 0


@dataclass(slots=True)
class Phantom:
    """One thing that is being suppressed, over many frames."""

    number: int
    label: str
    reason: str
    box: Box
    frame_id: str
    raw_score: float
    pictured_at: float
    seen_at: float
    count: int = 1

    def matches(self, other: Suppressed) -> bool:
        if (self.label, self.reason) != (other.label, other.reason):
            return False
        # Doubles follow people about, so one example stands for them all.
        return self.reason == "duplicate" or (_holds(self.box, other.box) and _holds(other.box, self.box))


def _holds(box: Box, other: Box) -> bool:
    """Whether the other's centre lies in the box."""
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


@dataclass(slots=True)
class CameraDigest:
    """Times are seconds since 1970, at which a message was received."""

    camera_id: str
    latest: FrameEvent | None = None
    heard_at: float = 0
    seconds: deque[Second] = field(default_factory=lambda: deque(maxlen=WINDOW_S + 1))
    phantoms: list[Phantom] = field(default_factory=list)
    phantoms_made: int = 0
    arrivals: deque[ObjectEvent] = field(default_factory=lambda: deque(maxlen=MAX_LISTED))
    scene_change: SceneEvent | None = None
    dead_letter: DeadLetter | None = None
    totals: Counter[str] = field(default_factory=Counter)

    def add_frame(self, event: FrameEvent, now: float) -> None:
        self.latest, self.heard_at = event, now
        self.totals.update(frames=1, kept=len(event.detections), suppressed=len(event.suppressed))
        if not self.seconds or self.seconds[-1].at != int(now):
            self.seconds.append(Second(int(now)))
        second = self.seconds[-1]
        second.frames += 1
        second.kept += len(event.detections)
        second.suppressed += len(event.suppressed)
        for box in event.suppressed:
            self._note_phantom(box, event.event_id, now)

    def _note_phantom(self, box: Suppressed, frame_id: str, now: float) -> None:
        known = next((phantom for phantom in self.phantoms if phantom.matches(box)), None)
        if known is None:
            if len(self.phantoms) == MAX_LISTED:
                self.phantoms.remove(min(self.phantoms, key=lambda phantom: (phantom.seen_at, phantom.count)))
            self.phantoms_made += 1
            number = self.phantoms_made
            self.phantoms.append(
                Phantom(number, box.label, box.reason, box.box, frame_id, box.raw_score, now, now)
            )
            return
        known.count += 1
        known.seen_at = now
        if now - known.pictured_at > PICTURE_AGE_S:
            known.box, known.frame_id, known.raw_score = box.box, frame_id, box.raw_score
            known.pictured_at = now

    def summary(self, now: float) -> dict[str, Any]:
        recent = [second for second in self.seconds if second.at >= now - WINDOW_S]
        state: str = self.latest.state if self.latest else "unreadable"
        span = max(now - recent[0].at, 1) if recent else 1
        return {
            "id": self.camera_id,
            "state": "silent" if now - self.heard_at > SILENT_AFTER_S and self.latest else state,
            "silent_s": round(now - self.heard_at),
            "fps": round(sum(second.frames for second in recent) / span, 2),
            "kept": sum(second.kept for second in recent),
            "suppressed": sum(second.suppressed for second in recent),
            "totals": dict(self.totals),
        }

    def details(self, now: float) -> dict[str, Any]:
        phantoms = sorted(self.phantoms, key=lambda phantom: -phantom.count)
        return self.summary(now) | {
            "phantoms": [asdict(phantom) | {"age_s": round(now - phantom.seen_at)} for phantom in phantoms],
            "arrivals": [arrival.model_dump() for arrival in reversed(self.arrivals)],
            "scene_change": self.scene_change and self.scene_change.model_dump(),
            "dead_letter": self.dead_letter and self.dead_letter.model_dump(),
        }


class Overview:
    """One thread adds, others read."""

    def __init__(self) -> None:
        self._cameras: OrderedDict[str, CameraDigest] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, message: object, now: float) -> None:
        with self._lock:
            match message:
                case FrameEvent():
                    self._camera(message.camera_id).add_frame(message, now)
                case ObjectEvent(type="arrived"):
                    camera = self._camera(message.camera_id)
                    camera.arrivals.append(message)
                    camera.totals["arrivals"] += 1
                case SceneEvent():
                    self._camera(message.camera_id).scene_change = message
                case DeadLetter(camera_id=str(camera_id)):
                    camera = self._camera(camera_id)
                    camera.dead_letter = message
                    camera.totals["dead_letters"] += 1

    def _camera(self, camera_id: str) -> CameraDigest:
        if camera_id not in self._cameras:
            if len(self._cameras) == MAX_CAMERAS:
                self._cameras.popitem(last=False)
            self._cameras[camera_id] = CameraDigest(camera_id)
        self._cameras.move_to_end(camera_id)
        return self._cameras[camera_id]

    def summaries(self, now: float) -> list[dict[str, Any]]:
        with self._lock:
            return [camera.summary(now) for camera in self._cameras.values()]

    def details(self, camera_id: str, now: float) -> dict[str, Any] | None:
        with self._lock:
            camera = self._cameras.get(camera_id)
            return camera.details(now) if camera else None

    def latest(self, camera_id: str) -> FrameEvent | None:
        camera = self._cameras.get(camera_id)
        return camera.latest if camera else None
