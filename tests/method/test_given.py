"""Boxes from a detector that is not ours. Here it is the scene's script, which gives no weak boxes."""

import json

import numpy as np
import pytest
import supervision
from hypothesis import given, settings
from hypothesis import strategies as st

import bem
from bem.core.frame import Frame
from bem.core.given import MOST_LABELS, read_boxes
from bem.detectors.load import load_detector
from bem.pipeline import Pipeline
from bem.settings import PipelineSettings
from bem.simulation import Figure, Poster, Scene

SIZE = 256, 192
POSTER = Poster(212, 100, height=86)
EMPTY = Scene(seed=1, size=SIZE).picture(0)
BOX = [20, 30, 60, 130]
SMALL = {"imgsz": 256, "boxes": "given"}


def boxes_in(scene, index, label="Worker"):
    return [{"label": label, "score": 0.9, "box": each.box} for each in scene.truth(index)]


def one(label="person", score=0.9, box=BOX):
    return [{"label": label, "score": score, "box": box}]


@pytest.fixture(scope="module")
def first_layers(weights):
    return load_detector(PipelineSettings(model=str(weights), **SMALL), 1)


@pytest.fixture(scope="module")
def loaded(weights):
    return bem.Filter(weights, **SMALL)


@pytest.fixture
def cleaner(loaded):
    loaded.reset()
    return loaded


def play(pipeline, scene, indices):
    frames = (
        Frame("c", f"c/{n}", n, round(1000 * n / scene.fps), scene.picture(n), read_boxes(boxes_in(scene, n)))
        for n in indices
    )
    return list(pipeline.run(frames))


def test_a_label_of_their_own_is_filtered_and_outlives_a_restart(first_layers):
    walker = Figure([(12, -30, 185), (16, 100, 185)], height=110)
    scene = Scene(seed=1, size=SIZE, fps=5, figures=[walker], posters=[POSTER])
    chosen = PipelineSettings(**SMALL, cameras={"*": {"also_suppress": ["worker"]}})
    before, after = Pipeline(chosen, first_layers), Pipeline(chosen, first_layers)

    outcomes = play(before, scene, range(100))
    assert after.camera("c").restore(before.camera("c").snapshot(everything=True)) == []
    outcomes += play(after, scene, range(100, 110))

    [arrival] = [event for each in outcomes for event in each.objects if event.type == "arrived"]
    assert arrival.label == "Worker"
    for outcome in outcomes[85:]:
        assert [(box.label, box.track_id) for box in outcome.event.detections] == [
            ("Worker", arrival.track_id)
        ]
        assert [(box.label, box.reason) for box in outcome.event.suppressed] == [("Worker", "background")]
    assert np.mean([each.event.looked_at for each in outcomes]) < 0.5


def test_a_place_that_the_gate_has_skipped_proves_no_stillness(weights):
    """Her look drifts too faintly for the gate, so the memory's picture of her stays exactly the same."""
    cleaner, random = bem.Filter(weights, **SMALL), np.random.default_rng(0)
    patterns = random.integers(0, 2, (40, 25, 10), np.uint8).repeat(4, 1).repeat(4, 2)
    for index in range(400):
        picture = EMPTY.copy()
        picture[30:130, 20:60] = 120 + 3 * patterns[index // 20, ..., None]
        event = cleaner.update(picture, ts_ms=100 * index, detections=one()).event
        assert len(event.detections) == 1, index


def test_boxes_are_new_in_a_frame_that_is_not(cleaner):
    cleaner.update(EMPTY, detections=[])
    shown = [cleaner.update(EMPTY, detections=boxes).event for boxes in ([], one(), [], one("forklift"))]
    assert [event.looked_at for event in shown] == [0] * 4
    assert [[box.label for box in event.detections] for event in shown] == [[], ["person"], [], ["forklift"]]
    assert shown[1].detections[0].box == pytest.approx(BOX)


def test_boxes_are_new_in_a_frame_that_is_deferred(cleaner):
    scene = Scene(seed=1, size=SIZE, fps=30, figures=[Figure([(0, 120, 185), (2, 220, 185)], height=110)])
    skipped = 0
    for index in range(20):
        boxes = boxes_in(scene, index, "person") + one(box=[2 + 2 * index, 2, 12 + 2 * index, 22])
        event = cleaner.update(scene.picture(index), ts_ms=index * 1000 / 30, detections=boxes).event
        assert [box.carried for box in event.detections] == [False, False]
        skipped += not event.looked_at
    assert skipped > 5


sides = st.tuples(st.integers(-20, 250), st.integers(-20, 185), st.integers(25, 150), st.integers(25, 150))
any_box = st.builds(
    lambda label, score, s: one(label, score, [s[0], s[1], s[0] + s[2], s[1] + s[3]])[0],
    st.sampled_from(["person", "Person", "dog", "Gabelstapler №2", '"{}\\']),
    st.sampled_from([0.05, 0.2, 0.3, 0.6, 1]),
    sides,
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.lists(any_box, max_size=4, unique_by=lambda box: box["box"][0] // 60), max_size=6))
def test_every_box_over_the_threshold_is_published(loaded, frames):
    loaded.reset()
    for boxes in frames:
        event = loaded.update(EMPTY, detections=boxes + [box | {"score": 0.11} for box in boxes]).event
        published = sorted(box.raw_score for box in (*event.detections, *event.suppressed))
        assert [score for score in published if score > 0.25] == sorted(
            box["score"] for box in boxes if box["score"] > 0.25
        )


def test_settings_name_their_labels(first_layers):
    camera = {"classes": ["worker", "van"], "class_conf": {"VAN": 0.95}}
    pipeline = Pipeline(PipelineSettings(**SMALL, cameras={"c": camera}), first_layers)
    boxes = read_boxes(one("Worker") + one("van", box=[100, 30, 160, 90]) + one(box=[180, 30, 220, 130]))
    [outcome] = pipeline.run([Frame("c", "c/0", 0, 0, EMPTY, boxes)])
    assert [box.label for box in outcome.event.detections] == ["Worker"]


@pytest.mark.parametrize(
    ("detections", "cause"),
    [
        (None, "none came"),
        ({"label": "person"}, "must be a list"),
        (b"[{", "Invalid JSON"),
        (b" " * 2**19, "bytes"),
        ([{"label": "person", "confidence": 0.9, "box": BOX}], "`score` of box 1"),
        (one(score=90), "`score` of box 1"),
        (one(score=float("nan")), "`score` of box 1"),
        (one() + one(label="a\nb"), "`label` of box 2"),
        (one(box=[100, 50, 40, 100]), "not a corner with a width"),
        (one(box=[0.1, 0.2, 0.3, 0.9]), "in pixels"),
        (one(box=[900, 400, 980, 600]), "outside the frame, which is 256x192"),
        (one() * 301, "over 300"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_boxes_are_refused_and_harm_nothing(cleaner, detections, cause):
    cleaner.update(EMPTY, detections=one())
    with pytest.raises(bem.UnreadableFrame, match=cause) as refusal:
        cleaner.update(EMPTY, detections=detections)
    assert refusal.value.reason == "bad_boxes"
    assert cleaner.update(EMPTY, detections=json.dumps(one()).encode()).event.detections[0].track_id == 1


def test_a_label_loses_the_end_of_its_line(cleaner):
    [box] = cleaner.update(EMPTY, detections=one("person \r\n")).event.detections
    assert box.label == "person"


def test_a_box_may_come_straight_from_arrays(cleaner):
    row = one(np.int64(7), np.float32(0.5), np.array(BOX, np.float32))
    [box] = cleaner.update(EMPTY, detections=row).event.detections
    assert (box.label, box.raw_score, list(box.box)) == ("7", 0.5, BOX)


def test_a_perfect_match_scores_no_less_than_zero(cleaner):
    """Rounding takes the similarity of two equal pictures just over one."""
    boxes = [one(box=[left, 30, left + 40, 130])[0] for left in range(10, 210, 50)]
    events = [cleaner.update(EMPTY, ts_ms=1000 * n, detections=boxes).event for n in range(30)]
    scores = [box.score for event in events for box in event.suppressed]
    assert scores and not np.signbit(scores).any()


def test_labels_are_bounded(cleaner):
    for first in range(0, MOST_LABELS, 100):
        cleaner.update(EMPTY, detections=[one(f"id {first + n}", 0.01)[0] for n in range(100)])
    with pytest.raises(bem.UnreadableFrame, match="500 different labels"):
        cleaner.update(EMPTY, detections=one("another"))
    assert cleaner.update(EMPTY, detections=one("id 7")).event.detections[0].label == "id 7"


def test_labels_of_which_none_is_alive_get_one_warning(cleaner, recwarn):
    for _ in range(15):
        cleaner.update(EMPTY, "site", detections=one("worker") + one("truck"))
        cleaner.update(EMPTY, "street", detections=one("forklift") + one())
        cleaner.update(EMPTY, "car park", detections=one("Car"))
    [warning] = recwarn
    assert str(warning.message).startswith(
        "Camera 'site': none of its labels so far counts as alive: worker."
    )


def test_any_filter_takes_supervisions_detections_and_can_go_back_to_its_own(weights):
    cleaner = bem.Filter(weights, imgsz=256)
    picture = Scene(seed=1, size=SIZE, posters=[POSTER]).picture(0)
    theirs = supervision.Detections(np.array([BOX], np.float32), data={"class_name": np.array(["forklift"])})

    back = bem.to_supervision(cleaner.update(picture, detections=theirs), cleaner.names)

    assert (back.xyxy.tolist(), cleaner.names[back.class_id[0]]) == ([BOX], "forklift")
    assert cleaner.update(picture, detections=supervision.Detections.empty()).event.detections == []
    assert [box.label for box in cleaner.update(picture).event.detections] == ["person"]
