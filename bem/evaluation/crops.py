"""Pictures for the report: one for each place at which a method hid, added, lost or left boxes."""

import base64
import random
from dataclasses import dataclass, field

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import Boxes, overlaps
from bem.evaluation.methods import Step
from bem.labels.matching import MATCH_IOU

SHOWN_PLACES, REMEMBERED_PLACES = 12, 200
SIDE = 128


@dataclass
class CroppedPlace:
    """Boxes of one class that overlap the first of them. The crop shows that first one."""

    label: str
    box: Array
    jpeg_base64: str
    seq: int
    last_seq: int
    lot: float
    """Decides among places that recur equally often, so that those shown are a fair sample."""
    count: int = 1


@dataclass
class Gallery:
    places: list[CroppedPlace] = field(default_factory=list)
    boxes: int = 0
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    def add(self, boxes: Boxes, step: Step) -> None:
        seq = step.frame.seq
        self.boxes += len(boxes)
        for label, box in zip(boxes.classes.tolist(), boxes.xyxy, strict=True):
            if known := self._place_of(label, box):
                known.count, known.last_seq = known.count + 1, seq
                continue
            if len(self.places) == REMEMBERED_PLACES:
                self.keep_most_frequent(REMEMBERED_PLACES // 2)
            crop = _crop(step.picture, box)
            self.places.append(CroppedPlace(label, box, crop, seq, seq, self._random.random()))

    def keep_most_frequent(self, count: int = SHOWN_PLACES) -> None:
        self.places = sorted(self.places, key=lambda place: (-place.count, place.lot))[:count]

    def _place_of(self, label: str, box: Array) -> CroppedPlace | None:
        places = [place for place in self.places if place.label == label]
        fits = overlaps(box[None], np.reshape([place.box for place in places], (-1, 4)))[0][0]
        return places[fits.argmax()] if fits.max(initial=0) >= MATCH_IOU else None


def _crop(picture: Picture, box: Array) -> str:
    """A square round the box, with the box drawn."""
    zoom = SIDE / (1.3 * max(*(box[2:] - box[:2]), 16))
    shift = SIDE / 2 - zoom * (box[:2] + box[2:]) / 2
    crop = cv2.warpAffine(picture, np.c_[zoom * np.eye(2), shift], (SIDE, SIDE))
    x1, y1, x2, y2 = map(round, box * zoom + np.tile(shift, 2))
    cv2.rectangle(crop, (x1, y1), (x2, y2), (0, 220, 255))
    return base64.b64encode(cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()).decode()
