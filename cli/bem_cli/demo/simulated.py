"""Simulated cameras, as many and as fast as the machine can serve."""

import time
from collections import Counter

import numpy as np

from bem.core.boxes import overlaps
from bem.simulation import demo_scene
from bem.simulation.demo import FIRST_WALKER_S
from bem_cli.publishing.camera import HasRoom
from bem_cli.publishing.encode import encode_jpeg
from bem_cli.publishing.sender import FrameSender
from bem_schemas import FrameEvent, Suppressed

NAMES = ("gate", "street", "yard")
FPS = 10
LONGEST_STEP = 5
"""A slow machine gets fewer frames a second, down to FPS / LONGEST_STEP, and then slow motion."""
LATE_S = 0.3
LEAD_IN_S = 15
"""Each camera first sends this much of its empty street at once, a frame for each second, to be learned."""
TRIAL_FRAMES = LEAD_IN_S + (FIRST_WALKER_S + 1.5) * FPS
"""Another camera joins once the newest has sent so many, a walker among them, and the machine keeps up."""


class SimulatedCamera:
    def __init__(self, camera_id: str, seed: int, sender: FrameSender) -> None:
        self.camera_id, self.sender = camera_id, sender
        self.scene = demo_scene(seed, fps=FPS)
        self.index, self.step = 0, 1
        self.began_ms = time.time_ns() // 1_000_000
        self._lead_in_s = LEAD_IN_S
        self._due = time.monotonic()

    def send_if_due(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        if self._lead_in_s:
            self._send(self._lead_in_s, self.began_ms - 1000 * self._lead_in_s)
            self._lead_in_s, self._due = self._lead_in_s - 1, now
            return
        self._send(self.index, self.began_ms + self.index * 1000 // FPS)
        self.step = min(self.step + 1, LONGEST_STEP) if now - self._due > LATE_S else max(self.step - 1, 1)
        self.index += self.step
        self._due = max(self._due, now - LATE_S) + self.step / FPS

    def _send(self, index: int, ts_ms: int) -> None:
        self.sender.send(self.camera_id, encode_jpeg(self.scene.picture(index)), self.sender.sent, ts_ms)


class Simulation:
    """`verdicts` counts what became of the poster's and the walkers' boxes, by the scenes' own truth."""

    def __init__(self, senders: list[FrameSender], has_room: HasRoom) -> None:
        self._senders, self._has_room = senders, has_room
        self.cameras: dict[str, SimulatedCamera] = {}
        self.verdicts: Counter[tuple[str, str]] = Counter()

    @property
    def played_s(self) -> float:
        return max((camera.index / FPS for camera in self.cameras.values()), default=0)

    def advance(self) -> None:
        keeps_up = all(c.step == 1 and c.sender.sent >= TRIAL_FRAMES for c in self.cameras.values())
        if keeps_up and (seed := len(self.cameras)) < len(NAMES):
            self.cameras[NAMES[seed]] = SimulatedCamera(NAMES[seed], seed, self._senders[seed])
        for camera in self.cameras.values():
            if self._has_room(camera.camera_id, camera.sender.sent):
                camera.send_if_due()

    def judge(self, event: FrameEvent) -> None:
        camera = self.cameras.get(event.camera_id)
        if camera is None or event.ts_ms < camera.began_ms - 1000 * LEAD_IN_S:
            return
        truths = camera.scene.truth(max(event.ts_ms - camera.began_ms, 0) * FPS // 1000)
        true_boxes = np.array([truth.box for truth in truths])
        outcomes = {}
        for box in (*event.suppressed, *event.detections):  # whoever has a kept box counts as kept
            shared = overlaps(np.array([box.box]), true_boxes)[0][0]
            if box.label == "person" and shared.max() >= 0.5:
                outcomes[truths[shared.argmax()]] = box.reason if isinstance(box, Suppressed) else "kept"
        for truth, outcome in outcomes.items():
            is_early = truth.kind == "poster" and outcome == "kept" and event.state != "ready"
            self.verdicts[truth.kind, "early" if is_early else outcome] += 1
