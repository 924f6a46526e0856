"""An operator's verdicts on places. They are in shares of the frame, so they fit any model and size.

"Real" holds for whatever is in its region. "Not real" holds only for what was there when it was given, and
knows that again by its fine detail, which a change of light leaves much as it is.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2

from bem.core.arrays import Array, Picture
from bem.core.boxes import Xyxy, inside, iou
from bem.core.correlation import detail
from bem.core.parameters import Parameters
from bem.core.view import FINE, View
from bem.errors import BemError
from bem_schemas.layout import Mark, Verdict

MOST_MARKS, MOST_LOOKS = 100, 200
LOOK_SIDES = 32, 48
"""The most columns and rows of a look."""
SLACK = 8
"""A look is searched for within one part in so many of its size."""


class Look(NamedTuple):
    """How something that is not real looked, and its box in shares."""

    box: Xyxy
    detail: Array


@dataclass(slots=True)
class Marks:
    given: dict[str, Mark] = field(default_factory=dict)
    looks: dict[str, list[Look]] = field(default_factory=dict)
    """Of the marks that say "not real"."""
    next_id: int = 1

    def add(self, verdict: Verdict, region: Xyxy, label: str | None, ts_ms: int, looks: list[Look]) -> Mark:
        """What is marked again, as in another light, adds to its mark. Raises BemError."""
        same = (m for m in self.given.values() if m.verdict == verdict and iou(m.region, region) > 0.7)
        mark = next(same, None) if looks else None
        if mark is None and len(self.given) >= MOST_MARKS:
            raise BemError(f"a camera can have {MOST_MARKS} marks: undo one first")
        if sum(map(len, self.looks.values())) + len(looks) > MOST_LOOKS:
            raise BemError(f"a camera's marks can hide {MOST_LOOKS} objects: undo one first")
        if mark is None:
            x1, y1, x2, y2 = (round(min(max(side, 0), 1), 4) for side in region)
            mark_id, self.next_id = str(self.next_id), self.next_id + 1
            mark = Mark(mark_id=mark_id, verdict=verdict, region=(x1, y1, x2, y2), label=label, ts_ms=ts_ms)
            self.given[mark_id] = mark
        self.looks[mark.mark_id] = self.looks.get(mark.mark_id, []) + looks
        return mark

    def remove(self, mark_id: str) -> tuple[Mark, list[Look]]:
        """Raises BemError."""
        if mark_id not in self.given:
            raise BemError(f"there is no mark {mark_id!r}. The camera has: {', '.join(self.given) or 'none'}")
        return self.given.pop(mark_id), self.looks.pop(mark_id)

    def protecting(self, box: Xyxy, view: View, parameters: Parameters) -> Mark | None:
        shares, real = view.to_shares(box), (mark for mark in self.given.values() if mark.verdict == "real")
        return next((mark for mark in real if inside(shares, mark.region) > parameters.same_box), None)

    def hiding(self, box: Xyxy, view: View, picture: Picture, parameters: Parameters) -> Mark | None:
        """The mark whose object a box shows, and little else. `picture` is at FINE view pixels to one."""
        shares = view.to_shares(box)
        for mark_id, looks in self.looks.items():
            for look in looks:
                if iou(shares, look.box) > 0.5 and inside(shares, look.box) > 0.75:
                    found = _surroundings(picture, view.from_shares(look.box), look.detail.shape)
                    fits = cv2.matchTemplate(
                        found.astype("f4"), look.detail.astype("f4"), cv2.TM_CCORR_NORMED
                    )
                    if fits.max() > parameters.same_look:
                        return self.given[mark_id]
        return None


def look_of(box: Xyxy, view: View, picture: Picture) -> Look:
    sides = box[2] - box[0], box[3] - box[1]
    columns, rows = (
        min(max(round(side / FINE), 4), most) for side, most in zip(sides, LOOK_SIDES, strict=True)
    )
    top, left = _slack(rows), _slack(columns)
    return Look(
        view.to_shares(box), _surroundings(picture, box, (rows, columns))[top:-top, left:-left].copy()
    )


def _slack(side: int) -> int:
    return max(side // SLACK, 1)


def _surroundings(picture: Picture, box: Xyxy, shape: tuple[int, ...]) -> Array:
    """The detail in and round a box, scaled so that the box has that shape."""
    rows, columns = (side + 2 * _slack(side) for side in shape)
    width, height = (box[2] - box[0]) / FINE * columns / shape[1], (box[3] - box[1]) / FINE * rows / shape[0]
    centre = (box[0] + box[2]) / FINE / 2 - 0.5, (box[1] + box[3]) / FINE / 2 - 0.5
    part = cv2.getRectSubPix(picture, (max(round(width), 1), max(round(height), 1)), centre)
    return detail(cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA))
