"""COCO's JSON file."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel

from bem.labels.formats.files import checked, reading, text_of
from bem.labels.truth import FrameLabels, Label, Role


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
    with reading(file):
        coco = _Coco.model_validate_json(text_of(file))
        names = {str(category.id): category.name for category in coco.categories}
        labels: dict[str, list[Label]] = {str(image.id): [] for image in coco.images}
        for number, found in enumerate(coco.annotations):
            if str(found.image_id) not in labels or str(found.category_id) not in names:
                raise ValueError(f"annotations.{number} names an image or a category that is not listed")
            left, top, width, height = found.bbox
            box = checked((left, top, left + width, top + height))
            role = Role.CROWD if found.iscrowd else Role.SCORED
            labels[str(found.image_id)].append(Label(names[str(found.category_id)], box, role))
        truths = {PureWindowsPath(i.file_name).stem: FrameLabels.of(labels[str(i.id)]) for i in coco.images}
        if len(truths) < len(coco.images):
            raise ValueError("two images have the same name: give each camera a file of its own")
    return truths
