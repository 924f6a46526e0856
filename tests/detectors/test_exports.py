"""Models that Ultralytics has exported, against the checkpoint that they came from."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml

import bem
from bem.detectors import graphs, weights
from bem.detectors.interface import Canvas, Tile
from bem.detectors.load import load_detector
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError
from bem_actors.supervision.weights_bundle import WeightsBundle
from tests.detectors.checks import assert_same, request_for, seen
from tests.detectors.pictures import photo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of torch's exporter
PICTURE = photo((240, 320))
EXPORTS = {
    "fixed": {"imgsz": (320, 256), "batch": 2},
    "dynamic": {"imgsz": 320, "dynamic": True},
    "with_nms": {"imgsz": (320, 256), "nms": True},
}


def load(model, **more):
    chosen = DetectorSettings(model=str(model), imgsz=320, precision="full", device="cpu", **more)
    return load_detector(chosen, 1)


@pytest.fixture(scope="module")
def checkpoint(yolo):
    return load(yolo)


@pytest.fixture(scope="module")
def folder(yolo, tmp_path_factory):
    import openvino
    from ultralytics import YOLO

    folder = tmp_path_factory.mktemp("exports")
    for name, options in EXPORTS.items():
        YOLO(shutil.copy(yolo, folder / f"{name}.pt")).export(format="onnx", simplify=False, **options)
        (folder / f"{name}.pt").unlink()
    # Laid out as Ultralytics does it, whose own OpenVINO export needs an older torch.
    model = graphs.read_graph(folder / "dynamic.onnx")
    metadata = graphs.metadata_of(model, folder / "dynamic.onnx")
    openvino.save_model(model, folder / "best_openvino_model/best.xml", compress_to_fp16=False)
    (folder / "best_openvino_model/metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


@pytest.mark.parametrize(
    ("name", "dynamic"),
    [("fixed.onnx", False), ("dynamic.onnx", True), ("with_nms.onnx", False), ("best_openvino_model", True)],
)
def test_an_export_gives_the_checkpoints_boxes_and_features(folder, checkpoint, name, dynamic):
    export = load(folder / name)
    assert (export.info.names, export.info.takes_canvases) == (checkpoint.info.names, dynamic)
    assert_same(seen(export, PICTURE, imgsz=320), seen(checkpoint, PICTURE, imgsz=320))
    request = request_for(PICTURE, imgsz=320)
    if dynamic:
        request = replace(request, canvas=Canvas((128, 192), (Tile(0, 96, 128, 192, 0, 0),)))
    else:  # boxes come from the export's own size, whatever the view's is
        assert_same(seen(export, PICTURE, imgsz=160), seen(checkpoint, PICTURE, imgsz=320))
    [ours], [theirs] = export.detect([request]), checkpoint.detect([request])
    assert len(ours.xyxy)
    assert ours.xyxy == pytest.approx(theirs.xyxy, abs=0.1)
    assert np.allclose(ours.features, theirs.features, atol=1e-3)
    assert np.array_equal(ours.grey, theirs.grey)


def test_ultralytics_own_back_end_runs_a_shipped_export(folder, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    export = load(WeightsBundle.pack(folder / "best_openvino_model/best.xml").unpack())
    assert export.info.names == checkpoint.info.names
    export = load(WeightsBundle.pack(folder / "best_openvino_model").unpack(), backend="torch")
    # It runs in bfloat16 where it can.
    assert_same(seen(export, PICTURE, 0.6, 320), seen(checkpoint, PICTURE, 0.6, 320), pixels=3, score=0.03)


def test_a_model_without_living_classes_is_warned_of(folder, tmp_path):
    model = onnx.load(folder / "with_nms.onnx")
    [names] = [each for each in model.metadata_props if each.key == "names"]
    names.value = repr({number: "worker" if number == 0 else f"part {number}" for number in range(80)})
    onnx.save(model, tmp_path / "site.onnx")
    cleaner = bem.Filter(tmp_path / "site.onnx", imgsz=320, cameras={"gate": {"also_suppress": ["worker"]}})

    with pytest.warns(UserWarning, match="No class counts as alive.*worker, part 1.*also_suppress") as warned:
        events = [cleaner.update(PICTURE, camera).event for camera in ("gate", "yard", "yard")]

    assert len(warned) == 1
    assert "worker" in {box.label for box in events[0].detections}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("best.onnx", r"Cannot load the model .*best\.onnx: (?!Exception from)"),
        ("best.engine", "needs an NVIDIA GPU"),
        ("best.mnn", "needs the Python module MNN, which is not installed"),
    ],
)
def test_an_export_that_cannot_run_says_why(tmp_path, monkeypatch, name, cause):
    monkeypatch.setitem(sys.modules, "MNN", None)
    (tmp_path / name).write_bytes(b"not a model")
    with pytest.raises(BemError, match=cause):
        load(tmp_path / name)


def test_an_output_of_another_layout_is_refused(folder, tmp_path):
    model = onnx.load(folder / "fixed.onnx")
    model.graph.node.append(onnx.helper.make_node("Transpose", ["output0"], ["rows"], perm=[0, 2, 1]))
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, None))
    onnx.save(model, tmp_path / "turned.onnx")
    with pytest.raises(BemError, match="1680 x 84, is not laid out as"):
        load(tmp_path / "turned.onnx")


def test_an_engines_first_layers_are_found_with_no_network(tmp_path, monkeypatch, refusing):
    monkeypatch.setattr(weights, "RELEASE", f"http://{refusing}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("BEM_MODELS", raising=False)
    monkeypatch.chdir(tmp_path)
    Path("best.engine").touch()
    with pytest.raises(BemError, match=r"Put best\.pt or best\.onnx beside it, or set `first_layers`"):
        weights.find_first_layers(DetectorSettings(model="best.engine"))
    for name in "best.pt", "other.onnx":
        Path(name).touch()
    assert weights.find_first_layers(DetectorSettings(model="best.engine")).name == "best.pt"
    chosen = DetectorSettings(model="best.engine", first_layers="other.onnx")
    assert weights.find_first_layers(chosen).name == "other.onnx"
    with pytest.raises(BemError, match="There is no model at 'runs/best_openvino_model'"):
        weights.find_weights(DetectorSettings(model="runs/best_openvino_model"))
