import json
import resource
import subprocess
import sys
import time
import tomllib

import numpy as np
import pytest

import bem as api
from bem.core.boxes import overlaps, stacked
from bem.media.drawing import KEPT, LINE, MASK, SUPPRESSED, ZONE
from bem.media.sources import Source
from bem_schemas import FrameEvent
from tests.detectors.models import real_model
from tests.files.media import FRAMES, IMGSZ, SCENE, bem, read_lines, scene_pictures, write_images, write_video
from tests.support import BEM

LAYOUT = """
[cameras.gate]
zones.mat = { points = [[0.15, 0.8], [0.3, 0.8], [0.3, 1], [0.15, 1]], loiter_s = 1 }
lines.door = [[0.22, 1], [0.22, 0.5]]
ignore = [[[0.3, 0.1], [0.6, 0.1], [0.6, 0.25], [0.3, 0.25]]]
"""


@pytest.fixture(scope="module")
def filtered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filter")
    write_video(folder / "gate.mp4", scene_pictures())
    outputs = ["--out", folder / "events", "--objects", folder / "objects", "--video", folder / "drawn.mp4"]
    (folder / "bem.toml").write_text(LAYOUT)
    bem("filter", folder / "gate.mp4", "--config", folder / "bem.toml", *outputs)
    return folder


@pytest.fixture(scope="module")
def cleaner():
    return api.Filter(real_model(), imgsz=IMGSZ, **tomllib.loads(LAYOUT))


@pytest.mark.usefixtures("real_small_model")
def test_the_poster_is_suppressed_and_the_walker_kept(filtered):
    events = read_lines(filtered / "events")
    assert [(e["camera_id"], e["seq"], e["ts_ms"]) for e in events] == [
        ("gate", n, 200 * n) for n in range(FRAMES)
    ]
    poster, walker = SCENE.truth(FRAMES - 1)
    assert [box["box"] for box in events[-1]["detections"]] == [pytest.approx(walker.box, abs=10)]
    whole, *parts = [box["box"] for box in events[-1]["suppressed"] if box["reason"] == "background"]
    assert whole == pytest.approx(poster.box, abs=10)
    assert (overlaps(stacked(parts), stacked([whole]))[1] > 0.9).all()
    told = read_lines(filtered / "objects")
    story = [event["type"] for event in told if event["type"] != "hidden"]
    assert sorted(story) == ["arrived", "crossed", "entered", "exited", "loitering"]
    assert events[-1]["suppressed"][0]["hidden_id"] in [
        event.get("hidden_id") for event in told if "crop" in event
    ]


@pytest.mark.usefixtures("real_small_model")
def test_the_video_shows_the_boxes_and_the_layout(filtered):
    with Source(filtered / "drawn.mp4") as source:
        frames = list(source.frames())
    assert [frame.ts_ms for frame in frames] == [200 * n for n in range(FRAMES)]
    for colour in KEPT, SUPPRESSED:
        assert (np.abs(frames[-1].image - np.array(colour)).max(2) < 25).sum() > 200
    # The zone's edge, the line, its arrow to the right, and the mask's edge.
    for x, y, colour in (38, 180, ZONE), (56, 110, LINE), (66, 143, LINE), (120, 48, MASK):
        assert frames[-1].image[y, x].tolist() == pytest.approx(colour, abs=30)


def test_the_api_agrees_with_the_command_on_a_file_and_frame_by_frame(filtered, cleaner):
    expected = [FrameEvent(**line) for line in read_lines(filtered / "events")]
    told = read_lines(filtered / "objects")
    for _ in range(2):
        outcomes = list(cleaner.run(filtered / "gate.mp4"))
        assert [outcome.event for outcome in outcomes] == expected
        assert [event.model_dump(mode="json") for outcome in outcomes for event in outcome.objects] == told
    reused = np.empty_like(SCENE.picture(0))
    with Source(filtered / "gate.mp4") as source:
        for frame, outcome in zip(source.frames(), outcomes, strict=True):
            reused[:] = frame.image
            assert cleaner.update(reused, "gate", frame.ts_ms) == outcome


def test_a_bad_frame_raises_and_harms_nothing(cleaner):
    with pytest.raises(api.UnreadableFrame, match="not a JPEG"):
        cleaner.update(b"text", "bad")
    with pytest.raises(TypeError, match="BGR"):
        cleaner.update(None, "bad")
    assert cleaner.update(SCENE.picture(0), "bad").event.width == 256


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"confidence": 0.5}, "confidence"),
        ({"cameras": {"a": {"min_size": 0.5, "max_size": 0.1}}}, "'a', min_size is over max_size"),
        ({"cameras": {"*": {"min_size": 0.5}, "a*": {"max_size": 0.1}}}, r"'a\*', min_size is over max_size"),
        (
            {"cameras": {"a": {"zones": {"door": [[0, 0], [640, 0], [640, 480]]}}}},
            "zones.door: .* not pixels[^;]*$",
        ),
        ({"cameras": {"a": {"min_size": 400}}}, "min_size: .* not pixels"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(settings, cause):
    with pytest.raises(api.BemError, match=cause):
        api.Filter(**settings)


@pytest.mark.parametrize(("unit", "ticks"), [("seconds", 1), ("microseconds", 1e6), ("nanoseconds", 1e9)])
def test_a_clock_in_another_unit_gets_a_warning(cleaner, unit, ticks):
    with pytest.warns(UserWarning, match=f"looks like {unit}"):
        cleaner.update(SCENE.picture(0), unit, time.time() * ticks)


def test_conversion_to_supervision(filtered, cleaner):
    event = FrameEvent(**read_lines(filtered / "events")[-1])
    converted = api.to_supervision(event, cleaner.names)
    assert converted.xyxy.tolist() == [pytest.approx(box.box) for box in event.detections]
    assert converted.tracker_id.tolist() == [box.track_id for box in event.detections]
    assert [cleaner.names[number] for number in converted.class_id] == list(converted["class_name"])
    assert len(api.to_supervision(event.model_copy(update={"detections": []}), cleaner.names)) == 0


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, bem; print({'torch', 'cv2', 'av', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_unreadable_image_is_named_and_the_rest_go_on(tmp_path, cleaner):
    write_images(tmp_path, scene_pictures(3))
    (tmp_path / "frame1.png").write_bytes(b"")
    result = bem("filter", tmp_path)
    assert [json.loads(line)["seq"] for line in result.stdout.splitlines()] == [0, 2]
    assert "frame1.png" in result.stderr
    with pytest.warns(UserWarning, match="frame1.png"):
        assert len(list(cleaner.run(tmp_path))) == 2


def test_a_video_that_is_cut_short_gives_its_frames_and_then_an_error(tmp_path):
    video = write_video(tmp_path / "cut.mkv", scene_pictures(20))
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    result = bem("filter", video, fails=True)
    assert 0 < len(result.stdout.splitlines()) < 20
    assert "broke off" in result.stderr


@pytest.mark.parametrize("option", ["--out", "--objects", "--video"])
def test_an_input_is_never_overwritten(tmp_path, option):
    video = write_video(tmp_path / "a.mp4", scene_pictures(2))
    before = video.read_bytes()
    (tmp_path / "link.mp4").hardlink_to(video)
    assert "it is an input" in bem("filter", video, option, tmp_path / "link.mp4", fails=True).stderr
    assert video.read_bytes() == before


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--model", "missing/weights.pt", "weights.pt"),
        ("--video", "drawn.xyz", ".mp4"),
        ("--video", "drawn.webm", ".mp4"),
        ("--objects", "no/folder", "no folder"),
        ("--objects", "earlier", "two outputs"),
    ],
)
def test_a_mistake_leaves_earlier_results_alone(filtered, tmp_path, option, value, cause):
    earlier = tmp_path / "earlier"
    earlier.write_text("kept")
    result = bem("filter", filtered / "gate.mp4", "--out", earlier, option, tmp_path / value, fails=True)
    assert cause in result.stderr
    assert earlier.read_text() == "kept"


def test_a_clip_that_is_too_short_to_learn_from_says_so(filtered, tmp_path):
    short = write_video(tmp_path / "short.mp4", scene_pictures(3))
    assert "ended after 0.4 s, before its background could be learned" in bem("filter", short).stderr
    assert "learned" not in bem("filter", filtered / "gate.mp4").stderr


@pytest.mark.parametrize(
    ("option", "name", "room"),
    [("--video", "a.mp4", 0), ("--video", "a.mp4", 20_000), ("--video", "a.mkv", 2000), ("--out", "a", 2000)],
)
def test_a_file_that_cannot_grow_is_named(filtered, tmp_path, option, name, room):
    """A limit on the size of files fails a write as a full disk does."""
    done = subprocess.run(
        [
            *BEM,
            "filter",
            filtered / "gate.mp4",
            "--model",
            real_model(),
            "--imgsz",
            "256",
            option,
            tmp_path / name,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    classes, *rest = done.stderr.splitlines()
    assert classes.startswith("Classes that count as alive: person, bird")
    assert (done.returncode, rest) == (1, [f"Error: cannot write {tmp_path / name}: File too large"])
