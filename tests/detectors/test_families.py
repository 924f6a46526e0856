"""Each family against its library's own prediction. Most have random weights, which tests wiring alone."""

import cv2
import numpy as np
import pytest
import torch

from bem.detectors.load import load_detector
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import find_weights
from tests.detectors.checks import assert_among, assert_same, request_for, seen
from tests.detectors.models import DETR
from tests.detectors.pictures import photo

SIDE = 192
PICTURE = photo((150, 192))
PADDED = np.pad(PICTURE, ((0, 0), (5, 5), (0, 0)), constant_values=114)
STRETCHED = cv2.resize(PICTURE, (SIDE, SIDE))


def liven(model, picture):
    """Untrained layers let the signal fade or swell until scores tie. Fit their statistics to the input."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.fill_(0.3)
            layer.train()
    with torch.no_grad():
        model(torch.tensor(picture).flip(2).permute(2, 0, 1)[None] / 255)
    return model.eval()


def untrained(folder, config, kind="DetectionModel", without_nms=False):
    """A checkpoint as a user's training leaves it: their own classes, and a name that tells nothing."""
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    model = liven(
        getattr(tasks, kind)(config, nc=3, verbose=False).eval(), STRETCHED if "DETR" in kind else PADDED
    )
    model.names = {0: "worker", 1: "forklift", 2: "pallet"}
    if without_nms:
        model.end2end = True
        model.fuse(verbose=False)
    task = "segment" if kind == "SegmentationModel" else "detect"
    torch.save({"model": model, "train_args": {"task": task}}, folder / "best.pt")
    return str(folder / "best.pt")


@pytest.mark.parametrize(
    ("config", "kind", "family", "backend", "without_nms"),
    [
        ("yolov8n.yaml", "DetectionModel", "yolo", "torch", False),
        ("yolo26n.yaml", "DetectionModel", "yolo", "torch", False),
        ("yolo26n.yaml", "DetectionModel", "yolo", "torch", True),
        ("yolo26n.yaml", "DetectionModel", "yolo", "openvino", True),
        ("yolo11n-seg.yaml", "SegmentationModel", "yolo", "torch", False),
        ("yolov8n-world.yaml", "WorldModel", "world", "torch", False),
        ("yolov8n-worldv2.yaml", "WorldModel", "world", "openvino", False),
        ("rtdetr-l.yaml", "RTDETRDetectionModel", "detr", "auto", False),
    ],
)
def test_ultralytics_models_match_predict(tmp_path, monkeypatch, config, kind, family, backend, without_nms):
    from ultralytics import RTDETR, YOLO

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = untrained(tmp_path, config, kind, without_nms)
    library = (RTDETR if family == "detr" else YOLO)(path)
    expected = library.predict(PICTURE, conf=1e-6, imgsz=SIDE, device="cpu")[0].boxes.data.numpy().copy()
    detector = load_detector(DetectorSettings(model=path, backend=backend, precision="full", device="cpu"), 1)
    found = seen(detector, PICTURE, floor=1e-6, imgsz=SIDE)
    expected[:, :4] = expected[:, :4].clip(0, PICTURE.shape[1::-1] * 2)
    assert (detector.info.family, detector.info.names) == (family, ("worker", "forklift", "pallet"))
    assert 1 > expected[0, 4] > expected[9, 4]
    assert_among(expected[:10], found, pixels=0.1, score=expected[0, 4] / 1000)
    assert_among(found[:10], expected, pixels=0.1, score=expected[0, 4] / 1000)


def by_transformers(folder, picture, size, threshold):
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained(folder)
    inputs = processor(picture[..., ::-1].copy(), do_resize=False, return_tensors="pt")
    with torch.no_grad():
        outputs = AutoModelForObjectDetection.from_pretrained(folder)(**inputs)
    (found,) = processor.post_process_object_detection(outputs, threshold, [size[::-1]])
    rows = np.column_stack([found["boxes"].numpy().clip(0, size * 2), found["scores"], found["labels"]])
    return rows[np.argsort(-rows[:, 4])]


def test_detr_matches_transformers():
    picture, settings = photo((243, 320)), DetectorSettings(model=DETR, device="cpu")
    expected = by_transformers(find_weights(settings), picture, (243, 320), 0.5)
    detector = load_detector(settings.model_copy(update={"precision": "full"}), 1)
    assert [detector.info.names[int(row[5])] for row in expected].count("person") >= 3
    assert_same(seen(detector, picture, floor=0.5, imgsz=320), expected)
    sure = expected[expected[:, 4] > 0.98]
    assert_among(sure, seen(load_detector(settings, 1), picture, imgsz=320), pixels=3, score=0.03)


@pytest.fixture(scope="module")
def small_rt_detr(tmp_path_factory):
    import transformers as hf

    folder = tmp_path_factory.mktemp("rt-detr")
    torch.manual_seed(0)
    backbone = hf.RTDetrResNetConfig(depths=[1, 1, 1, 1], out_indices=[2, 3, 4])
    config = hf.RTDetrConfig(backbone_config=backbone, decoder_layers=1, num_queries=30, num_labels=3)
    liven(hf.RTDetrForObjectDetection(config).eval(), STRETCHED).save_pretrained(folder)
    hf.RTDetrImageProcessor().save_pretrained(folder)
    return folder, load_detector(DetectorSettings(model=str(folder), device="cpu"), 1)


def test_a_detr_that_scores_classes_alone_matches_transformers(small_rt_detr):
    folder, detector = small_rt_detr
    expected = by_transformers(folder, STRETCHED, (150, 192), 0)
    assert_same(seen(detector, PICTURE, floor=0, imgsz=SIDE), expected)


def test_features_of_a_stretched_picture_lie_on_the_views_grid(small_rt_detr):
    plain = np.full((300, 640, 3), 90, np.uint8)
    marked = plain.copy()
    marked[230:254, 480:504] = 255  # padding of 10 rows puts this on cells 30 to 32 and 60 to 62
    first, second = small_rt_detr[1].detect([request_for(plain), request_for(marked)])
    change = np.square(first.features - second.features).sum(2)
    centre = (np.indices(change.shape) * change).sum((1, 2)) / change.sum()
    np.testing.assert_allclose(centre, (31, 61), atol=0.6)
