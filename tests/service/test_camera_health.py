"""When a camera counts as offline or frozen, over hours that no running service could be given."""

import io
from itertools import accumulate

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from prometheus_client import generate_latest

from bem.core.frame import Frame
from bem_actors.lane.camera_health import CameraHealth
from bem_actors.lane.watermarks import Watermarks
from bem_actors.monitoring.camera_series import MOST_EMPTY_PLACES
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.monitoring.metrics import Metrics
from bem_actors.settings import Settings
from tests.service.traffic import jpeg, samples

SETTINGS = Settings()
SCENE = np.kron(np.random.default_rng(0).integers(40, 200, (6, 8, 3)), np.ones((16, 16, 1))).astype(np.uint8)


def live_through(gaps_s, pictures=None):
    """The events of a camera with these gaps between its frames, and its health at the end."""
    health, events = CameraHealth(), []
    for seq, (gap_s, at_s) in enumerate(zip([0, *gaps_s], accumulate(gaps_s, initial=0), strict=True)):
        if seq and gap_s > health.patience_s(SETTINGS):
            events.append(health.go_offline("gate", health.patience_s(SETTINGS)))
        image = pictures[seq] if pictures else b"%d" % seq
        frame = Frame("gate", f"frames/0/{seq}", seq, round(at_s * 1000), image)
        events.append(health.add_frame(frame, gap_s, SETTINGS))
    return [event for event in events if event], health


@pytest.mark.parametrize(
    "gaps_s",
    [
        ([0.1] * 300 + [2] * 100) * 3,
        [300, 290, 600, 310, 300] * 20,
        ([300] * 5 + [0.1] * 1200) * 3,
    ],
    ids=["quick in motion", "snapshots, of which some are lost", "snapshots, and video in motion"],
)
def test_a_working_camera_is_never_offline(gaps_s):
    assert live_through(gaps_s)[0] == []


@pytest.mark.parametrize("habit", [[240], [0.2, 0.2, 240]], ids=["snapshots", "bursts"])
def test_a_new_habit_is_learned_from_two_pauses(habit):
    events, health = live_through([1] * 100 + habit * 30)
    assert [event.type for event in events] == ["offline", "online"] * 2
    assert health.patience_s(SETTINGS) == 720


@hypothesis_settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(31, 10**7), st.integers(11, 60)), max_size=6))
def test_no_outages_teach_a_stream_to_be_patient(outages):
    events, health = live_through([1, *(gap for lost, sent in outages for gap in (lost, *[1] * sent))])
    assert [event.type for event in events] == ["offline", "online"] * len(outages)
    assert [event.duration_s for event in events[1::2]] == [lost for lost, _ in outages]
    assert len({event.event_id for event in events}) == len(events)
    assert health.patience_s(SETTINGS) == 30


def test_a_snapshot_camera_that_becomes_a_stream_is_missed_as_soon_as_any():
    assert live_through([3600] * 5 + [1] * 301)[1].patience_s(SETTINGS) == 30


def test_one_picture_is_frozen_after_a_minute_though_its_header_tells_the_time():
    still = jpeg(SCENE)
    stamped = [still[:2] + b"\xff\xfe\x00\x06%04d" % n + still[2:] for n in range(100)]
    events, _ = live_through([1] * 100, [*stamped, jpeg(SCENE + 1)])
    assert [(event.type, event.duration_s) for event in events] == [("frozen", 60), ("online", 100)]


def test_a_dark_room_is_not_frozen():
    assert live_through([1] * 200, [jpeg(np.full_like(SCENE, 16))] * 201)[0] == []


def through_h264(pictures, key_frame_every, **options):
    file = io.BytesIO()
    with av.open(file, "w", "h264") as video:
        options["x264-params"] = f"keyint={key_frame_every}:scenecut=0:bframes=0"
        stream = video.add_stream("libx264", 1, options, width=128, height=96)
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        video.mux(stream.encode())
    with av.open(io.BytesIO(file.getvalue()), "r", "h264") as video:
        return [jpeg(frame.to_ndarray(format="bgr24")) for frame in video.decode()]


def sensed(count, deviation):
    noise = np.random.default_rng(1)
    return [(SCENE + noise.normal(0, deviation, SCENE.shape)).round().astype(np.uint8) for _ in range(count)]


def test_a_still_scene_through_h264_is_not_frozen_though_most_of_its_frames_repeat():
    pictures = through_h264(sensed(200, 1), 40, qp="36")
    assert len(set(pictures)) < len(pictures) / 2
    assert live_through([1] * 199, pictures)[0] == []


def test_one_picture_through_h264_is_frozen_though_its_frames_differ():
    stuck, working = sensed(2, 6)
    pictures = through_h264([stuck] * 199 + [working], 10, crf="23", tune="zerolatency")
    assert len(set(pictures[-11:-1])) > 1
    assert [event.type for event in live_through([1] * 199, pictures)[0]] == ["frozen", "online"]


def test_time_passes_only_as_far_as_a_partition_is_read_and_kafka_answers():
    watermarks = Watermarks([0, 1])
    for second in range(1, 101):
        watermarks.add(1, {0: 10 * second, 1: 0})
    watermarks.reach(1, 0)
    assert (watermarks.reach(0, 55), watermarks.read_until) == (6, {0: 5, 1: 100})
    watermarks.add(3600, {0: 1000, 1: 0})
    assert watermarks.reach(0, 1000) == 103


def test_zones_that_come_and_go_leave_a_bounded_number_of_series():
    metrics = Metrics()
    metrics.add(MetricsDelta(health={"gate": (0, "online")}))
    for number in range(500):
        metrics.add(MetricsDelta(occupancy={"gate": {("", "person"): 2, (f"zone {number}", "person"): 1}}))
    shown = samples(generate_latest(metrics.registry).decode(), "bem_occupancy")
    assert len(shown) == MOST_EMPTY_PLACES + 2
    assert {s.labels["zone"]: s.value for s in shown if s.value} == {"": 2, "zone 499": 1}
