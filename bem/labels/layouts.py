"""Finds the footage and its labels in the folders that labelling tools and datasets make."""

from collections.abc import Iterator
from pathlib import Path

from bem.errors import BemError
from bem.labels.formats.files import children
from bem.labels.formats.yolo import NAME_LISTS
from bem.media.image_files import list_images

VIDEO_SUFFIXES = {".mp4", ".mkv", ".avi", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".wmv", ".flv"}
IMAGE_FOLDERS = ("img1", "images", "jpegimages", "frames", "obj_train_data")
NOT_LABELS = {*NAME_LISTS, "readme.txt", "license.txt", "train.txt", "val.txt", "test.txt", "labels.txt"}


def label_files(folder: Path, suffix: str) -> list[Path]:
    return [
        p
        for name, p in children(folder).items()
        if name.endswith(suffix) and name not in NOT_LABELS and p.is_file()
    ]


def find_media(path: Path) -> list[Path]:
    """The videos and image folders at `path`, or in the folders below it."""
    if not path.is_dir():
        return [path]
    inside = children(path)
    if videos := [
        child for child in inside.values() if child.suffix.lower() in VIDEO_SUFFIXES and child.is_file()
    ]:
        return videos
    for name in IMAGE_FOLDERS:
        if name in inside and inside[name].is_dir():
            return find_media(inside[name])
    if list_images(path):
        return [path]
    return [media for child in inside.values() if child.is_dir() for media in find_media(child)]


def find_labels(media: Path) -> Path | None:
    """A MOT or COCO file, or a folder of YOLO or VOC files."""
    return next((path for path in _candidates(media.absolute()) if path and _holds_labels(path)), None)


def _candidates(media: Path) -> Iterator[Path | None]:
    beside = children(media.parent)
    yield from (beside.get(f"{media.stem.lower()}{suffix}") for suffix in (".txt", ".json"))
    if media.is_dir():
        yield from _within(media)
        yield media
        # Ultralytics' images/train has labels/train.
        if media.parent.name.lower() == "images" and (labels := children(media.parents[1]).get("labels")):
            yield labels / media.name
    # Labels in the folder above belong to this footage only if it has no rival there.
    if media.is_dir() or len(find_media(media.parent)) == 1:
        yield from _within(media.parent, shared=media.is_dir() and media.name.lower() not in IMAGE_FOLDERS)
    if media.is_dir() and len(media.parents) > 1:
        yield from _within(media.parents[1], shared=True)


def _within(folder: Path, shared: bool = False) -> Iterator[Path | None]:
    """Only labels that name their images can be `shared` by several folders."""
    inside = children(folder)
    if not shared:
        yield inside.get("gt.txt")
        yield (children(inside["gt"]).get("gt.txt") if "gt" in inside and inside["gt"].is_dir() else None)
        yield inside.get("labels")
        yield from _only_json(folder)
    if (annotations := inside.get("annotations")) and annotations.is_dir():
        yield from _only_json(annotations)
        yield annotations


def _only_json(folder: Path) -> Iterator[Path]:
    files = [file for file in label_files(folder, ".json") if _mentions_annotations(file)]
    if len(files) > 1:
        raise BemError(f"{folder} has {len(files)} COCO files: choose one with --labels")
    yield from files


def _mentions_annotations(file: Path) -> bool:
    """Tells COCO's files from others, such as an earlier run's results."""
    return b'"annotations"' in file.read_bytes()


def _holds_labels(path: Path) -> bool:
    return bool(label_files(path, ".txt") or label_files(path, ".xml")) if path.is_dir() else path.is_file()
