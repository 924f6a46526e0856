"""MOTChallenge's gt.txt and det.txt."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bem.core.given import GivenBox
from bem.errors import BemError
from bem.labels.formats.files import checked, children, reading, rows_of
from bem.labels.truth import FrameLabels, Label, Role

MOT_CLASSES = {
    **dict.fromkeys((-1, 1, 2, 7), "person"),
    **{3: "vehicle", 4: "bicycle", 5: "motorbike", 6: "cart", 8: "distractor", 12: "reflection", 13: "crowd"},
}
"""As in the benchmark's TrackEval, a person is excused on 2, 7, 8 and 12, and on 6 only in MOT20."""
MOT_OCCLUDERS = (9, 10, 11)
MIN_VISIBILITY = 0.25
MOT_COLUMNS = "frame, id, left, top, width, height[, score, class, visibility]"


class _Row(NamedTuple):
    place: str
    frame: int
    """From 0."""
    object_id: int
    name: str
    box: Sequence[float]
    score: float
    """In gt.txt, whether the box is scored."""
    visibility: float


def read_mot(file: Path) -> dict[int, FrameLabels]:
    frames = defaultdict(list)
    for row in _rows(file):
        role = Role.SCORED if row.score and not 0 <= row.visibility < MIN_VISIBILITY else Role.IGNORED
        frames[row.frame].append(Label(row.name, row.box, role, row.object_id))
    return {frame: FrameLabels.of(labels) for frame, labels in frames.items()}


def read_mot_detections(file: Path) -> dict[int, list[GivenBox]]:
    frames = defaultdict(list)
    for row in _rows(file):
        with reading(row.place):
            frames[row.frame].append(GivenBox(label=row.name, score=row.score, box=tuple(row.box)))
    return dict(frames)


def _rows(file: Path) -> Iterator[_Row]:
    """CVAT's `labels.txt` beside the file names the classes."""
    own_names = children(file.parent).get("labels.txt", file)
    has_own = own_names != file
    names = dict(enumerate((row for _, row in rows_of(own_names)), 1)) if has_own else MOT_CLASSES
    if not has_own and file.absolute().parent.parent.name.upper().startswith("MOT20"):
        names = names | {6: "distractor"}
    for index, (place, row) in enumerate(rows_of(file)):
        if index == 0 and re.match(r"\W*frame", row, re.IGNORECASE):
            if re.search(r"x2|x_?max|right", row, re.IGNORECASE):
                raise BemError(f"{place}: the header names corners, but MOT's columns are {MOT_COLUMNS}")
            continue
        with reading(place):
            frame, object_id, left, top, width, height, score, kind, visibility = _mot_numbers(row)
            box = checked((left, top, left + width, top + height))
        if has_own or kind not in MOT_OCCLUDERS:
            name = names.get(int(kind), "person" if kind == -1 else str(int(kind)))
            yield _Row(place, int(frame) - 1, int(object_id), name, box, score, visibility)


def _mot_numbers(row: str) -> list[float]:
    separator = next((mark for mark in ";\t," if mark in row), " ")
    [cells] = csv.reader([row.rstrip(separator)], delimiter=separator, skipinitialspace=True)
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError as error:
        raise ValueError(f"{error}; expected {MOT_COLUMNS}, with decimal points") from error
    if not 6 <= len(numbers) <= 10 or not all(map(math.isfinite, numbers)):
        raise ValueError(f"expected the numbers {MOT_COLUMNS}, not {row[:60]!r}")
    if numbers[0] < 1 or not numbers[0].is_integer():
        raise ValueError(f"MOT numbers frames from 1, but this is frame {numbers[0]:g}")
    if len(numbers) == 10:  # the 2015 layout ends with a position in the world, not with a class
        del numbers[7:]
    return numbers + [1, 1, -1][len(numbers) - 6 :]
