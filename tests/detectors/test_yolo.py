"""A trained YOLO on both CPU back ends."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from bem.detectors.interface import PADDING, Canvas, InferenceRequest, Tile
from bem.detectors.load import load_detector
from bem.detectors.openvino_models import EARNED_BY_REQUESTS
from bem.detectors.settings import DetectorSettings
from bem.errors import UnreadableFrame
from tests.detectors.checks import assert_among, assert_same, request_for, seen
from tests.detectors.pictures import VARIANTS, jpeg, photo
from tests.support import wait_for


@pytest.fixture(scope="module")
def exact(yolo):
    settings = DetectorSettings(model=yolo, precision="full", device="cpu")
    return {
        name: load_detector(settings.model_copy(update={"backend": name}), 1)
        for name in ("openvino", "torch")
    }


@pytest.fixture(scope="module")
def default(yolo):
    return load_detector(DetectorSettings(model=yolo, device="cpu"), threads=2)


@pytest.mark.parametrize("size", [(486, 648), (1300, 1730), (333, 211)])
def test_boxes_are_those_of_predict(yolo, exact, size):
    from ultralytics import YOLO

    data = jpeg(photo(size))
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    expected = YOLO(yolo).predict(picture, conf=0.05, device="cpu")[0].boxes.data.numpy()
    for detector in exact.values():
        assert_same(seen(detector, data, floor=0.05), expected, pixels=size[1] / 1000)


def test_back_ends_give_the_same_features(exact):
    request = request_for(photo(), embed=True)
    (first,), (second,) = (detector.detect([request]) for detector in exact.values())
    assert exact["openvino"].info == exact["torch"].info
    assert first.embedding.shape == (256,)
    np.testing.assert_allclose(first.features, second.features, atol=1e-3)
    np.testing.assert_allclose(first.embedding, second.embedding, atol=1e-3)


def test_the_default_precision_stays_close(exact, default):
    assert_among(seen(exact["torch"], photo(), floor=0.5), seen(default, photo()), pixels=3, score=0.03)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_kind_of_file_shows_the_same_people(default, name):
    plain = seen(default, photo(), floor=0.7)
    assert_among(plain, seen(default, VARIANTS[name](photo())), pixels=12, score=0.12)


def test_a_4k_frame_shows_the_same_people(default):
    found = seen(default, jpeg(photo((2916, 3888)))) / [6, 6, 6, 6, 1, 1]
    assert_among(seen(default, photo(), floor=0.7), found, pixels=12, score=0.1)


def test_a_canvas_is_its_tiles_of_the_padded_view(exact):
    picture = photo((470, 640))
    view = np.pad(picture, ((0, 0), (5, 5), (0, 0)), constant_values=PADDING)
    canvas = np.full((352, 320, 3), PADDING, np.uint8)
    canvas[:, :160], canvas[8:328, 176:304] = view[208:560, :160], view[216:536, 352:]
    tiles = Tile(0, 208, 160, 352, 0, 0), Tile(352, 216, 128, 320, 176, 8)
    for detector in exact.values():
        requests = request_for(picture, canvas=Canvas((320, 352), tiles)), request_for(canvas, imgsz=352)
        packed, whole = detector.detect(requests)
        assert list(packed.classes).count(0) >= 2
        assert np.array_equal(packed.xyxy, whole.xyxy)
        assert np.array_equal(packed.features, whole.features)


def test_a_result_does_not_depend_on_its_batch(default, exact):
    good = [request_for(jpeg(photo(size)), imgsz=320) for size in [(486, 648), (640, 360), (480, 640)]]
    bad = InferenceRequest(good[0].image[:5000], good[0].view, 0.25)
    for detector in default, exact["torch"]:
        together = detector.detect([bad, *good, *good])
        assert isinstance(together[0], UnreadableFrame)
        for request, output in zip(good * 2, together[1:], strict=True):
            (alone,) = detector.detect([request])
            assert np.array_equal(output.xyxy, alone.xyxy)
            assert np.array_equal(output.features, alone.features)
        assert detector.detect([]) == []


def test_an_empty_picture_gives_no_boxes(exact):
    for detector in exact.values():
        assert seen(detector, np.zeros((20, 640, 3), np.uint8)).shape == (0, 6)


def test_floors_of_0_and_1_give_all_and_nothing(exact):
    for detector in exact.values():
        assert [len(seen(detector, photo(), floor, imgsz=320)) for floor in (0.0, 1.0)] == [300, 0]


@pytest.mark.parametrize("precision", ["half", "full"])
def test_a_shape_gives_the_same_results_once_it_has_its_own_model(yolo, precision):
    detector = load_detector(DetectorSettings(model=yolo, precision=precision, device="cpu"), 2)
    request = request_for(photo(), imgsz=256)
    [first] = detector.detect([request])
    detector.detect([request] * 2 * EARNED_BY_REQUESTS)
    wait_for(lambda: detector._models._idle[request.view.size, 1], "the shape's own model")
    for later in detector.detect([request] * 2):
        np.testing.assert_array_equal(later.xyxy, first.xyxy)
        np.testing.assert_array_equal(later.features, first.features)


def test_a_cached_export_needs_neither_torch_nor_ultralytics(yolo, default):
    program = f"""
import sys
from bem.detectors.load import load_detector
from bem.detectors.settings import DetectorSettings
load_detector(DetectorSettings(model={yolo!r}, device="cpu"))
print([name for name in ("openvino", "openvino_telemetry", "torch", "ultralytics") if sys.modules.get(name)])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "['openvino']"


def test_a_model_that_is_no_longer_used_gives_its_place_to_another_shape(yolo, monkeypatch):
    for name, value in ("MOST_MODELS", 1), ("MORE_FOR_A_CORE", 0), ("EVICTABLE_AFTER_S", 0):
        monkeypatch.setattr(f"bem.detectors.openvino_models.{name}", value)
    detector = load_detector(DetectorSettings(model=yolo, device="cpu"), 1)
    first, second = (request_for(photo(), imgsz=size) for size in (96, 128))
    for request in first, second:
        detector.detect([request] * EARNED_BY_REQUESTS)
        wait_for(lambda size=request.view.size: detector._models._idle[size, 1], "the shape's own model")
    assert not detector._models._idle[first.view.size, 1]
