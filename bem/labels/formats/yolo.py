"""YOLO's text files: boxes, polygons or poses."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from globox import BoundingBox
from pydantic import BaseModel

from bem.errors import BemError
from bem.labels.formats.files import checked, children, reading, rows_of, text_of
from bem.labels.truth import FrameLabels, Label

NAME_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")
YAML_SUFFIXES = (".yaml", ".yml")


class _YoloDataset(BaseModel):
    names: list[str] | dict[int, str]
    kpt_shape: list[int] | None = None


def read_yolo(files: Sequence[Path], model_names: Sequence[str]) -> dict[str, FrameLabels]:
    """By image stem. Class numbers are looked up in the dataset's list of names, else in the model's."""
    dataset = _yolo_dataset(files[0].parent)
    listed = dataset.names or model_names
    names = listed if isinstance(listed, dict) else dict(enumerate(listed))
    poses = bool(dataset.kpt_shape) or _are_poses(files)
    truths = {}
    for file in files:
        labels = []
        for place, row in rows_of(file):
            with reading(place):
                if len(row.split()) < 5:
                    raise ValueError(f"expected class, x, y, width, height, not {row[:60]!r}")
                if poses or len(row.split()) <= 6:
                    box = BoundingBox.from_yolo_v5(" ".join(row.split()[:5]), image_size=(1, 1))
                elif len(row.split()) % 2:
                    box = BoundingBox.from_yolo_seg(row, image_size=(1, 1))
                else:
                    raise ValueError("the row is no box, no polygon and no pose like the other rows")
                if max(checked(box.ltrb)) > 2:
                    raise ValueError("YOLO boxes are shares of the image's size, from 0 to 1")
                number = int(float(box.label))
                if number not in names:
                    raise ValueError(f"class {number} is not among the {len(names)} that have names")
                labels.append(Label(names[number], box.ltrb))
        truths[file.stem] = FrameLabels.of(labels, relative=True)
    return truths


def _are_poses(files: Sequence[Path]) -> bool:
    """Whether long rows are a box and key points, not a polygon. Poses all have one length."""
    rows = []
    for place, row in (each for file in files for each in rows_of(file)):
        with reading(place):
            rows.append([float(number) for number in row.split()[1:]])
    rows = [row for row in rows if len(row) > 5]
    if len({len(row) for row in rows}) != 1:
        return False
    table = np.array(rows)
    if table.shape[1] % 3 == 1 and np.isin(table[:, 6::3], (0, 1, 2)).all():  # x, y and a visibility
        return True
    if table.shape[1] % 2:
        return False
    # Bare points could be a polygon's, but key points spread over the box before them and keep inside it.
    points = np.ma.masked_less_equal(table[:, 4:].reshape(len(table), -1, 2), 0)  # unseen ones are 0 or -1
    in_box = (points - table[:, None, :2]) / np.maximum(table[:, None, 2:4], 1e-6)
    fill_it = (abs(in_box).max((1, 2)) < 0.6) & ((in_box.max(1) - in_box.min(1)).max(1) > 0.5)
    return bool(fill_it.filled(True).mean() > 0.5)


def _yolo_dataset(folder: Path) -> _YoloDataset:
    nearby = (file for parent in (folder, *folder.absolute().parents[:2]) for file in _name_lists(parent))
    file = next(nearby, None)
    if file is None:
        return _YoloDataset(names=[])
    with reading(file):
        if file.suffix.lower() in YAML_SUFFIXES:
            return _YoloDataset.model_validate(yaml.load(text_of(file), yaml.BaseLoader) or {})
        return _YoloDataset(names=[row for _, row in rows_of(file)])


def _name_lists(folder: Path) -> list[Path]:
    """Those with a usual name, or else the one YAML file that lists names."""
    files = children(folder) if os.access(folder, os.R_OK) else {}
    if usual := [files[name] for name in NAME_LISTS if name in files]:
        return usual
    yamls = (file for name, file in files.items() if name.endswith(YAML_SUFFIXES) and file.is_file())
    others = [file for file in yamls if re.search(rb"(?m)^(\xef\xbb\xbf)?names:", file.read_bytes())]
    if len(others) > 1:
        raise BemError(
            f"{folder} has {len(others)} YAML files that name classes: call the right one data.yaml"
        )
    return others
