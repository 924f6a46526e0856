"""What a camera stores, and how it goes on from it."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pydantic import TypeAdapter

from bem.core import state
from bem.simulation import Figure, Scene, demo_scene
from tests.method.watching import POSTER, infrared, times, visitor

SCENE = Scene(posters=[POSTER], figures=[visitor(2)])
SAMPLES = Path(__file__).with_name("samples")
FACTS = TypeAdapter(dict[str, float | str])
contents = given(
    st.dictionaries(st.text(), st.floats(allow_nan=False, allow_infinity=False) | st.text()),
    arrays.arrays(st.sampled_from([np.uint8, np.int8, np.float16, np.float32]), arrays.array_shapes()),
    st.data(),
)


@settings(derandomize=True, deadline=None)
@contents
def test_state_comes_back_whole_and_any_damage_is_noticed(facts, array, data):
    packed = state.pack(FACTS, facts, {"array": array.T})
    facts_read, read = state.unpack(FACTS, packed)
    assert facts_read == facts and read["array"].dtype == array.dtype
    np.testing.assert_array_equal(read["array"], array.T)

    at = data.draw(st.integers(0, len(packed) - 1))
    flipped = bytearray(packed)
    flipped[at] ^= data.draw(st.integers(1, 255))
    for damaged in (bytes(flipped), packed[:at], packed + b"\0"):
        with pytest.raises(state.UnusableState):
            state.unpack(FACTS, damaged)


def test_after_a_crash_nothing_is_relearned_and_nobody_arrives_again(warmed):
    _, camera = warmed(SCENE)
    camera.play(SCENE, 0, 3.5)
    for start in np.arange(3.5, 12, 0.5):
        assert camera.crash() == []
        moments = camera.play(SCENE, start, start + 0.5)
        assert (
            times(moments, "missed") == [] and moments[0].hides_poster and moments[0].event.state == "ready"
        )
    assert camera.story == ["arrived", "settled"]


def test_crashes_do_not_begin_a_warm_up_again(watcher):
    camera = watcher()
    for start in range(0, 30, 3):
        moments = camera.play(SCENE, start, start + 3, every=2)
        assert camera.crash() == []
    assert moments[-1].hides_poster and times(moments, "missed") == []


def test_a_steady_walker_is_stored_seldom_and_keeps_their_id_through_a_crash(warmed):
    _, camera = warmed(SCENE)
    writes, ids = [], set()
    for index in range(round(4 * SCENE.fps)):
        before = camera.state["tracks"]
        event = camera.show(SCENE.picture(index), index / SCENE.fps)
        ids |= {box.track_id for box in event.detections}
        writes.append(camera.state["tracks"] != before)
        if writes[-4:] == [False] * 4:
            assert camera.crash() == []
            writes.append(None)
    assert writes.count(None) >= 2 and writes.count(True) < writes.count(False)
    assert len(ids) == 1 and camera.story.count("arrived") == 1


class Renumbered:
    """Another model, which has the classes in reverse order and other features."""

    def __init__(self, detector):
        self.info = replace(detector.info, fingerprint="another", names=detector.info.names[::-1])
        self._detector = detector

    def detect(self, requests):
        last = len(self.info.names) - 1
        outputs = self._detector.detect(requests)
        return [
            replace(each, classes=last - each.classes, features=each.features[..., ::-1]) for each in outputs
        ]


def test_another_model_takes_up_everything(warmed, watcher):
    (_, camera), successor = warmed(SCENE), watcher(Renumbered)
    camera.play(SCENE, 0, 9)
    successor.state = camera.state
    assert successor.crash() == []
    moments = successor.play(SCENE, 9, 40, every=5)
    assert all(moment.event.state == "ready" and moment.hides_poster for moment in moments)
    assert times(moments, "missed") == successor.alerts == []


@pytest.mark.parametrize("reason", ["damaged", "settings"])
def test_scenes_that_cannot_be_used_are_relearned_and_people_stay_protected(warmed, watcher, reason):
    (_, camera), successor = warmed(SCENE), watcher(imgsz=640 if reason == "damaged" else 320)
    camera.play(SCENE, 0, 9)
    successor.state = camera.state
    if reason == "damaged":
        successor.state["prototypes"] = camera.state["prototypes"][:-1]
    assert [problem[:2] for problem in successor.crash()] == [("prototypes", reason)]
    moments = successor.play(SCENE, 9, 60, every=5)
    assert moments[0].event.state == "relearning" and moments[-1].hides_poster
    assert times(moments, "missed") == successor.alerts == []


def from_sample(watcher, name, imgsz):
    camera = watcher(imgsz=imgsz)
    camera.state = {f.stem: gzip.decompress(f.read_bytes()) for f in (SAMPLES / name).glob("*.gz")}
    assert camera.crash() == [] and len(camera.state) == 2
    return camera


@pytest.mark.parametrize("version", range(1, state.VERSION + 1))
def test_every_format_version_still_opens(watcher, version):
    """Each sample is what SCENE had left after nine seconds, at an input size of 256."""
    camera = from_sample(watcher, str(version), 256)
    moments = camera.play(SCENE, 9, 11)
    assert moments[0].hides_poster and times(moments, "missed") == camera.alerts == []


class TestWhatTheReleaseStored:
    """In the sample the camera has seen day, infrared and day again, for 36 s in all. It suppresses a poster.
    Person 3 has walked in and is at rest. Another walked in and slumped, and the detector has lost them.
    """

    resting = Scene(posters=[POSTER], figures=[visitor(18)])
    with_slumped = replace(resting, figures=[visitor(18), Figure([(25, 90, 460)], height=170)])

    @pytest.fixture
    def camera(self, watcher):
        return from_sample(watcher, "1-guarded", 320)

    def test_the_poster_is_suppressed_with_no_warm_up(self, camera):
        moments = camera.play(self.resting, 36, 80, every=2)
        assert all(moment.event.state == "ready" and moment.hides_poster for moment in moments)
        assert times(moments, "phantoms") == []

    def test_the_person_at_rest_stays_the_same_object_for_hours(self, camera):
        moments = camera.play(self.resting, 36, 40) + camera.play(self.resting, 40, 9000, every=900)
        assert {found.track_id for moment in moments for found in moment.people} == {3}
        assert times(moments, "missed") == camera.alerts == []

    def test_the_one_who_was_lost_is_reported_however_still_they_lie(self, camera):
        camera.play(self.with_slumped, 36, 40)
        assert times(camera.play(self.with_slumped, 40, 9000, every=900), "missed") == []

    def test_infrared_is_not_learned_again(self, camera):
        camera.play(self.resting, 36, 37)
        moments = camera.play(self.resting, 37, 41, lambda picture, _: infrared(picture))
        assert all(moment.event.state == "ready" and moment.hides_poster for moment in moments)
        assert camera.scene_changes == ["lighting"] and times(moments, "missed") == camera.story == []


def test_state_stays_small_however_much_happens(watcher):
    def turned(picture, seconds):
        view = int(seconds // 30)
        return np.rot90(picture[:, ::-1] if view > 3 else picture, view).copy()

    camera = watcher()
    camera.play(demo_scene(0, size=(640, 640), fps=1), 0, 240, turned)
    assert len(camera.scene_changes) == 7
    assert sum(map(len, camera.state.values())) < 500_000
