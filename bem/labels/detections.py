"""A file of another detector's boxes, for the frames of one video or image folder."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt

from bem.core.frame import Frame
from bem.core.given import MOST_LABELS, GivenBox, GivenBoxes, read_boxes
from bem.errors import BemError, UnreadableFrame
from bem.labels.footage import by_frame_number
from bem.labels.formats.coco import read_coco_results
from bem.labels.formats.files import reading, rows_of, text_of
from bem.labels.formats.mot import read_mot_detections
from bem.media.sources import Source


class _Line(BaseModel):
    """As much of a frame's event as is needed."""

    seq: NonNegativeInt
    detections: list[GivenBox]


class DetectionsFile:
    """MOT's det.txt, COCO's results, or our own JSON lines. Its contents say which.

    `coco` is the file that the ids in COCO's results refer to, and `first_frame` the id of a video's first.
    """

    def __init__(
        self, file: Path, images: Sequence[Path], coco: Path | None = None, first_frame: int | None = None
    ) -> None:
        self.file, self._frames_seen = file, 0
        text = text_of(file).lstrip()
        self._is_ours = text.startswith("{") and not re.search(r'"annotations"\s*:', text)
        if self._is_ours:
            rows = _read_lines(file)
        elif text.startswith(("[", "{")):
            by_stem = read_coco_results(file, coco)
            rows = _by_image(by_stem, images, file) if images else by_frame_number(by_stem, file, first_frame)
        else:
            rows = read_mot_detections(file)
        self._boxes = {index: _checked(boxes, file) for index, boxes in rows.items()}
        self.labels = tuple(sorted({label for boxes in self._boxes.values() for label in boxes.labels}))
        if len(self.labels) > MOST_LABELS:
            raise BemError(f"{file} has over {MOST_LABELS} labels, but a label names a class, not one object")

    def onto(self, frames: Iterable[Frame], source: Source) -> Iterator[Frame]:
        """Our lines name every frame, and are in its true shape. The others skip empty ones, and are not."""
        nothing = read_boxes([])
        for frame in frames:
            self._frames_seen = frame.seq + 1
            if self._is_ours:
                yield replace(frame, boxes=self._boxes.get(frame.seq))
            else:
                boxes = self._boxes.get(frame.seq, nothing)
                yield replace(frame, boxes=replace(boxes, xyxy=boxes.xyxy * (source.stretch * 2)))

    def notes(self) -> Iterator[str]:
        """Once all frames have been read."""
        if beyond := sum(not 0 <= index < self._frames_seen for index in self._boxes):
            yield f"{self.file} names {beyond:,} frames beyond the {self._frames_seen:,} that there are"


def _checked(boxes: list[GivenBox], file: Path) -> GivenBoxes:
    try:
        return read_boxes(boxes)
    except UnreadableFrame as error:
        raise BemError(f"{file}: {error}") from None


def _read_lines(file: Path) -> dict[int, list[GivenBox]]:
    frames = {}
    for place, row in rows_of(file):
        with reading(place):
            line = _Line.model_validate_json(row)
            if line.seq in frames:
                raise ValueError(f"frame {line.seq} comes twice: give each camera a file of its own")
        frames[line.seq] = line.detections
    return frames


def _by_image(
    by_stem: Mapping[str, list[GivenBox]], images: Sequence[Path], file: Path
) -> dict[int, list[GivenBox]]:
    def plain(stem: str) -> str:
        """The id of 000012.jpg is 12."""
        return str(int(stem)) if stem.isdecimal() else stem.casefold()

    indices = {plain(image.stem): index for index, image in enumerate(images)}
    if unknown := [stem for stem, boxes in by_stem.items() if boxes and plain(stem) not in indices]:
        raise BemError(
            f"{file}: no image in {images[0].parent} is named {unknown[0]!r}. "
            "If that is an id, name the COCO file that lists the images with --labels"
        )
    return {indices[plain(stem)]: boxes for stem, boxes in by_stem.items() if boxes}
