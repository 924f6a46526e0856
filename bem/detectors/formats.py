"""Tells a model's format from its name, as Ultralytics does, but without importing it."""

import re
from pathlib import Path

EXPORT_NAME = re.compile(
    r".*(\.(onnx|xml|engine|torchscript|mlpackage|mlmodel|aimodel|pb|tflite|mnn)"
    r"|_(openvino|saved|paddle|ncnn|imx|rknn|executorch|axelera|deepx|hailo|ascend|xilinx)_model)",
    re.IGNORECASE,
)


def is_export(model: Path) -> bool:
    """Whether it is neither a checkpoint nor a transformers model."""
    if (model / "config.json").is_file():
        return False
    return bool(EXPORT_NAME.fullmatch(model.name) or graph_file(model))


def graph_file(model: Path) -> Path | None:
    """The file of an export that OpenVINO reads, which are the exports whose layers can be reached."""
    if model.is_dir():
        return next(
            (file for file in sorted(model.glob("*.xml")) if file.with_suffix(".bin").is_file()), None
        )
    readable = model.suffix.lower() in (".onnx", ".xml") and not model.name.lower().endswith("_qnn.onnx")
    return model if readable else None


def files_of(model: Path) -> list[Path]:
    """All that makes up a model."""
    if model.is_dir():
        paths = sorted(model.rglob("*") if is_export(model) else model.iterdir())
    elif model.suffix.lower() == ".xml":
        paths = [model, model.with_suffix(".bin"), model.with_name("metadata.yaml")]
    else:
        paths = [model, model.with_name(f"{model.name}.data")]  # where ONNX may keep its weights
    return [path for path in paths if path.is_file()]
