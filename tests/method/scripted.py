"""A camera whose detector says what it is told to, so no model is needed."""

import cv2
import numpy as np

from bem.detectors.interface import FEATURE_DIMS, DetectorOutput, ModelInfo
from bem.settings import PipelineSettings
from tests.method.watching import Watcher

FPS, X = 5, 160
PROJECTION = np.random.default_rng(0).normal(size=(12, FEATURE_DIMS)).astype(np.float32)


def texture(seed, width=320, height=256):
    dots = np.random.default_rng(seed).integers(30, 225, (height // 6 + 1, width // 6 + 1, 3), np.uint8)
    return cv2.resize(dots, (width, height))


def place(x=X):
    return x, 100, x + 32, 180


def strip(left, right, top=0):
    return [[left / 320, top / 256], [right / 320, top / 256], [right / 320, 1], [left / 320, 1]]


def holding(room, x=X, pose=9, width=32):
    picture = room.copy()
    picture[100:180, x + 16 - width // 2 : x + 16 + width // 2] = texture(pose, width, 80)
    return picture


def stirred(picture, seed, x=X + 8, y=116):
    picture = picture.copy()
    picture[y : y + 16, x : x + 12] = texture(50 + seed, 12, 16)
    return picture


ROOM = texture(1)
SEATED, SLUMPED = holding(ROOM), holding(ROOM, pose=11)


class Script:
    """A camera whose detector reports the boxes that it is told to, with features made of pixels."""

    info = ModelInfo(("person", "chair"), "yolo", "scripted", takes_canvases=False)

    def __init__(self, **settings):
        self.watcher = Watcher(self, PipelineSettings(imgsz=320, **settings))
        self.seconds, self.scores = 0, [0.8]

    def detect(self, jobs):
        quarters = cv2.resize(jobs[0].image, (80, 64), interpolation=cv2.INTER_AREA)
        features = quarters.reshape(32, 2, 40, 2, 3).swapaxes(1, 2).reshape(32, 40, 12) @ PROJECTION
        count = len(self._boxes)
        xyxy = np.array(self._boxes, np.float32).reshape(-1, 4)
        return [
            DetectorOutput(
                xyxy,
                np.resize(np.float32(self.scores), count),
                np.full(count, self._label),
                features,
                jobs[0].image[..., 1],
            )
        ]

    def hold(self, seconds, picture, *boxes, label=0):
        self._boxes, self._label = boxes, label
        for _ in range(round(seconds * FPS)):
            event = self.watcher.show(picture, self.seconds)
            self.seconds += 1 / FPS
        return event

    def walk(self, *xs, room=ROOM, others=(), pose=9):
        """One frame at each x. `others` are further boxes."""
        for x in xs:
            event = self.hold(1 / FPS, holding(room, x, pose), place(x), *others)
        return event

    def walk_in(self, rest_s, width=32):
        self.hold(8, ROOM)
        for x in range(272, X - 1, -8):
            self.hold(1 / FPS, holding(ROOM, x, width=width), place(x))
        self.hold(rest_s, holding(ROOM, width=width), place())
        return self
