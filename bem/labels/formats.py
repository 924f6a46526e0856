"""Reads MOT, YOLO, COCO and Pascal VOC labels."""

import csv
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import yaml
from globox import BoundingBox, ParsingError
from natsort import natsorted
from pydantic import BaseModel, ValidationError

from bem.errors import BemError
from bem.labels.truth import FrameLabels, Label, Role

MOT_CLASSES = {-1: "person", 1: "person", 2: "person", 3: "vehicle", 7: "person"}
MOT_OCCLUDER = 9
MIN_VISIBILITY = 0.25
MOT_COLUMNS = "frame, id, left, top, width, height[, scored, class, visibility]"
NAME_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")
YAML_SUFFIXES = (".yaml", ".yml")


@contextmanager
def _reading(place: object) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise BemError(": ".join(filter(None, (str(place), field, first["msg"])))) from error
    except UnicodeError as error:
        raise BemError(f"{place} is not UTF-8 text: save it as UTF-8") from error
    # globox checks a box's corners with `assert`.
    except (ValueError, AssertionError, ParsingError, ElementTree.ParseError, yaml.YAMLError) as error:
        raise BemError(f"{place}: {' '.join(str(error).split())}") from error


def children(folder: Path) -> dict[str, Path]:
    """By name in lower case."""
    return {path.name.lower(): path for path in natsorted(folder.iterdir()) if not path.name.startswith(".")}


def _text(file: Path) -> str:
    with _reading(file):
        return file.read_text("utf-8-sig")


def _rows(file: Path) -> Iterator[tuple[str, str]]:
    """Where each row is, and its text."""
    for number, line in enumerate(_text(file).splitlines(), 1):
        if line.strip(' \t,;"') and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line.strip()


def _checked(box: Sequence[float]) -> Sequence[float]:
    if not (all(map(math.isfinite, box)) and box[0] <= box[2] and box[1] <= box[3]):
        raise ValueError("the box has a negative size, or a side that is not a number")
    return box


def read_mot(file: Path) -> dict[int, FrameLabels]:
    """By frame, from 0. CVAT's `labels.txt` beside the file names the classes."""
    own_names = children(file.parent).get("labels.txt", file)
    has_own = own_names != file
    names = dict(enumerate((row for _, row in _rows(own_names)), 1)) if has_own else MOT_CLASSES
    frames = defaultdict(list)
    for index, (place, row) in enumerate(_rows(file)):
        if index == 0 and re.match(r"\W*frame", row, re.IGNORECASE):
            if re.search(r"x2|x_?max|right", row, re.IGNORECASE):
                raise BemError(f"{place}: the header names corners, but MOT's columns are {MOT_COLUMNS}")
            continue
        with _reading(place):
            frame, object_id, left, top, width, height, scored, kind, visibility = _mot_numbers(row)
            box = _checked((left, top, left + width, top + height))
        if has_own or kind != MOT_OCCLUDER:
            role = Role.SCORED if scored and not 0 <= visibility < MIN_VISIBILITY else Role.IGNORED
            name = names.get(int(kind), str(int(kind)))
            frames[int(frame) - 1].append(Label(name, box, role, int(object_id)))
    return {frame: FrameLabels.of(labels) for frame, labels in frames.items()}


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


def read_yolo(files: Sequence[Path], model_names: Sequence[str]) -> dict[str, FrameLabels]:
    """By image stem. Class numbers are looked up in the dataset's list of names, else in the model's."""
    names = _yolo_names(files[0].parent) or dict(enumerate(model_names))
    truths = {}
    for file in files:
        labels = []
        for place, row in _rows(file):
            with _reading(place):
                if len(row.split()) < 5:
                    raise ValueError(f"expected class, x, y, width, height, not {row[:60]!r}")
                read = BoundingBox.from_yolo_seg if len(row.split()) > 6 else BoundingBox.from_yolo_v5
                box = read(row, image_size=(1, 1))
                if max(_checked(box.ltrb)) > 2:
                    raise ValueError("YOLO boxes are shares of the image's size, from 0 to 1")
                number = int(float(box.label))
                if number not in names:
                    raise ValueError(f"class {number} is not among the {len(names)} that have names")
                labels.append(Label(names[number], box.ltrb))
        truths[file.stem] = FrameLabels.of(labels, relative=True)
    return truths


def _yolo_names(folder: Path) -> dict[int, str]:
    nearby = (file for parent in (folder, *folder.absolute().parents[:2]) for file in _name_lists(parent))
    file = next(nearby, None)
    if file is None:
        return {}
    with _reading(file):
        if file.suffix.lower() in YAML_SUFFIXES:
            names = _YoloDataset.model_validate(yaml.load(_text(file), yaml.BaseLoader) or {}).names
        else:
            names = [row for _, row in _rows(file)]
    return names if isinstance(names, dict) else dict(enumerate(names))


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


class _YoloDataset(BaseModel):
    names: list[str] | dict[int, str]


def read_voc(files: Sequence[Path]) -> dict[str, FrameLabels]:
    """By the stem of each file: the name written inside is often stale."""
    truths = {}
    for file in files:
        labels = []
        with _reading(file):
            root = ElementTree.parse(file).getroot()
            if root.tag != "annotation":
                raise ValueError(f"Pascal VOC files start with <annotation>, not <{root.tag}>")
            for node in root.iter("object"):
                box = BoundingBox.from_xml(node)
                role = Role.IGNORED if (node.findtext("difficult") or "").strip() == "1" else Role.SCORED
                labels.append(Label(box.label, _checked(box.ltrb), role))
        truths[file.stem] = FrameLabels.of(labels)
    return truths


class _Coco(BaseModel):
    """globox drops `iscrowd`, so COCO's few fields are read here."""

    class Image(BaseModel):
        id: int | str
        file_name: str

    class Category(BaseModel):
        id: int | str
        name: str

    class Annotation(BaseModel):
        image_id: int | str
        category_id: int | str
        bbox: tuple[float, float, float, float]
        iscrowd: bool | None = False

    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation]


def read_coco(file: Path) -> dict[str, FrameLabels]:
    """By image stem."""
    with _reading(file):
        coco = _Coco.model_validate_json(_text(file))
        names = {str(category.id): category.name for category in coco.categories}
        labels: dict[str, list[Label]] = {str(image.id): [] for image in coco.images}
        for number, found in enumerate(coco.annotations):
            if str(found.image_id) not in labels or str(found.category_id) not in names:
                raise ValueError(f"annotations.{number} names an image or a category that is not listed")
            left, top, width, height = found.bbox
            box = _checked((left, top, left + width, top + height))
            role = Role.CROWD if found.iscrowd else Role.SCORED
            labels[str(found.image_id)].append(Label(names[str(found.category_id)], box, role))
        truths = {PureWindowsPath(i.file_name).stem: FrameLabels.of(labels[str(i.id)]) for i in coco.images}
        if len(truths) < len(coco.images):
            raise ValueError("two images have the same name: give each camera a file of its own")
    return truths
