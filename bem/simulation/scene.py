"""A scripted scene. Any frame can be drawn at any time, and is always the same."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.frame import Frame
from bem.simulation.backdrop import backdrop
from bem.simulation.cutouts import POSES, cutout

STEP = 0.4
"""The length of a step, as a share of the walker's height."""
PAPER, POSTER_FRAME = (226, 232, 236), (52, 48, 46)


@dataclass(frozen=True)
class Truth:
    """`index` is its place in the scene's figures or posters. The box is clipped to the picture."""

    kind: Literal["person", "poster"]
    index: int
    box: tuple[float, float, float, float]


class Placed(NamedTuple):
    """A cutout with its feet at x, y and its head `lean` pixels to the right of them."""

    person: Array
    x: float
    y: float
    lean: float = 0.0


@dataclass(frozen=True)
class Figure:
    """A person whose feet follow `path`, (seconds, x, y) in pixels, and who then stands still."""

    path: Sequence[tuple[float, float, float]]
    height: int = 200
    look: int = 0
    start: float | None = None
    """Unset: the time of the first waypoint."""
    end: float | None = None
    fidget: float = 0.0
    """How many pixels the head sways to either side."""

    def at(self, seconds: float) -> Placed | None:
        start = self.path[0][0] if self.start is None else self.start
        if seconds < start or (self.end is not None and seconds >= self.end):
            return None
        _, x, y = self.path[0]
        walked, faces_left = 0.0, False
        for (t0, x0, y0), (t1, x1, y1) in pairwise(self.path):
            if seconds < t0:
                break
            done = 1.0 if seconds >= t1 else (seconds - t0) / (t1 - t0)
            x, y = x0 + done * (x1 - x0), y0 + done * (y1 - y0)
            walked += done * math.hypot(x1 - x0, y1 - y0)
            faces_left = x1 < x0 if x1 != x0 else faces_left
        pose = int(walked / (STEP * self.height) * POSES) % POSES
        lean = self.fidget * (0.6 * math.sin(2.1 * seconds) + 0.4 * math.sin(5.3 * seconds + self.look))
        return Placed(cutout(self.look, round(self.height), pose, faces_left), x, y, lean)


@dataclass(frozen=True)
class Poster:
    """A framed print of a person `height` tall with their feet at x, y, up from `start` until `end`."""

    x: float
    y: float
    height: int = 180
    look: int = 1
    start: float = 0.0
    end: float = math.inf

    def at(self, seconds: float) -> Placed | None:
        is_up = self.start <= seconds < self.end
        return Placed(cutout(self.look, round(self.height)), self.x, self.y) if is_up else None


@dataclass(frozen=True)
class Scene:
    """`noise` is the sensor's deviation in grey levels. Frame `index` is at `index / fps` seconds."""

    seed: int = 0
    size: tuple[int, int] = (640, 480)
    fps: float = 10
    noise: float = 2.0
    figures: Sequence[Figure] = ()
    posters: Sequence[Poster] = ()
    period: float = math.inf
    """The script starts again after this many seconds."""

    def picture(self, index: int) -> Picture:
        picture = self._backdrop.copy()
        for kind, _, placed in self._present(index):
            if kind == "poster":
                _hang_paper(picture, placed)
            else:
                _cast_shadow(picture, placed)
            _paste(picture, placed)
        if not self.noise:
            return picture
        start = np.random.default_rng([self.seed, 2, index]).integers(picture.size)
        noise = self._noise[start : start + picture.size].reshape(picture.shape)
        return cv2.add(picture, noise, dtype=cv2.CV_8U)

    def truth(self, index: int) -> list[Truth]:
        """Whatever has a part inside the picture, hidden behind another or not."""
        truths = []
        for kind, number, placed in self._present(index):
            patch, left, top = _warp(placed)
            x, y, width, height = cv2.boundingRect((patch[..., 3] > 0.5).astype(np.uint8))
            corners = np.add((left, top, left, top), (x, y, x + width, y + height))
            x1, y1, x2, y2 = map(float, corners.clip(0, self.size * 2))
            if x1 < x2 and y1 < y2:
                truths.append(Truth(kind, number, (x1, y1, x2, y2)))
        return truths

    def frames(self, camera_id: str, seconds: float) -> Iterator[Frame]:
        for seq in range(round(seconds * self.fps)):
            yield Frame(camera_id, f"{camera_id}/{seq}", seq, round(1000 * seq / self.fps), self.picture(seq))

    def _present(self, index: int) -> Iterator[tuple[Literal["person", "poster"], int, Placed]]:
        """From back to front."""
        seconds = index / self.fps % self.period
        for number, poster in enumerate(self.posters):
            if placed := poster.at(seconds):
                yield "poster", number, placed
        people = [(n, placed) for n, figure in enumerate(self.figures) if (placed := figure.at(seconds))]
        for number, placed in sorted(people, key=lambda person: person[1].y):
            yield "person", number, placed

    @cached_property
    def _backdrop(self) -> Picture:
        return backdrop(self.seed, self.size)

    @cached_property
    def _noise(self) -> Array:
        """Two pictures' worth: cutting each frame's noise from it is far quicker than drawing afresh."""
        noise = np.random.default_rng([self.seed, 1]).standard_normal(2 * self._backdrop.size, np.float32)
        return np.asarray((noise * self.noise).round().clip(-127, 127), np.int8)


def _warp(placed: Placed) -> tuple[Array, int, int]:
    """The cutout at its exact place within a patch, and the patch's left and top in the picture."""
    height, width = placed.person.shape[:2]
    margin = math.ceil(abs(placed.lean)) + 1
    x, y = placed.x - width / 2, placed.y - height
    left, top = math.floor(x) - margin, math.floor(y)
    shear = np.array([(1, -placed.lean / height, x - left + placed.lean), (0, 1, y - top)])
    return cv2.warpAffine(placed.person, shear, (width + 2 * margin, height + 1)), left, top


def _blend(picture: Picture, patch: Array, left: int, top: int) -> None:
    patch = patch[max(-top, 0) :, max(-left, 0) :]
    under = picture[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    patch = patch[: under.shape[0], : under.shape[1]]
    under[:] = under * (1 - patch[..., 3:]) + patch[..., :3] + 0.25


def _paste(picture: Picture, placed: Placed) -> None:
    _blend(picture, *_warp(placed))


def _cast_shadow(picture: Picture, placed: Placed) -> None:
    height, width = placed.person.shape[:2]
    shadow = np.zeros((height // 10 + 3, width + 3, 4), np.float32)
    shadow[..., 3] = 0.4 * np.outer(np.hanning(shadow.shape[0]), np.hanning(shadow.shape[1]) ** 0.5)
    _blend(picture, shadow, round(placed.x - width / 2), round(placed.y - height / 14))


def _hang_paper(picture: Picture, placed: Placed) -> None:
    height = len(placed.person)
    corner = round(placed.x - 0.32 * height), round(placed.y - 1.08 * height)
    opposite = round(placed.x + 0.32 * height), round(placed.y + 0.07 * height)
    cv2.rectangle(picture, corner, opposite, PAPER, cv2.FILLED)
    cv2.rectangle(picture, corner, opposite, POSTER_FRAME, max(height // 60, 1))
