"""Boxes that come with a frame, from a detector that is not ours."""

from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from bem.core.arrays import Array
from bem.core.boxes import Boxes, area
from bem.core.view import View
from bem.errors import UnreadableFrame

MOST_BOXES = 300
"""As many as our own detector gives."""
MOST_BYTES = 2**18
LONGEST_LABEL = 64
MOST_LABELS = 500
"""For one camera. Each one takes memory, and makes series of metrics."""

Pixel = Annotated[float, Field(ge=-1e6, le=1e6, allow_inf_nan=False)]


def _corners(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[2] < box[0] or box[3] < box[1]:
        raise ValueError("it must be left, top, right, bottom, and not a corner with a width and a height")
    return box


def _plain(label: object) -> object:
    """A class's number often comes straight from an array."""
    return label.item() if isinstance(label, np.generic) else label


def _printable(label: str) -> str:
    if not (label and label.isprintable()):
        raise ValueError("it must be printable text")
    return label


class GivenBox(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    """Other fields are ignored. A label that was read from a file of names may still have its line's end."""

    label: Annotated[
        str, Field(max_length=LONGEST_LABEL), BeforeValidator(_plain), AfterValidator(_printable)
    ]
    score: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
    box: Annotated[tuple[Pixel, Pixel, Pixel, Pixel], AfterValidator(_corners)]


_BOXES = TypeAdapter(Annotated[list[GivenBox], Field(max_length=MOST_BOXES, fail_fast=True)])


@dataclass(frozen=True, slots=True)
class GivenBoxes:
    """One frame's boxes in its own pixels, best first. An empty list says that nothing is there."""

    xyxy: Array
    scores: Array
    labels: tuple[str, ...]

    def check_within(self, width: int, height: int) -> None:
        """Refuse boxes that were plainly not measured in this frame's pixels. Raises UnreadableFrame."""
        if 0 < self.xyxy.max(initial=0) <= 1:
            raise bad_boxes("they must be in pixels, and not in shares of the frame")
        outside = (self.xyxy[:, :2] > (width, height)).any(1) | (self.xyxy[:, 2:] < 0).any(1)
        if outside.any():
            box = ", ".join(f"{side:g}" for side in self.xyxy[outside][0])
            raise bad_boxes(f"[{box}] lies outside the frame, which is {width}x{height}")

    def in_view(self, view: View, number_of: Callable[[str], int]) -> Boxes:
        """Cut to the picture, and without those that then have no area."""
        xyxy = view.from_frame(self.xyxy.clip(0, view.frame * 2))
        boxes = Boxes(xyxy, self.scores, np.array([number_of(label) for label in self.labels], np.intp))
        return boxes[area(xyxy) > 0]


def read_boxes(boxes: Any) -> GivenBoxes:
    """From `[{"label", "score", "box"}]`, as a list or as JSON in bytes or text. Raises UnreadableFrame."""
    try:
        if isinstance(boxes, bytes):
            boxes = boxes.removeprefix(BOM_UTF8)
        if not isinstance(boxes, bytes | str):
            rows = _BOXES.validate_python(boxes)
        elif len(boxes) > MOST_BYTES:
            raise bad_boxes(f"they take over {MOST_BYTES:,} bytes")
        else:
            rows = _BOXES.validate_json(boxes)
    except ValidationError as error:
        raise bad_boxes(_cause(error)) from None
    rows.sort(key=lambda row: -row.score)
    return GivenBoxes(
        np.array([row.box for row in rows], np.float64).reshape(-1, 4),
        np.array([row.score for row in rows], np.float64),
        tuple(row.label for row in rows),
    )


def bad_boxes(cause: str) -> UnreadableFrame:
    return UnreadableFrame("bad_boxes", f"The frame's boxes cannot be used: {cause}.")


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    match first["loc"]:
        case (int(row), str(field), *_):
            return f"`{field}` of box {row + 1}: {message}"
        case () if first["type"] == "too_long":
            return f"there are over {MOST_BOXES} of them"
        case () if first["type"] == "json_invalid":
            return message
    return 'they must be a list such as [{"label": "person", "score": 0.9, "box": [10, 20, 50, 120]}]'
