"""COCO's JSON files: labels, and a detector's results."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, TypeAdapter

from bem.core.given import GivenBox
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

        @property
        def xyxy(self) -> tuple[float, float, float, float]:
            left, top, width, height = self.bbox
            return left, top, left + width, top + height

    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation]


class _Result(_Coco.Annotation):
    score: float


class _WholeResults(BaseModel):
    """Some tools write results in the form of labels."""

    annotations: list[_Result]


def read_coco(file: Path) -> dict[str, FrameLabels]:
    """By image stem."""
    with reading(file):
        coco = _Coco.model_validate_json(text_of(file))
        names = {str(category.id): category.name for category in coco.categories}
        labels: dict[str, list[Label]] = {str(image.id): [] for image in coco.images}
        for number, found in enumerate(coco.annotations):
            if str(found.image_id) not in labels or str(found.category_id) not in names:
                raise ValueError(f"annotations.{number} names an image or a category that is not listed")
            box = checked(found.xyxy)
            role = Role.CROWD if found.iscrowd else Role.SCORED
            labels[str(found.image_id)].append(Label(names[str(found.category_id)], box, role))
        truths = {PureWindowsPath(i.file_name).stem: FrameLabels.of(labels[str(i.id)]) for i in coco.images}
        if len(truths) < len(coco.images):
            raise ValueError("two images have the same name: give each camera a file of its own")
    return truths


def read_coco_results(file: Path, labels: Path | None) -> dict[str, list[GivenBox]]:
    """By image stem. Without `labels` to say what the ids mean, by image id and with COCO's own classes."""
    with reading(file):
        if (text := text_of(file)).lstrip().startswith("["):
            results = TypeAdapter(list[_Result]).validate_json(text)
        else:
            results, labels = _WholeResults.model_validate_json(text).annotations, file
    if labels:
        with reading(labels):
            coco = _Coco.model_validate_json(text_of(labels))
        names = {str(category.id): category.name for category in coco.categories}
        stems = {str(image.id): PureWindowsPath(image.file_name).stem for image in coco.images}
    else:
        names, stems = _standard_names(), {str(each.image_id): str(each.image_id) for each in results}
    frames: dict[str, list[GivenBox]] = {stem: [] for stem in stems.values()}
    for number, found in enumerate(results):
        with reading(f"{file}, result {number + 1}"):
            if str(found.category_id) not in names or str(found.image_id) not in stems:
                raise ValueError(
                    f"its image or its category is not listed in {labels}"
                    if labels
                    else f"COCO has no category {found.category_id}: name the file that has with --labels"
                )
            checked(found.xyxy)
            box = GivenBox(label=names[str(found.category_id)], score=found.score, box=found.xyxy)
        frames[stems[str(found.image_id)]].append(box)
    return frames


def _standard_names() -> dict[str, str]:
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights  # slow to import

    names = FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
    return {str(number): name for number, name in enumerate(names) if number and name != "N/A"}
