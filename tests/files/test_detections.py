"""`bem filter` and `bem eval` on files of another detector's boxes."""

import json

import pytest

from tests.files.media import FRAMES, SCENE, bem, scene_pictures, write_images, write_video

TRUTH = [
    (
        index,
        each,
        [round(side) for side in (*each.box[:2], each.box[2] - each.box[0], each.box[3] - each.box[1])],
    )
    for index in range(FRAMES)
    for each in SCENE.truth(index)
]
MOT = [f"{index + 1},-1,{','.join(map(str, box))},0.9,-1,-1,-1" for index, _, box in TRUTH]


def results(image_id, category=1):
    rows = [
        {"image_id": image_id(n), "category_id": category, "bbox": box, "score": 0.9} for n, _, box in TRUTH
    ]
    return json.dumps(rows)


def events(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def video(tmp_path_factory, weights):
    return write_video(tmp_path_factory.mktemp("detections") / "gate.mp4", scene_pictures())


@pytest.fixture
def filtered(video, tmp_path):
    def run(text, *options, source=video, fails=False):
        (tmp_path / "boxes").write_bytes(text.encode())
        return bem("filter", source, "--detections", tmp_path / "boxes", *options, fails=fails)

    return run


def test_every_format_gives_the_same_events(filtered):
    mot = filtered("\n".join(MOT))
    last = events(mot)[-1]
    poster, walker = SCENE.truth(FRAMES - 1)
    assert [box["box"] for box in last["detections"]] == [pytest.approx(walker.box, abs=3)]
    assert [box["box"] for box in last["suppressed"]] == [pytest.approx(poster.box, abs=1)]
    assert mot.stderr.startswith("Classes that count as alive: person.\n")

    as_saved = "\ufeffFrame;id;x;y;w;h;conf\r\n" + "\r\n\r\n".join(MOT).replace(",", ";")
    own = filtered("\n".join(MOT), "--method", "none").stdout
    for other in filtered(as_saved), filtered(results(lambda n: n + 1), "--first-frame", 1), filtered(own):
        assert other.stdout == mot.stdout


def test_results_take_their_names_from_the_labels(filtered, tmp_path):
    folder = write_images(tmp_path / "images", list(scene_pictures())[:3])
    images = [{"id": 70 - n, "file_name": file.name} for n, file in enumerate(sorted(folder.iterdir()))]
    labels = {"images": images, "categories": [{"id": 0, "name": "Worker"}], "annotations": []}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    text = json.dumps([{"image_id": 68, "category_id": 0, "bbox": [10, 20, 30, 40], "score": 0.8}])

    result = filtered(text, "--labels", tmp_path / "labels.json", source=folder)

    found = [[(box["label"], box["box"]) for box in event["detections"]] for event in events(result)]
    assert found == [[], [], [("Worker", [10, 20, 40, 60])]]
    assert "Warning: No class counts as alive" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,-1,10,10,20,40,2.3,-1,-1,-1", "line 1: score: Input should be less than or equal to 1"),
        ("0,-1,10,10,20,40,0.9", "MOT numbers frames from 1"),
        (results(lambda n: n + 1), "--first-frame"),
        (results(lambda n: n, category=0), "COCO has no category 0"),
        ('{"seq": 0, "detections": []}\n' * 2, "line 2: frame 0 comes twice"),
        ('{"seq": 0, "detections": [{"label": "person"}]}', "line 1: detections.0.score"),
    ],
    ids=["score", "frame", "first frame", "category", "twice", "field"],
)
def test_a_file_that_could_be_misread_is_refused(filtered, text, cause):
    assert cause in filtered(text, fails=True).stderr


def test_frames_that_the_file_lacks_or_adds_are_named(filtered):
    result = filtered('{"seq": 1, "detections": []}\n{"seq": 999, "detections": []}')
    assert [event["seq"] for event in events(result)] == [1]
    assert "Skipped frame 0 of" in result.stderr
    assert f"names 1 frames beyond the {FRAMES}" in result.stderr


def test_eval_scores_the_given_boxes(video, tmp_path):
    people = [f"{n + 1},1,{','.join(map(str, box))}" for n, each, box in TRUTH if each.kind == "person"]
    (tmp_path / "gt.txt").write_text("\n".join(people))
    (tmp_path / "det.txt").write_text("\n".join(MOT))
    files = "--labels", tmp_path / "gt.txt", "--detections", tmp_path / "det.txt", "--json", tmp_path / "out"

    printed = bem("eval", video, *files, "--warm-up", FRAMES / SCENE.fps - 4)

    methods = json.loads((tmp_path / "out").read_text())["total"]["methods"]
    assert [(methods[name]["found"], methods[name]["phantoms"]) for name in ("none", "default")] == [
        (20, 20),
        (20, 0),
    ]
    assert "paper" not in methods
    assert "--boxes given" in printed.stdout
