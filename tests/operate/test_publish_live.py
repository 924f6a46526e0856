"""What `bem publish` leaves out of live cameras, and how it follows its file."""

import math
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from bem.core.frame import Frame
from bem.media.pictures import decode
from bem.media.sources import Source
from bem.nms.load import load_detector_with_nms
from bem.pipeline import Pipeline
from bem.simulation import Figure, Scene
from bem_actors.kafka.topics import ensure_topics
from bem_actors.settings import Settings
from bem_actors.settings.publish import Caps
from bem_cli.publishing.captures import CaptureEncoder
from bem_cli.publishing.encode import encode_jpeg
from bem_cli.publishing.thinning import IDLE_MS, START_MS, Thinning
from tests.files.media import FRAMES, IMGSZ, SCENE, encode, scene_pictures
from tests.operate.helpers import Process, RtspCamera
from tests.operate.test_publish import frames, header
from tests.support import BEM, environment, isolated_settings

FPS = 10
WALK = Scene(size=(256, 192), fps=FPS, figures=[Figure([(0, -30, 185), (2, 130, 185)], height=110)])
EMPTY = replace(WALK, figures=[])
WALK_FRAMES = 20


@pytest.fixture(scope="module")
def outcomes(real_small_model):
    settings = Settings(model=real_small_model, imgsz=IMGSZ)
    detector = load_detector_with_nms(settings)
    return lambda frames, **changes: list(Pipeline(settings.model_copy(update=changes), detector).run(frames))


def arrivals(outcomes):
    return [event for outcome in outcomes for event in outcome.objects if event.type == "arrived"]


@pytest.fixture(scope="module")
def live(broker, tmp_path_factory):
    """One RTSP camera is sent both whole and thinned. While it is still, the file is edited."""
    folder, settings = tmp_path_factory.mktemp("live"), isolated_settings(broker, imgsz=IMGSZ)
    ensure_topics(settings)
    config, script = folder / "bem.toml", SimpleNamespace(now=0, walks_at=math.inf)

    def picture(index):
        script.now = index
        return EMPTY.picture(index) if index < script.walks_at else WALK.picture(index - script.walks_at)

    with RtspCamera(folder, picture, FPS) as camera:
        source = f"source = '{camera.url}'"
        both = f"[publish.cameras]\nthin = {{{source}}}\nall = {{{source}, skip_unchanged = false}}\n"
        config.write_text(f"{both}old = {{{source}}}\nsmall = {{{source}}}")
        command = [*BEM, "publish", "--config", config, "--fps=0"]
        with Process(command, env=environment(settings)) as publisher:

            def save(text, answer):
                config.write_text(text)
                publisher.wait_for(lambda: answer in publisher.output(), answer)

            publisher.wait_for(lambda: publisher.output().count("connected") == 4, "the cameras")
            save(both[:-9], "is not valid TOML")
            save(f"{both}new = {{{source}}}\nlost = {{source = 'missing.mp4'}}", "no such file")
            unharmed = publisher.output()
            save(f"{both}new = {{{source}}}\nsmall = {{{source}, max_side = 64}}", "'new': connected")
            removed_at = header(frames(settings)["all"][-1], "ts_ms")
            save("", "lists no camera")
            still = frames(settings)
            script.walks_at = script.now + 2
            publisher.wait_for(lambda: script.now > script.walks_at + WALK_FRAMES, "the walk")
            enough = len(still["all"]) + WALK_FRAMES
            publisher.wait_for(lambda: len(frames(settings)["all"]) > enough, "its frames")
            assert publisher.stop() == 0
    return SimpleNamespace(still=still, sent=frames(settings), unharmed=unharmed, removed_at=removed_at)


def test_a_still_camera_sends_under_a_fifth_of_the_bytes_and_never_falls_silent(live):
    since = max(header(live.still[name][0], "ts_ms") for name in ("thin", "all")) + START_MS + 500
    thin, whole = ([r for r in live.still[name] if header(r, "ts_ms") > since] for name in ("thin", "all"))
    assert 0 < sum(len(record.value) for record in thin) <= sum(len(record.value) for record in whole) / 5
    places = {record.value: index for index, record in enumerate(live.still["all"])}
    steps = np.diff([places[record.value] for record in thin if record.value in places])
    assert steps.size and steps.max() <= 1.2 * FPS * IDLE_MS / 1000
    assert [header(record, "seq") for record in live.sent["thin"]] == list(range(len(live.sent["thin"])))


def test_the_first_arrival_is_no_later(live, outcomes):
    """The two connections get the same JPEGs, which here get the times of the camera.

    With full frames they give the same boxes too. The gate's choices would depend on when the walk began.
    """
    places = {record.value: index for index, record in enumerate(live.sent["all"])}

    def first_arrival(name):
        sent = [(places[record.value], record.value) for record in live.sent[name] if record.value in places]
        shown = (Frame(name, f"{n}", n, n * 1000 // FPS, image) for n, image in sent)
        return arrivals(outcomes(shown, full_frames=True))[0].seq

    assert first_arrival("thin") <= first_arrival("all")


def test_cameras_follow_the_file_and_a_wrong_file_changes_nothing(live):
    assert not any(word in live.unharmed for word in ("added", "removed", "changed"))
    assert header(live.sent["old"][-1], "ts_ms") <= live.removed_at + 1000
    assert header(live.sent["new"][-1], "ts_ms") > header(live.still["all"][-1], "ts_ms")
    assert cv2.imdecode(np.frombuffer(live.sent["small"][-1].value, np.uint8), 0).shape == (48, 64)


def test_a_poster_is_suppressed_and_a_walker_arrives_as_without_thinning(outcomes, tmp_path):
    thinning, whole, thin = Thinning(), [], []
    with Source(encode(tmp_path / "a.mp4", scene_pictures())) as source:
        encoder = CaptureEncoder(source, Caps(), 10**6)
        for seq, (ts_ms, capture) in enumerate(source.captures()):
            whole.append(Frame("yard", f"{seq}", seq, ts_ms, encoder.encode(capture)))
            thin += whole[-1:] * thinning.wants(encoder.thumbnail(capture, IMGSZ), ts_ms)
    assert len(thin) < 0.7 * FRAMES

    def story(frames):
        told = outcomes(frames)
        hidden = [any(box.reason == "background" for box in each.event.suppressed) for each in told]
        [walker] = arrivals(told)
        assert hidden[-1]
        return told[hidden.index(True)].event.ts_ms, walker.ts_ms

    (hidden_ms, arrived_ms), (usually_hidden_ms, usually_arrived_ms) = story(thin), story(whole)
    assert hidden_ms <= usually_hidden_ms + IDLE_MS and arrived_ms <= usually_arrived_ms


def test_someone_who_appears_at_once_and_keeps_still_arrives_no_later(outcomes):
    pictures = [EMPTY.picture(0)] * 55 + [WALK.picture(WALK_FRAMES - 1)] * 20
    whole = [Frame("yard", f"{n}", n, n * 1000 // FPS, picture) for n, picture in enumerate(pictures)]
    thin = [whole[n] for n in wanted(pictures)]
    assert len(thin) < 50
    assert arrivals(outcomes(thin))[0].seq <= arrivals(outcomes(whole))[0].seq < 55 + FPS


def wanted(pictures, fps=FPS):
    thinning, encoder = Thinning(), CaptureEncoder(None, Caps(), 10**7)
    captures = (p if isinstance(p, bytes) else av.VideoFrame.from_ndarray(p, "bgr24") for p in pictures)
    thumbnails = (encoder.thumbnail(capture, 640) for capture in captures)
    return [n for n, small in enumerate(thumbnails) if thinning.wants(small, round(1000 * n / fps))]


def test_a_faint_and_distant_walker_in_a_large_frame_is_sent_at_every_step():
    yard = cv2.resize(EMPTY.picture(0), (1920, 1080))

    def picture(n):
        shown = yard.copy()
        shown[500:540, 900 + 3 * n : 914 + 3 * n] -= np.uint8(25 * (n >= 35))
        return shown

    assert [n for n in wanted(map(picture, range(45))) if n > 30] == list(range(35, 45))


def test_slow_change_adds_up_across_the_frames_that_are_sent_anyway():
    def picture(n):
        shown = np.full((192, 256, 3), 100, np.uint8)
        shown[50:60, 50:60] += np.uint8(max(n - 30, 0) // 7)
        return shown

    assert [n for n in wanted(map(picture, range(80))) if n > 30] == [50, 65]


def test_an_unreadable_frame_is_sent_so_that_the_service_names_it():
    assert wanted([encode_jpeg(EMPTY.picture(0))] * 35 + [b"junk"])[-2:] == [30, 35]


def test_a_clock_in_the_picture_costs_a_frame_a_second():
    clocked = (
        cv2.putText(EMPTY.picture(n), f"{n // FPS:02}", (8, 16), 0, 0.5, (255,) * 3) for n in range(100)
    )
    assert [n for n in wanted(clocked) if n > FPS * START_MS / 1000] == list(range(40, 100, 10))


def test_a_movement_is_sent_from_its_first_frame_until_its_tracks_have_ended():
    pictures = [WALK.picture(n - 50) if 57 <= n < 70 else EMPTY.picture(n) for n in range(130)]
    assert [n for n in wanted(pictures) if n > 50] == [*range(57, 92), 111]


@pytest.mark.parametrize("fps", [0.1, 0.6, 1, 7])
def test_a_slow_camera_gets_no_longer_steps_than_it_had_or_the_limit(fps):
    steps = [(b - a) / fps for a, b in pairwise(wanted([encode_jpeg(SCENE.picture(0))] * 60, fps))]
    assert max(steps) <= max(IDLE_MS / 1000, 1 / fps) + 1e-6


@pytest.mark.parametrize("max_side", [None, 128, 192, 101])
@pytest.mark.parametrize(("colorspace", "color_range"), [(1, 1), (1, 2), (5, 1), (2, 0), (9, 1)])
def test_colours_are_those_that_ffmpeg_gives(tmp_path, colorspace, color_range, max_side):
    colours = cv2.resize(np.random.default_rng(0).integers(40, 215, (3, 4, 3), np.uint8), (256, 192))
    frame = av.VideoFrame.from_ndarray(colours, "bgr24").reformat(format="yuv420p")
    frame.colorspace, frame.color_range = colorspace, color_range
    cv2.imwrite(tmp_path / "any.png", colours)
    with Source(tmp_path / "any.png") as source:
        expected = source.image_of(frame, max_side)
        jpeg = CaptureEncoder(source, Caps(max_side=max_side, quality=98), 10**6).encode(frame)
    assert np.abs(decode(jpeg, expected.shape[1::-1]).astype(int) - expected).mean() < 2
