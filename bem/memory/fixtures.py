"""The places where the detector keeps finding something that the background holds."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import Xyxy, overlaps, stacked, window
from bem.gate.change import leeway, visible_step
from bem.gate.result import THUMB
from bem.memory.pixels import NO_SHIFT, shift_between
from bem.memory.scene import Scene

SAME_PLACE = 0.6
MOST_FIXTURES = 400
"""More than a detector gives boxes, so that all that is suppressed is also watched."""
UNSEEN_S = 3600.0
STIRRED_SHARE = 0.02
AFTER_PASSER_BY_S = 1.0
LONG_HIDDEN_S = 1.0
DOUBT_S = 30.0
"""How long a fixture that has stirred is reported, short of proof that it lives."""


@dataclass(slots=True)
class Fixture:
    """A poster, or someone who has been there from the first frame. Only stirring tells them apart."""

    box: Xyxy
    seen_at: float
    hidden_s: float = 0.0
    stirs: int = 0
    stirred_at: float = 0.0
    disturbed_at: float = -AFTER_PASSER_BY_S

    @property
    def lives(self) -> bool:
        """The longer it has kept still, the more it takes: a moth must not bring a poster to life."""
        return self.stirs >= 2 + min(self.hidden_s // 30, 8)

    def in_doubt(self, now: float) -> bool:
        return self.stirs >= 2 and now - self.stirred_at < DOUBT_S


class Fixtures:
    def __init__(self) -> None:
        self.all: list[Fixture] = []
        self._before: Picture | None = None
        self._shaken = False

    def at(self, xyxy: Array) -> list[Fixture | None]:
        """The fixture that each box coincides with."""
        if not self.all or not len(xyxy):
            return [None] * len(xyxy)
        iou = overlaps(xyxy, np.array([fixture.box for fixture in self.all]))[0]
        nearest = zip(iou.argmax(1).tolist(), iou.max(1).tolist(), strict=True)
        return [self.all[index] if best > SAME_PLACE else None for index, best in nearest]

    def just_passed(self, box: Xyxy, now: float) -> bool:
        """Whether a box is all or part of something long suppressed, round which things have just moved."""
        passed = stacked(
            fixture.box
            for fixture in self.all
            if fixture.hidden_s >= LONG_HIDDEN_S
            and now - fixture.disturbed_at <= AFTER_PASSER_BY_S
            and not fixture.in_doubt(now)
        )
        return bool((overlaps(stacked([box]), passed)[1] > 0.8).any())

    def add(self, box: Xyxy, now: float) -> Fixture:
        self.all.append(Fixture(box, now))
        return self.all[-1]

    def watch(self, scene: Scene, passers_by: Array, now: float) -> list[Fixture]:
        """Count what has stirred since the last call. Removes and returns the fixtures that live."""
        kept = [f for f in self.all if now - f.seen_at < (UNSEEN_S if f.hidden_s else 2.0)]
        self.all = sorted(kept, key=lambda fixture: -fixture.seen_at)[:MOST_FIXTURES]
        picture = scene.picture
        before, self._before = self._before, None if scene.upset else picture
        shaken, self._shaken = self._shaken or not scene.calm, not scene.calm
        if (
            scene.upset
            or before is None
            or before is picture
            or before.shape != picture.shape
            or not self.all
        ):
            return []
        # A shaken picture is lined up only roughly, which shows at every edge.
        steps = visible_step(picture, before) + leeway(before, 0.25 * shaken).astype(np.float32)
        boxes = np.array([fixture.box for fixture in self.all])
        iou = overlaps(boxes, passers_by)[0]
        passed = np.count_nonzero((iou > 0) & (iou < SAME_PLACE), axis=1)
        for fixture, has_company in zip(self.all, passed, strict=True):
            motion = "around" if has_company else _motion(fixture.box, before, picture, steps)
            if motion == "around":
                fixture.disturbed_at = now
                if now - fixture.stirred_at <= AFTER_PASSER_BY_S:
                    fixture.stirs = max(fixture.stirs - 1, 0)
            elif (
                motion == "within"
                and now - fixture.disturbed_at > AFTER_PASSER_BY_S
                and now - fixture.seen_at < DOUBT_S
                and scene.resemblance(fixture.box).intact <= 1 - STIRRED_SHARE
                and shift_between(before, picture) == NO_SHIFT
            ):
                fixture.stirs = 1 + fixture.stirs * (now - fixture.stirred_at < 2 * DOUBT_S)
                fixture.stirred_at = now
        living = [fixture for fixture in self.all if fixture.lives]
        self.all = [fixture for fixture in self.all if not fixture.lives]
        return living

    def look_away(self) -> None:
        """The next picture cannot be compared with the last."""
        self._before = None


def _motion(box: Xyxy, before: Picture, after: Picture, steps: Array) -> Literal["none", "within", "around"]:
    """Someone who fidgets changes their own box only. Light and passers-by also change what is round it."""
    margin = max(0.25 * min(box[2] - box[0], box[3] - box[1]), 2 * THUMB)
    wide = window(box, THUMB, 2 * margin)
    old, new = before[wide], after[wide]
    if old.size == 0 or cv2.norm(old, new, cv2.NORM_INF) <= steps[wide].min():
        return "none"
    gain = (float(np.median(new)) + 1) / (float(np.median(old)) + 1)
    changed = np.zeros(before.shape, bool)
    changed[wide] = np.abs(new - old * np.float32(gain)) > steps[wide]
    near = changed[window(box, THUMB, margin / 2)]
    within, around = np.count_nonzero(near), np.count_nonzero(changed) - np.count_nonzero(near)
    if abs(gain - 1) > 0.08 or around > max(0.2 * within, 2):
        return "around"
    return "within" if within >= max(STIRRED_SHARE * near.size, 3) else "none"
