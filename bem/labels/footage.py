"""One camera's frames, and the labels of each."""

import configparser
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from bem.errors import BemError
from bem.labels import layouts
from bem.labels.formats.coco import read_coco
from bem.labels.formats.files import children
from bem.labels.formats.mot import read_mot
from bem.labels.formats.voc import read_voc
from bem.labels.formats.yolo import read_yolo
from bem.labels.truth import FrameLabels
from bem.media.options import SourceOptions
from bem.media.sources import Source

NOBODY = FrameLabels.of([])


@dataclass(frozen=True)
class Reading:
    """What the files themselves leave open."""

    labels: Path | None = None
    fps: float | None = None
    first_frame: int | None = None
    """The number in the name of the label file for a video's first frame."""
    camera_prefix: int | None = None
    """How many leading characters of an image's name tell its camera."""
    aspect: str | None = None


@dataclass(frozen=True)
class Footage:
    name: str
    media: Path
    fps: float | None
    count: int | None
    truths: dict[int, FrameLabels]
    unlisted: FrameLabels | None
    """The truth of a frame that the labels do not mention. None: such a frame is not scored."""
    label_files: list[Path]
    images: list[Path] = field(default_factory=list)
    aspect: str | None = None

    @property
    def labelled(self) -> bool:
        return bool(self.label_files)

    def open(self) -> Source:
        source = Source(self.media, self.fps, options=SourceOptions(aspect=self.aspect))
        source.files = self.images
        return source

    def truth(self, index: int) -> FrameLabels | None:
        return self.truths.get(index, self.unlisted)

    def labelled_classes(self) -> set[str]:
        return {str(name) for truth in self.truths.values() for name in truth.names[truth.scored]}


def find_footage(paths: Sequence[Path], names: Sequence[str], reading: Reading) -> list[Footage]:
    """The footage at `paths`, with its labels where it has any. `names` are the model's classes."""
    found: list[Footage] = []
    for path in paths:
        every = layouts.find_media(path)
        if not every:
            raise BemError(f"{path} holds no video and no images")
        if reading.labels and len(every) * len(paths) > 1:
            raise BemError("--labels is for one video or image folder, but several were found")
        for media in every:
            labels = reading.labels or layouts.find_labels(media)
            found += map(_with_square_pixels, _read(media, labels, names, reading))
    uses = Counter(footage.name for footage in found)
    return [f if uses[f.name] == 1 else replace(f, name=f"{f.media}: {f.name}") for f in found]


def _with_square_pixels(footage: Footage) -> Footage:
    """Labelling tools count the pixels as they are stored, so labels are stretched as the frames are."""
    with footage.open() as source:
        next(source.frames(), None)
    truths = {index: truth.stretched(source.stretch) for index, truth in footage.truths.items()}
    return replace(footage, truths=truths)


def _read(media: Path, labels: Path | None, names: Sequence[str], reading: Reading) -> list[Footage]:
    fps = reading.fps or _mot_frame_rate(media)
    with Source(media, fps) as source:
        whole = Footage(source.name, media, fps, source.count, {}, None, [], source.files, reading.aspect)
    if labels is None:
        return _by_camera(whole, {}, reading.camera_prefix) if whole.images else [whole]
    if labels.is_dir():
        if files := layouts.label_files(labels, ".xml"):
            by_stem, unlisted = read_voc(files), None
        elif files := layouts.label_files(labels, ".txt"):
            by_stem, unlisted = read_yolo(files, names), NOBODY
        else:
            raise BemError(f"{labels} holds no YOLO (.txt) or Pascal VOC (.xml) files")
    elif labels.suffix.lower() == ".json":
        files, by_stem, unlisted = [labels], read_coco(labels), None
    else:
        return [replace(whole, truths=read_mot(labels), unlisted=NOBODY, label_files=[labels])]

    whole = replace(whole, unlisted=unlisted, label_files=files)
    if not whole.images:
        return [replace(whole, truths=by_frame_number(by_stem, labels, reading.first_frame))]
    by_stem = {stem.casefold(): truth for stem, truth in by_stem.items()}
    if not any(image.stem.casefold() in by_stem for image in whole.images):
        raise BemError(f"no label in {labels} is named after an image in {media}")
    return _by_camera(whole, by_stem, reading.camera_prefix)


def _by_camera(whole: Footage, by_stem: dict[str, FrameLabels], prefix_length: int | None) -> list[Footage]:
    cameras = []
    for prefix, images in _cameras(whole.images, prefix_length):
        stems = [image.stem.casefold() for image in images]
        truths = {index: by_stem[stem] for index, stem in enumerate(stems) if stem in by_stem}
        name = f"{whole.name}-{prefix}" if prefix else whole.name
        cameras.append(replace(whole, name=name, count=len(images), truths=truths, images=images))
    return cameras


def _cameras(images: list[Path], prefix: int | None) -> list[tuple[str, list[Path]]]:
    is_llvip = {"visible", "infrared"} & {*images[0].parts[-3:-1]} and all(
        re.fullmatch(r"\d{6}", image.stem) for image in images
    )
    length = prefix if prefix is not None else 2 if is_llvip else 0

    def camera(image: Path) -> str:
        return image.stem[:length]

    return [(name, list(group)) for name, group in groupby(sorted(images, key=camera), camera)]


def by_frame_number[T](by_stem: dict[str, T], labels: Path, first: int | None) -> dict[int, T]:
    numbered = {int(digits[-1]): t for stem, t in by_stem.items() if (digits := re.findall(r"\d+", stem))}
    if len(numbered) < len(by_stem):
        raise BemError(f"{labels}: labels for a video must each end with a frame number of their own")
    if numbered and first is None and 0 not in numbered:
        raise BemError(f"{labels}: are frames numbered from 0 or from 1? Say so with --first-frame")
    return {number - (first or 0): truth for number, truth in numbered.items()}


def _mot_frame_rate(media: Path) -> float | None:
    file = children(media.absolute().parent).get("seqinfo.ini")
    if file is None:
        return None
    info = configparser.ConfigParser()
    try:
        info.read(file, "utf-8-sig")
        return info.getfloat("Sequence", "frameRate", fallback=None)
    except (configparser.Error, ValueError) as error:
        raise BemError(f"{file}: cannot read frameRate: {' '.join(str(error).split())}") from error
