"""A few pictures of what a method removed, lost and left, for the report."""

import base64
import random
from dataclasses import dataclass, field

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import overlaps
from bem.evaluation.methods import Step
from bem.labels.matching import MATCH_IOU, Judged, Verdict
from bem.labels.truth import FrameLabels

CAPACITY = 8
SIDE = 128


@dataclass
class Crop:
    box: Array
    seq: int
    jpeg_base64: str
    count: int = 1


@dataclass
class Album:
    """One crop for each place. Once full, it keeps the places that recur and a fair sample of the rest."""

    crops: list[Crop] = field(default_factory=list)
    _places: int = 0
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    def add(self, boxes: Array, step: Step) -> None:
        for box in boxes:
            fits = overlaps(box[None], np.reshape([crop.box for crop in self.crops], (-1, 4)))[0][0]
            if fits.max(initial=0) >= MATCH_IOU:
                self.crops[fits.argmax()].count += 1
                continue
            self._places += 1
            if len(self.crops) == CAPACITY:
                if self._random.random() > CAPACITY / self._places:
                    continue
                del self.crops[min(range(CAPACITY), key=lambda index: self.crops[index].count)]
            self.crops.append(Crop(box, step.frame.seq, _cut(step.picture, box)))


@dataclass
class Albums:
    removed: Album = field(default_factory=Album)
    lost: Album = field(default_factory=Album)
    left: Album = field(default_factory=Album)

    def add(self, judged: Judged, alone: Judged, truth: FrameLabels, step: Step) -> None:
        phantoms = alone.boxes.xyxy[alone.verdicts == Verdict.PHANTOM]
        still_there = (overlaps(phantoms, judged.boxes.xyxy)[0] >= MATCH_IOU).any(1)
        self.removed.add(phantoms[~still_there], step)
        self.lost.add(truth.xyxy[alone.found & ~judged.found], step)
        self.left.add(judged.boxes.xyxy[judged.verdicts == Verdict.PHANTOM], step)


def _cut(picture: Picture, box: Array) -> str:
    """A square round the box, with the box drawn."""
    zoom = SIDE / (1.3 * max(*(box[2:] - box[:2]), 16))
    shift = SIDE / 2 - zoom * (box[:2] + box[2:]) / 2
    crop = cv2.warpAffine(picture, np.c_[zoom * np.eye(2), shift], (SIDE, SIDE))
    x1, y1, x2, y2 = map(round, box * zoom + np.tile(shift, 2))
    cv2.rectangle(crop, (x1, y1), (x2, y2), (0, 220, 255))
    return base64.b64encode(cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()).decode()
