"""What the page and the demo's table show: every camera's digest, and its state."""

import threading
import time
from collections import OrderedDict
from dataclasses import asdict
from typing import Any

from bem_actors.settings.watch import WatchSettings
from bem_cli.watch.digest import WINDOW_S, CameraDigest
from bem_cli.watch.health import diagnose
from bem_cli.watch.intake import Intake
from bem_cli.watch.reveals import Reveals
from bem_cli.watch.setups import with_toml
from bem_schemas import (
    CameraEvent,
    CommandAck,
    DeadLetter,
    FrameEvent,
    ObjectEvent,
    SceneEvent,
    SuppressionEvent,
)

MAX_CAMERAS = 20_000


class Overview:
    """For any thread. Times are seconds since 1970."""

    def __init__(self, settings: WatchSettings) -> None:
        self._silent_s = settings.silent_s
        self.intake = Intake(settings.silent_s / 2, time.time())  # an outage is named before any silence
        self.is_recalling = True
        self._cameras: OrderedDict[str, CameraDigest] = OrderedDict()
        self._reveals = Reveals()
        self._lock = threading.RLock()

    def add(self, message: object, at: float) -> None:
        """Give each message once, and each camera's in order."""
        with self._lock:
            match message:
                case FrameEvent():
                    self._camera(message.camera_id, at).add_frame(message, at)
                    self.intake.note_outcome(message.event_id, at)
                case DeadLetter() if message.reason != "bad_command":
                    if message.camera_id is not None:
                        self._camera(message.camera_id, at).add_refusal(message, at)
                    self.intake.note_outcome(message.event_id, at)
                case ObjectEvent():
                    self._camera(message.camera_id, at).add_event(message)
                case SuppressionEvent(type="revealed"):
                    self._camera(message.camera_id, at).phantoms.remove(message.hidden_id)
            self.recall(message, at)

    def recall(self, message: object, at: float) -> None:
        """Takes what lasts from a message of any age, which may be given twice."""
        with self._lock:
            match message:
                case CameraEvent():
                    self._camera(message.camera_id, at).alarm.offer(message, at)
                case SceneEvent():
                    self._camera(message.camera_id, at).scene_change.offer(message, at)
                case SuppressionEvent(type="revealed"):
                    self._camera(message.camera_id, at)
                    self._reveals.add(message, at)
                case ObjectEvent() | SuppressionEvent():
                    self._camera(message.camera_id, at)
                case CommandAck(setup=None, status="done"):  # only `forget` leaves a camera with no setup
                    camera = self._camera(message.camera_id, at)
                    camera.exists.offer(False, at)
                    camera.alarm.offer(None, at)
                    camera.setup.offer(None, at)
                case CommandAck() if message.setup:
                    self._camera(message.camera_id, at).setup.offer(message.setup, at)

    def status(self, now: float) -> dict[str, Any]:
        waiting_s = self.intake.longest_waiting_s(now)
        with self._lock:
            revealed = self._reveals.recent(now).total()
        return {
            "outage_s": round(self.intake.outage_s(now), 1),
            "behind_s": round(waiting_s) if waiting_s > self._silent_s else 0,
            "recalling": self.is_recalling,
            "revealed": revealed,
        }

    def summaries(self, now: float) -> list[dict[str, Any]]:
        with self._lock:
            revealed = self._reveals.recent(now)
            cameras = (camera for camera in self._cameras.values() if camera.exists.value)
            return [self._summary(camera, revealed[camera.camera_id], now) for camera in cameras]

    def details(self, camera_id: str, now: float) -> dict[str, Any] | None:
        with self._lock:
            camera = self._cameras.get(camera_id)
            if camera is None or not camera.exists.value:
                return None
            summary = self._summary(camera, self._reveals.recent(now)[camera_id], now)
            letter, setup, scene = camera.refusal.value, camera.setup.value, camera.scene_change.value
            is_current = summary["sending"] and summary["state"] != "unreadable"
            return summary | {
                "phantoms": list(map(asdict, camera.phantoms.listed)) if is_current else [],
                "events": [event.model_dump() for event in reversed(camera.events)],
                "scene_change": scene and scene.model_dump() | {"at": camera.scene_change.at},
                "dead_letter": letter and letter.model_dump() | {"at": camera.refusal.at},
                "setup": setup and with_toml(camera_id, setup) | {"at": camera.setup.at},
            }

    def latest(self, camera_id: str) -> FrameEvent | None:
        camera = self._cameras.get(camera_id)
        return camera.frame.value if camera else None

    def was_revealed(self, hidden: SuppressionEvent, at: float) -> bool:
        with self._lock:
            return self._reveals.follows(hidden, at)

    def _summary(self, camera: CameraDigest, revealed: int, now: float) -> dict[str, Any]:
        health = diagnose(camera, self.intake, self._silent_s, now)
        recent = camera.counts_since(now - WINDOW_S)
        return {
            "id": camera.camera_id,
            **health._asdict(),
            "learning": camera.frame.value and camera.frame.value.state,
            "frame_id": camera.frame_id,
            "fps": round(camera.fps(now), 2) if health.sending else 0,
            **{name: recent[name] for name in ("frames", "dead_letters", "kept", "suppressed")},
            "revealed": revealed,
            "totals": dict(camera.totals),
        }

    def _camera(self, camera_id: str, at: float) -> CameraDigest:
        if camera_id not in self._cameras:
            if len(self._cameras) == MAX_CAMERAS:
                self._cameras.popitem(last=False)
            self._cameras[camera_id] = CameraDigest(camera_id)
        self._cameras.move_to_end(camera_id)
        self._cameras[camera_id].exists.offer(True, at)
        return self._cameras[camera_id]
