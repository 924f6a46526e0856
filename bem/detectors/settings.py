"""Which detector to run, and where."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Precision = Literal["auto", "full", "half"]


class DetectorSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str = Field(default="yolo11n.pt", description="A path, an Ultralytics name or a Hugging Face id.")
    models: Path | None = Field(
        default=None, description="A folder in which model names are looked up first."
    )
    boxes: Literal["model", "given"] = Field(
        default="model",
        description="`given`: every frame comes with the boxes of your own detector, and only the first "
        "layers of the model run.",
    )
    first_layers: str | None = Field(
        default=None,
        description="A YOLO's .pt or .onnx file, to give the features for given boxes or an export. "
        "Unset: the model itself, if its layers can be read.",
    )
    imgsz: int = Field(default=640, ge=64, le=2048, multiple_of=32, description="The input's long side.")
    device: str = Field(default="auto", description="`auto`, `cpu`, `cuda` or `cuda:N`.")
    backend: Literal["auto", "torch", "openvino"] = Field(default="auto", description="What runs the model.")
    precision: Precision = Field(
        default="auto",
        description="`full`: 32 bits, and JPEGs decoded at full size. `half`: 16 bits where that is faster. "
        "`auto`: `half`, but `full` for method `none` on full frames.",
    )
    nms_iou: float = Field(
        default=0.7, gt=0, lt=1, description="Greedy NMS drops a box that overlaps a better one by more."
    )
    nms_weights: Path | None = Field(
        default=None, description="A file from `bem train`, to replace greedy NMS for the classes it learned."
    )

    @property
    def exact(self) -> bool:
        """Whether results must be those of the model's own library, at whatever cost in speed."""
        return self.precision == "full"
