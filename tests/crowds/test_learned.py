"""`bem train`, and what it makes in use."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from bem.detectors.interface import PADDING, Canvas, InferenceRequest, Tile
from bem.detectors.settings import DetectorSettings
from bem.errors import UnreadableFrame
from bem.nms.learned import LearnedNms
from bem.nms.load import load_detector_with_nms
from tests.crowds.conftest import FRAMES
from tests.detectors.checks import assert_same, request_for, seen
from tests.detectors.pictures import jpeg, photo
from tests.files.media import bem, read_lines, scene_pictures, write_video
from tests.service.traffic import Traffic, street, without_service

KINDS = "gossipnet", "pairs"


def detector(weights, **changes):
    return load_detector_with_nms(
        DetectorSettings(model=str(weights), device="cpu", precision="full", **changes), 1
    )


def counts(footage, tmp_path, *options):
    bem("eval", footage, "--methods", "none", "--warm-up", 0, "--json", tmp_path / "r.json", *options)
    return json.loads((tmp_path / "r.json").read_text())["total"]["methods"]["none"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_to_drop_doubles_on_another_camera(footage, trained, tmp_path, kind):
    file, printed = trained(kind)
    assert "Training on 24 frames: person" in printed.stderr
    assert "6 frames that were held out" in printed.stdout
    greedy = counts(footage / "south", tmp_path)
    learned = counts(footage / "south", tmp_path, "--nms-weights", file)
    assert learned["found"] >= 0.95 * greedy["found"]
    assert learned["near_misses"] < greedy["near_misses"]


@pytest.mark.parametrize("kind", KINDS)
def test_back_ends_and_canvases_agree(weights, trained, kind):
    picture = photo((192, 256))
    canvas = np.full((192, 160, 3), PADDING, np.uint8)
    canvas[8:184, 16:144] = picture[64:240, :128]
    packed = request_for(picture, imgsz=256, canvas=Canvas((160, 192), (Tile(0, 64, 128, 176, 16, 8),)))
    broken = InferenceRequest(jpeg(picture)[:2000], packed.view, 0.25)
    found = []
    for backend in "openvino", "torch":
        learned = detector(weights, nms_weights=trained(kind)[0], backend=backend)
        found.append(seen(learned, picture, floor=0.1, imgsz=256))
        refused, tiled, whole = learned.detect([broken, packed, request_for(canvas, imgsz=192)])
        assert isinstance(refused, UnreadableFrame)
        assert 0 in tiled.classes
        assert tiled.raw is None
        assert np.array_equal(tiled.xyxy, whole.xyxy)
        assert np.array_equal(tiled.scores, whole.scores)
        assert not len(seen(learned, np.zeros((64, 64, 3), np.uint8), imgsz=64))
    assert_same(*found, score=0.01)


def test_classes_that_were_not_learned_keep_greedy_nms(weights, trained):
    plain, learned = (
        seen(detector(weights, nms_weights=file), photo(), floor=0.005, imgsz=256)
        for file in (None, trained("gossipnet")[0])
    )
    assert_same(plain[plain[:, 5] > 0], learned[learned[:, 5] > 0], pixels=0, score=0)
    assert plain[plain[:, 5] == 0][0, 4] != learned[learned[:, 5] == 0][0, 4]


@pytest.mark.parametrize("backend", ["openvino", "torch"])
def test_nms_iou_is_that_of_predict(weights, backend):
    plain = detector(weights, backend=backend, nms_iou=0.3)
    from ultralytics import YOLO

    expected = YOLO(weights).predict(photo(), conf=0.01, iou=0.3, imgsz=256, device="cpu")[0].boxes.data
    assert_same(seen(plain, photo(), floor=0.01, imgsz=256), expected.numpy(), pixels=1)


def test_filter_uses_it_without_torch(footage, weights, trained, tmp_path):
    arguments = ["filter", footage / "south/video.mp4", "--model", weights, "--imgsz", 256, "--device", "cpu"]
    arguments += ["--nms-weights", trained("gossipnet")[0], "--out", tmp_path / "events"]
    program = "import sys, bem_cli.main as m; m.main(standalone_mode=False); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)]).strip() == b"False"
    bem("filter", footage / "south/video.mp4", "--out", tmp_path / "plain")
    events = read_lines(tmp_path / "events")
    assert sum(len(event["detections"]) for event in events) > 2 * FRAMES
    assert events != read_lines(tmp_path / "plain")


def test_the_service_uses_it(settings, run_service, trained):
    settings = settings.model_copy(update={"imgsz": 256, "nms_weights": trained("gossipnet")[0]})
    frames = street("street", seconds=4)
    with Traffic(settings) as traffic:
        run_service(settings)
        served = [found["raw_score"] for event in traffic.through(frames) for found in event["detections"]]
    learned, plain = (
        [found.raw_score for outcome in without_service(each, frames) for found in outcome.event.detections]
        for each in (settings, settings.model_copy(update={"nms_weights": None}))
    )
    assert served == pytest.approx(learned, abs=0.01)
    assert served != pytest.approx(plain, abs=0.01)


def test_a_wrong_file_is_refused_in_one_line(footage, weights, trained, tmp_path):
    file = trained("pairs")[0]
    good = LearnedNms.load(file, weights)
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-100])
    save_file(good.weights, tmp_path / "foreign")
    replace(good, card=good.card.model_copy(update={"format": 0})).save(tmp_path / "old")
    replace(good, weights=good.weights | {"out.bias": good.weights["out.bias"] * np.nan}).save(
        tmp_path / "nan"
    )
    causes = {
        "missing": "there is no file",
        "cut": "not a whole safetensors file",
        "foreign": "not made by `bem train`",
        "old": "another version",
        "nan": "damaged",
    }
    video = footage / "north/video.mp4"
    for name, cause in causes.items():
        assert cause in bem("filter", video, "--nms-weights", tmp_path / name, fails=True).stderr
    other = "--nms-weights", file, "--model", weights.with_name("yolov8s.pt")
    assert "trained for the model yolo11n.pt" in bem("filter", video, *other, fails=True).stderr
    assert "it is an input" in bem("filter", video, "--nms-weights", file, "--out", file, fails=True).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kind", "pairs", "--descriptor", "fast"], "is for --kind gossipnet"),
        (["--weighting", "hard"], "is for --kind pairs"),
        (["--class", "person=boat"], "nothing to learn"),
    ],
)
def test_mistakes_in_training_get_one_line_and_no_file(footage, tmp_path, options, cause):
    result = bem("train", footage / "north", "--frames", 2, "--out", tmp_path / "nms", *options, fails=True)
    assert cause in result.stderr
    assert not (tmp_path / "nms").exists()


def test_the_comparison_counts_as_eval_does(footage, tmp_path, monkeypatch):
    monkeypatch.setattr("bem.evaluation.nms_comparison.TIMED_RUNS", 1)
    methods = "--methods", "greedy,default,gossipnet-scharr,pairs-hard"
    bem("crowds", footage, *methods, "--steps", 3, "--warm-up", 0, "--json", tmp_path / "trials.json")
    trials = json.loads((tmp_path / "trials.json").read_text())
    assert [(trial["camera"], trial["trained_on"], trial["frames"]) for trial in trials] == [
        (camera, *split)
        for camera in ("north", "south")
        for split in (("other cameras", FRAMES), ("its first half", FRAMES // 2))
    ]
    rows = {name: row["runs"][0] for name, row in trials[0]["methods"].items()}
    assert rows.keys() > {"greedy at 0.7", "default", "gossipnet-scharr", "pairs-hard"}
    bem("eval", footage / "north", "--methods", "default", "--warm-up", 0, "--json", tmp_path / "eval.json")
    expected = json.loads((tmp_path / "eval.json").read_text())["total"]["methods"]["default"]
    for name in "found", "near_misses", "phantoms":
        assert rows["default"][name] == expected[name]
    assert rows["default"]["ap50_reported"] == pytest.approx(expected["ap50"])


def test_training_needs_labels(tmp_path):
    video = write_video(tmp_path / "a.mp4", scene_pictures(2))
    assert (
        "found no MOT, YOLO, COCO or VOC labels"
        in bem("train", video, "-o", tmp_path / "w", fails=True).stderr
    )
