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
from bem.simulation import Scene, demo_scene
from tests.method.watching import POSTER, times, visitor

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


def test_after_a_crash_nothing_is_relearned_and_nobody_arrives_again(watcher):
    camera = watcher()
    camera.play(SCENE, 0, 3.5)
    for start in np.arange(3.5, 12, 0.5):
        assert camera.crash() == []
        moments = camera.play(SCENE, start, start + 0.5)
        assert times(moments, "missed") == [] and (start < 5 or moments[0].hides_poster)
    assert [event.type for event in camera.objects] == ["arrived", "settled"]


class Renamed:
    def __init__(self, detector):
        self.info, self.detect = replace(detector.info, fingerprint="another"), detector.detect


def test_protection_outlives_a_change_of_model(watcher):
    camera, successor = watcher(), watcher(Renamed)
    camera.play(SCENE, 0, 9)
    successor.state = camera.state
    assert [problem[:2] for problem in successor.crash()] == [("prototypes", "model")]
    moments = successor.play(SCENE, 9, 25)
    assert moments[0].event.state == "relearning" and moments[-1].hides_poster
    assert times(moments, "missed") == successor.objects == []


def test_damaged_state_is_set_aside_and_relearned(watcher):
    camera = watcher()
    camera.play(SCENE, 0, 9)
    camera.state["prototypes"] = camera.state["prototypes"][:-1]
    assert [problem[:2] for problem in camera.crash()] == [("prototypes", "damaged")]
    moments = camera.play(SCENE, 9, 15)
    assert times(moments, "missed") == [] and moments[-1].hides_poster


@pytest.mark.parametrize("version", range(1, state.VERSION + 1))
def test_every_format_version_still_opens(watcher, version):
    """Each sample is what SCENE had left after nine seconds, at an input size of 256."""
    camera = watcher(imgsz=256)
    camera.state = {f.stem: gzip.decompress(f.read_bytes()) for f in (SAMPLES / str(version)).glob("*.gz")}
    assert camera.crash() == [] and len(camera.state) == 2
    moments = camera.play(SCENE, 9, 11)
    assert moments[0].hides_poster and times(moments, "missed") == camera.objects == []


def test_state_stays_small_however_much_happens(watcher):
    def turned(picture, seconds):
        view = int(seconds // 8)
        return np.rot90(picture[:, ::-1] if view > 3 else picture, view).copy()

    camera = watcher()
    camera.play(demo_scene(0, size=(640, 640), fps=2), 0, 64, turned)
    assert len(camera.scene_changes) == 7
    assert sum(map(len, camera.state.values())) < 500_000
