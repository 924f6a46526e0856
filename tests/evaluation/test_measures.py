import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bem.core.boxes import Boxes
from bem.core.frame import Frame
from bem.core.view import fit
from bem.evaluation.crops import SHOWN_PLACES, Gallery
from bem.evaluation.curves import Curve
from bem.evaluation.detection_counts import DetectionCounts
from bem.evaluation.methods import Step, Tracks
from bem.evaluation.track_counts import TrackCounter
from bem.labels.footage import Reading, find_footage
from bem.labels.matching import Verdict, link, match_boxes
from bem.labels.truth import FrameLabels, Label, Role, pair_classes

NAMES = ["person", "car"]
CLASSES = {name: name for name in NAMES}


def random_boxes(random, count, size=(300, 300)):
    corners = random.uniform(0, size, (count, 2))
    return np.c_[corners, corners + random.uniform(20, 90, (count, 2))]


def guesses(random, truth, names, size=(300, 300)):
    """Loose copies of some labels, doubles among them, and a few boxes anywhere."""
    rows = random.integers(len(truth.xyxy), size=len(truth.xyxy) + 1) if len(truth.xyxy) else []
    xyxy = np.r_[truth.xyxy[rows] + random.uniform(-9, 9, (len(rows), 4)), random_boxes(random, 2, size)]
    xyxy[:, 2:] = np.maximum(xyxy[:, 2:], xyxy[:, :2] + 1)
    return Boxes(xyxy, random.uniform(0.01, 1, len(xyxy)), random.choice(names, len(xyxy)))


def coco_ap50(frames):
    def dataset(rows):
        coco = COCO()
        coco.dataset = {
            "images": [{"id": image} for image in range(len(frames))],
            "categories": [{"id": number} for number in range(len(NAMES))],
            "annotations": [
                {"id": number, "image_id": image, "category_id": NAMES.index(name), "area": 1}
                | {"bbox": [*box[:2], *(box[2:] - box[:2])], key: value}
                for number, (image, name, box, key, value) in enumerate(rows, 1)
            ],
        }
        coco.createIndex()
        return coco

    labels, found = [], []
    for image, (truth, boxes) in enumerate(frames):
        for name, box, role in zip(truth.names, truth.xyxy, truth.roles, strict=True):
            labels.append((image, name, box, "iscrowd", int(role == Role.CROWD)))
        for name, box, score in zip(boxes.classes, boxes.xyxy, boxes.scores, strict=True):
            found.append((image, name, box, "score", score))
    evaluator = COCOeval(dataset(labels), dataset(found), "bbox")
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[1]


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 10_000), st.sampled_from([1, 30]))
def test_ap50_agrees_with_pycocotools_however_small_the_scores(seed, power):
    random = np.random.default_rng(seed)
    curve, frames = Curve(), []
    for _ in range(30):
        roles = random.choice([Role.SCORED, Role.CROWD], 5, p=[0.9, 0.1])
        boxes = random_boxes(random, random.integers(6))
        truth = FrameLabels.of([Label(random.choice(NAMES), *row) for row in zip(boxes, roles, strict=False)])
        frames.append((truth, guesses(random, truth, NAMES)))
        frames[-1][1].scores[:] **= power
        curve.add(match_boxes(frames[-1][1], truth, CLASSES), truth)
    assert curve.ap50() == pytest.approx(coco_ap50(frames), abs=1e-3)


@pytest.mark.parametrize(("scene", "size"), [("mall", (1920, 1080)), ("highway", (320, 240))])
def test_the_counts_agree_with_the_reference_scorer(shared, scene, size):
    names = ["person", "car", "truck"]
    [footage] = find_footage([shared / "scenes" / scene], names, Reading())
    classes = pair_classes(footage.labelled_classes(), names, [])
    with footage.open() as source:
        warm_up = round(5 * source.fps)
    random, tally, events = np.random.default_rng(0), DetectionCounts(), []
    for seq in range(footage.count):
        truth = footage.truth(seq).fitted(size, classes)
        boxes = guesses(random, truth, names, size)
        rows = zip(boxes.classes, boxes.scores, boxes.xyxy, strict=True)
        events.append({"seq": seq, "detections": [{"label": n, "score": s, "box": b} for n, s, b in rows]})
        if seq >= warm_up:
            matched = match_boxes(boxes, truth, classes)
            tally.add(matched, matched, truth, link(truth, None))
    expected = runpy.run_path(str(shared / "score.py"))["score"](shared / "scenes" / scene, events)
    assert min(expected.values()) > 50
    assert {name: tally.counts[name] for name in expected} == expected


def people(*rows):
    """Each row is a box's left edge and its score."""
    xyxy = np.reshape([(left, 0, left + 40, 100) for left, _ in rows], (-1, 4))
    return Boxes(xyxy, np.array([score for _, score in rows]), np.array(["person"] * len(rows), str))


def test_p_auc_and_false_positives_at_equal_recall():
    truth = FrameLabels.of([Label("person", (left, 0, left + 40, 100)) for left in (0, 100, 200)])
    matched = match_boxes(people((0, 0.8), (500, 0.6), (100, 0.4), (1, 0.2)), truth, CLASSES)
    assert matched.verdicts.tolist() == [Verdict.FOUND, Verdict.PHANTOM, Verdict.FOUND, Verdict.NEAR_MISS]
    curve = Curve()
    curve.add(matched, truth)
    assert curve.p_auc() == pytest.approx(0.4 + 0.2 * (1 / 2 + 2 / 3 + 2 / 4), abs=1e-3)
    assert [curve.false_when_found(found) for found in (1, 2, 3)] == [0, 1, None]


@pytest.mark.parametrize("ids", [(7, 8), (-1, -1)])
@pytest.mark.parametrize(("seen", "misses"), [("x.x.x", 2), ("x..x", 0), (".x.", 0), ("xx.xx", 1)])
def test_a_momentary_miss_is_found_missed_found(ids, seen, misses):
    tally, before = DetectionCounts(), None
    for index, mark in enumerate(seen):
        walker = Label("person", (5 * index, 0, 5 * index + 40, 100), object_id=ids[0])
        bystander = Label("person", (300, 0, 340, 100), object_id=ids[1])
        truth = FrameLabels.of([walker, bystander][:: 1 if index % 2 else -1])
        matched = match_boxes(people((300, 0.9), *[(5 * index, 0.9)] * (mark == "x")), truth, CLASSES)
        tally.add(matched, matched, truth, link(truth, before))
        before = truth
    assert tally.counts["momentary_misses"] == misses


def track_counts(frames):
    """Each frame is its labels, and for each reported box its left edge, track id and whether it arrives."""
    counter = TrackCounter()
    for labels, rows in frames:
        truth, boxes = FrameLabels.of(labels), people(*[(left, 0.9) for left, _, _ in rows])
        tracks = Tracks(
            np.array([row[1] for row in rows], int), boxes[np.array([row[2] for row in rows], bool)]
        )
        counter.add_arrivals(tracks, truth, CLASSES)
        counter.add_boxes(match_boxes(boxes, truth, CLASSES), tracks, truth)
    return counter.counts()


def test_a_track_that_breaks_arrives_twice_and_keeps_its_longer_part():
    walker, unseen = (Label("person", (left, 0, left + 40, 100), object_id=left) for left in (0, 100))
    rows = [
        [(0, 1, True)],
        [(0, 1, False), (300, 5, True)],
        [(0, 1, False)],
        [(0, 2, True)],
        [(0, -1, False)],
    ]
    assert track_counts(([walker, unseen], each) for each in rows) == {
        **{
            "arrivals": 3,
            "false_arrivals": 1,
            "identities": 2,
            "identities_arrived": 1,
            "repeated_arrivals": 1,
        },
        **{"right_identity": 3, "boxes_and_labels": 6 + 10},
    }


def test_labels_without_ids_give_false_arrivals_only():
    frames = [([Label("person", (0, 0, 40, 100))], [(0, 1, True), (300, 2, True)])]
    assert track_counts(frames) == {"arrivals": 2, "false_arrivals": 1}


def test_a_gallery_of_many_places_keeps_the_one_that_recurs_and_counts_every_box():
    gallery, picture = Gallery(), np.zeros((100, 100, 3), np.uint8)
    for seq in range(500):
        step = Step(Frame("a", "a", seq, 0, picture), fit(100, 100, 64, 32), None, None)
        gallery.add(people((100 + 50 * seq, 0.9), *[(0, 0.9)] * (seq >= 400)), step)
    gallery.keep_most_frequent()
    assert (gallery.boxes, len(gallery.places)) == (600, SHOWN_PLACES)
    assert (gallery.places[0].count, gallery.places[0].seq, gallery.places[0].last_seq) == (100, 400, 499)
