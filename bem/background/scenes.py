"""The scenes that a camera has shown: each of its presets under each lighting."""

from dataclasses import dataclass
from math import dist
from typing import NamedTuple

import cv2
import numpy as np

from bem.background.alignment import NO_SHIFT, Shift, moved, register
from bem.background.history import History
from bem.core.arrays import Array, Picture
from bem.core.parameters import Parameters
from bem.core.results import SceneChange
from bem.core.view import CELL, THUMB

RESTING_FRAMES = 3
"""The key frames that a scene keeps while the camera shows another."""


@dataclass(slots=True)
class KnownScene:
    preset: int
    """Scenes that differ only in their lighting share it."""
    reference: Picture
    """A thumbnail that follows slow changes."""
    history: History
    ready: bool = False


class Fit(NamedTuple):
    """A thumbnail against a scene."""

    shift: Shift
    same_preset: bool
    same_scene: bool


class Scenes:
    """Tells which scene a thumbnail shows, and how far it is shifted."""

    def __init__(self, known: list[KnownScene], parameters: Parameters) -> None:
        self.known, self._parameters = known, parameters
        """The current scene, then the others, latest first."""
        self.shift = NO_SHIFT
        self.preset: int | None = known[0].preset
        """None while the camera is blocked, blinded or on its way elsewhere."""
        self.lost = False
        """Whether the picture fits no scene."""
        self._differs_since: float | None = None

    @property
    def current(self) -> KnownScene:
        return self.known[0]

    def locate(self, thumbnail: Picture, free: Array, disturbed: bool, now: float) -> SceneChange | None:
        """`free` marks the cells with nobody in them. A scene that is known is taken up at once."""
        before, change = (self.shift, self.preset), None
        if not disturbed and self._same_grey(self.current.reference, thumbnail, free):
            fit = Fit(NO_SHIFT, True, True)
        else:
            fit = self._fit(self.current, thumbnail, free)
        preset = self.current.preset if fit.same_preset else None
        for index, scene in enumerate([] if fit.same_scene else self.known[1:], 1):
            other = self._fit(scene, thumbnail, free)
            if other.same_scene:
                fit, preset, change = other, scene.preset, self._switch(self.known.pop(index))
                break
            if preset is None and other.same_preset:
                fit, preset = other, scene.preset
        self.shift, self.preset, self.lost = fit.shift, preset, not fit.same_scene
        blank = self.lost and cv2.meanStdDev(thumbnail)[1].item() < self._parameters.same_grey / 4
        # Shaking is a shift that never holds still.
        if blank or not (self.lost or self.shift != NO_SHIFT):
            self._differs_since = None
        elif self._differs_since is None or before[1] != preset or dist(before[0], self.shift) > THUMB / 2:
            self._differs_since = now
        return change

    def settle(self, thumbnail: Picture, now: float) -> SceneChange | None:
        """Act on a change that has lasted."""
        if self._differs_since is None or now - self._differs_since < self._parameters.settle_s:
            return None
        shift, self.shift, self._differs_since = self.shift, NO_SHIFT, None
        for scene in self.known:
            if scene.preset == self.preset and shift != NO_SHIFT:
                scene.reference = moved(scene.reference, shift, THUMB)
                scene.history.move(shift)
        if not self.lost:
            return SceneChange("moved", shift)
        if self.preset is None:
            self.preset = max(scene.preset for scene in self.known) + 1
        self.lost = False
        change = self._switch(KnownScene(self.preset, thumbnail, History([], self._parameters)))
        return SceneChange(change.change, shift)

    def learn(self, thumbnail: Picture, elapsed_s: float) -> None:
        rate = elapsed_s / (elapsed_s + self._parameters.follow_s)
        self.current.reference = cv2.addWeighted(self.current.reference, 1 - rate, thumbnail, rate, 0)

    def _switch(self, scene: KnownScene) -> SceneChange:
        former = self.current
        former.history.thin(RESTING_FRAMES)
        self.known.insert(0, scene)
        if len(self.known) > self._parameters.scenes:
            # A lorry's side or a moment of a pan must not push out a scene that took time to learn.
            passing = [index for index, each in enumerate(self.known) if index and not each.ready]
            del self.known[max(passing, default=-1)]
        return SceneChange("lighting" if scene.preset == former.preset else "new_view")

    def _fit(self, scene: KnownScene, thumbnail: Picture, free: Array) -> Fit:
        shift, structure = register(scene.reference, thumbnail)
        if max(map(abs, shift)) > self._parameters.most_shift:
            return Fit(NO_SHIFT, False, False)
        same_grey = self._same_grey(moved(scene.reference, shift, THUMB), thumbnail, free)
        same_preset = structure > self._parameters.same_scene or int(np.count_nonzero(free)) < free.size / 2
        return Fit(shift, same_preset, same_preset and same_grey)

    def _same_grey(self, reference: Picture, thumbnail: Picture, free: Array) -> bool:
        differences = cv2.resize(
            cv2.absdiff(reference, thumbnail),
            None,
            fx=THUMB / CELL,
            fy=THUMB / CELL,
            interpolation=cv2.INTER_AREA,
        )
        same = np.count_nonzero((differences < self._parameters.same_grey) & free)
        return bool(same >= self._parameters.same_scene * np.count_nonzero(free))
