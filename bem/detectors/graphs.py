"""Reads ONNX and OpenVINO files, and reworks their graphs for `ModelPool`."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bem.detectors.features import SHALLOW_STRIDE, projection
from bem.detectors.offline import go_offline
from bem.media.pictures import Size

go_offline()
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

Model = Any
TRIAL_SIDE = 256


def read_graph(file: Path) -> Model:
    """OpenVINO has its own reader of ONNX, so no other runtime is needed."""
    return ov.Core().read_model(file)


def metadata_of(model: Model, file: Path) -> dict[str, Any]:
    """What Ultralytics noted at the export. Empty for another maker's."""
    if file.suffix.lower() == ".xml":
        beside = file.with_name("metadata.yaml")
        return dict(yaml.safe_load(beside.read_bytes()) or {}) if beside.is_file() else {}
    if not model.has_rt_info(["framework"]):
        return {}
    return {key: value.astype(str) for key, value in model.get_rt_info(["framework"]).astype(dict).items()}


def fixed_size(model: Model) -> Size | None:
    """The only size of picture that it takes, if there is just one. Raises ValueError."""
    shape = model.input(0).partial_shape
    if len(model.inputs) != 1 or not shape.compatible(ov.PartialShape([-1, 3, -1, -1])):
        raise ValueError("its input is not one picture of batch x 3 x height x width")
    height, width = shape[2], shape[3]
    return (width.get_length(), height.get_length()) if width.is_static and height.is_static else None


def whole_model(model: Model) -> Model:
    """An export as it is, but taking BGR bytes, and with its first output alone."""
    size, batch = fixed_size(model), model.input(0).partial_shape[0]
    pictures, pixels = _bytes_input(model)
    if size:
        # The pool tries each model on other sizes too. A frame comes in the right one, and is not changed.
        pixels = ops.interpolate(pixels, np.array(size[::-1]), "nearest", "sizes", axes=np.array([2, 3]))
    if batch.is_static and batch.get_length() > 1:
        pixels = ops.tile(pixels, np.array([batch.get_length(), 1, 1, 1]))
    model.get_parameters()[0].output(0).replace(pixels.output(0))
    return ov.Model([model.get_results()[0].input_value(0)], [pictures])


def first_layers_of_export(model: Model) -> Model:
    """From BGR bytes of any size to the features that `Network.features` gives. Raises ValueError."""
    size = fixed_size(model)
    if size is None:
        size = TRIAL_SIDE, TRIAL_SIDE
        model.reshape([1, 3, *size])
    shallow = _shallow_map(model, size)
    kernel = projection(shallow.partial_shape[1].get_length())
    cells = ops.avg_pool(ops.convert(shallow, np.float32), [2, 2], [0, 0], [0, 0], [2, 2], True, "ceil")
    features = ops.transpose(ops.convolution(cells, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), [0, 2, 3, 1])
    pictures, pixels = _bytes_input(model)
    model.get_parameters()[0].output(0).replace(pixels.output(0))
    cut = ov.Model([features], [pictures])
    cut.validate_nodes_and_infer_types()
    return cut


def first_layers_of_conversion(file: Path) -> Model:
    """The same for a graph that `bem.detectors.export` made, which has the features as its third output."""
    model = read_graph(file)
    return ov.Model([model.get_results()[2].input_value(0)], model.get_parameters())


def _bytes_input(model: Model) -> tuple[Any, Any]:
    """A new input, and from it the RGB of 0 to 1, channels first, that an export takes."""
    pictures = ops.parameter([1, -1, -1, 3], np.uint8)
    planes = ops.gather(ops.transpose(pictures, [0, 3, 1, 2]), [2, 1, 0], 1)
    pixels = ops.multiply(ops.convert(planes, np.float32), np.float32(1 / 255))
    return pictures, ops.convert(pixels, model.input(0).element_type)


def _shallow_map(model: Model, size: Size) -> Any:
    """The last map of stride 4 before the first of stride 8."""
    wanted, deeper = (
        ov.PartialShape([-1, -1, size[1] // stride, size[0] // stride])
        for stride in (SHALLOW_STRIDE, 2 * SHALLOW_STRIDE)
    )
    last = None
    for node in model.get_ordered_ops():
        for output in node.outputs() if node.inputs() else ():
            if last is not None and output.partial_shape.refines(deeper):
                return last
            if output.partial_shape.refines(wanted):
                last = output
    raise ValueError("it has no stride-4 map to learn a background from")
